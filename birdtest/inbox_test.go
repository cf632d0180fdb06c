package birdtest_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

// browse asks the inbox for a URL, or presses a button there.
func browse(srv *birdtest.Server, url, button string, header ...string) *httptest.ResponseRecorder {
	r, _ := http.NewRequest(http.MethodGet, url, http.NoBody) //nolint:noctx // it is served in place
	if button != "" {
		r, _ = http.NewRequest(http.MethodPost, url, strings.NewReader("button="+button)) //nolint:noctx // as above
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	answer := httptest.NewRecorder()
	srv.ServeHTTP(answer, r)
	return answer
}

func fillInbox(tb testing.TB, srv *birdtest.Server, batches int) {
	tb.Helper()
	for batch := range batches {
		var items []string
		for i := range 100 {
			items = append(items, fmt.Sprintf(`{"from":"shop@harbor.dev","to":["ada@harbor.dev"],"subject":"Notice %d.","text":"Hello"}`, 100*batch+i))
		}
		require.NoError(tb, srv.Client().Post(tb.Context(), "/v1/email/batches", []byte(`{"messages":[`+strings.Join(items, ",")+`]}`), nil))
	}
}

func TestInbox_IsClosedToOtherSitesAndApartFromTheAPI(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	assert.Equal(t, 403, browse(srv, "http://rebound.example/", "").Code)
	assert.Equal(t, 403, browse(srv, srv.URL+"/inbox/press", "reading", "Sec-Fetch-Site", "cross-site").Code)
	assert.Equal(t, 403, browse(srv, srv.URL+"/inbox/press", "reading", "Origin", "http://127.0.0.1:1").Code)
	assert.Equal(t, 303, browse(srv, srv.URL+"/inbox/press", "outage").Code)
	srv.Inject(birdtest.DropBefore())
	assert.Regexp(t, "(?s)Strong reading.*Outage.*Next: drop-before", browse(srv, "http://localhost:8317/", "").Body.String())
	assert.Empty(t, srv.Requests())
}

func TestInbox_ClosesTheAPIToOtherNamesToo(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithHostName("Bird.dev.example"))
	for host, want := range map[string]int{"rebound.example": 403, "rebound.example.": 403, "localhost:1": 200, "sandbox": 200, "192.0.2.1": 200, "bird.dev.example:1": 200} {
		for _, path := range []string{"/", "/v1/email/messages"} {
			assert.Equal(t, want, browse(srv, "http://"+host+path, "", "Authorization", "Bearer "+birdtest.APIKey).Code, host+path)
		}
	}
}

func TestInbox_PagesAndSearches(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	fillInbox(t, srv, 3)
	for query, want := range map[string]string{"": "Notice 299.", "page=2": "Notice 0.", "q=+NOTICE+17.": "Notice 17.", "page=-1": "Notice 299."} {
		page := browse(srv, srv.URL+"/?"+query, "").Body.String()
		assert.Contains(t, page, want)
		assert.NotContains(t, page, "Notice 150.")
	}
}

func TestInbox_ForgetsAttachmentsBeforeMessages(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithMemoryLimit(1<<20))
	content := bytes.Repeat([]byte("<p>"), 50_000)
	for range 10 {
		_, err := srv.Client().Email.Send(t.Context(), bird.EmailSendParams{
			From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Subject: "Invoice", Text: "Attached", Attachments: []bird.EmailAttachment{{Filename: "a.html", Content: content}},
		})
		require.NoError(t, err)
	}
	emails := srv.Emails()
	require.Len(t, emails, 10)
	assert.Contains(t, browse(srv, srv.URL+"/?id="+emails[0].ID, "").Body.String(), "forgotten, to save memory")
	file := browse(srv, srv.URL+"/inbox/file/"+emails[9].ID+"/0", "")
	assert.Equal(t, "attachment; filename=a.html", file.Header().Get("Content-Disposition"))
	assert.True(t, bytes.Equal(content, file.Body.Bytes()))
}

func BenchmarkInbox_With50000Messages(b *testing.B) {
	srv := birdtest.New(b, birdtest.WithInbox(), birdtest.WithMemoryLimit(512<<20))
	fillInbox(b, srv, 500)
	require.Len(b, srv.Emails(), 50_000)
	for name, query := range map[string]string{"open": "", "search": "q=nowhere"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				browse(srv, srv.URL+"/?"+query, "")
			}
		})
	}
}

func TestInbox_ShowsTheLookUpThatFoundAMessageOnASharedPage(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	client := srv.Client()
	params := bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Subject: "Hello", Text: "Hello."}
	first, err := client.Email.Send(t.Context(), params) // so that the look-up reads the whole list, to see if it lags
	require.NoError(t, err)
	srv.Inject(birdtest.DropAfter())
	found, err := client.Email.Send(t.Context(), params)
	require.NoError(t, err)

	require.NotContains(t, srv.Requests()[2].Path, "reference")
	assert.Regexp(t, "(?s)Took effect.*drop-after.*Looked up", browse(srv, srv.URL+"/?id="+found.ID, "").Body.String())
	assert.NotContains(t, browse(srv, srv.URL+"/?id="+first.ID, "").Body.String(), "Looked up")
}
