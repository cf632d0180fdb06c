package birdtest_test

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

// browse asks the inbox for a URL, or presses a button there.
func browse(srv *birdtest.Server, url, button string, header ...string) *httptest.ResponseRecorder {
	if button != "" {
		button = "button=" + button
	}
	return visit(srv, url, button, header...)
}

// visit asks for a URL, or posts a form to it.
func visit(srv *birdtest.Server, url, form string, header ...string) *httptest.ResponseRecorder {
	r, _ := http.NewRequest(http.MethodGet, url, http.NoBody) //nolint:noctx // it is served in place
	if form != "" {
		r, _ = http.NewRequest(http.MethodPost, url, strings.NewReader(form)) //nolint:noctx // as above
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	answer := httptest.NewRecorder()
	srv.ServeHTTP(answer, r)
	return answer
}

var markup = regexp.MustCompile(`(?s)<head>.*</head>|<dialog.*</dialog>|<select.*?</select>|<[^>]*>`)

// read returns the text of a page of the inbox.
func read(srv *birdtest.Server, query string) string {
	page := browse(srv, srv.URL+"/?"+query, "").Body.String()
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, " "))), " ")
}

var rowID = regexp.MustCompile(`id="row-(\w+)"`)

// rows returns the ids of those on a page.
func rows(srv *birdtest.Server, query string) (ids []string) {
	for _, match := range rowID.FindAllStringSubmatch(browse(srv, srv.URL+"/?"+query, "").Body.String(), -1) {
		ids = append(ids, match[1])
	}
	return ids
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
	assert.Equal(t, 403, browse(srv, srv.URL+"/inbox/press", "weak", "Sec-Fetch-Site", "cross-site").Code)
	assert.Equal(t, 403, browse(srv, srv.URL+"/inbox/press", "weak", "Origin", "http://127.0.0.1:1").Code)
	srv.Inject(birdtest.DropBefore())
	for _, path := range []string{"/favicon.ico", "/apple-touch-icon.png", "/robots.txt", "/.well-known/appspecific/com.chrome.devtools.json"} {
		assert.Equal(t, 404, browse(srv, srv.URL+path, "").Code)
	}
	for range 2 { // the second is from a tab that is out of date
		assert.Equal(t, 204, browse(srv, srv.URL+"/inbox/press", "outage-start").Code)
	}
	assert.Regexp(t, `(?s)aria-pressed="true">Keeps keys.*Outage.*Next: drop-before`, browse(srv, "http://localhost:8317/", "").Body.String())
	srv.Advance(time.Minute)
	browse(srv, srv.URL+"/inbox/press", "outage-end")
	assert.NotContains(t, read(srv, ""), "Outage")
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

func TestInbox_PagesStayPutAsMessagesArrive(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	fillInbox(t, srv, 3)
	for query, want := range map[string]string{
		"": "300 messages .*Notice 299.* Notice 200\\. .*200 older", "after=-1": "200 newer .*Notice 99.* Notice 0\\.", "before=201": "100 newer .*Notice 199.* 100 older",
		"q=+NOTICE+17.": "1 found .*Notice 17", "before=x": "Notice 299", "through=150": "Notice 299.* Notice 149\\. .*149 older",
	} {
		assert.Regexp(t, want, read(srv, query), query)
	}
	second := rows(srv, "before=201")
	fillInbox(t, srv, 5)
	assert.Equal(t, second, rows(srv, "before=201"))
	assert.Equal(t, second[0], rows(srv, "through=200")[499])
}

func post(t *testing.T, srv *birdtest.Server, path, body string) {
	t.Helper()
	require.NoError(t, srv.Client().Post(t.Context(), path, []byte(body), nil))
}

func TestInbox_ShowsAndFindsAllThatAReaderSees(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithOpenWhatsAppWindow(), birdtest.WithMemoryLimit(8<<20), birdtest.WithDeliveryTime(0))
	subject, at := strings.Repeat("long ", 100)+"tail", time.Now().Add(time.Hour).UTC()
	post(t, srv, "/v1/email/messages", `{"from":"=?utf-8?q?Zo=C3=AB?= <shop@harbor.dev>","to":[{"email":"ada@harbor.dev","name":"Ada Lovelace"}],"reply_to":["Help <help@harbor.dev>"],
		"subject":"`+subject+`","html":"<style>p { color: teal }</style><!-- hidden --><p title='a>b'>Your <b>bra</b>ss&nbsp;compass</p><p>ships</p><img alt='Our logo'>",
		"tags":[{"name":"plan","value":"gold"}],"metadata":{"order":{"id":12345678901234567890}},"scheduled_at":"`+at.Format(time.RFC3339)+`",
		"attachments":[{"filename":"invoice-9.pdf","content":"`+strings.Repeat("QUJD", 500)+`"}]}`)
	post(t, srv, "/v1/email/messages", `{"from":"shop@harbor.dev","to":["bounce@messagebird.dev"],"category":"transactional","template":{"slug":"welcome","parameters":{"first_name":"Bo"}}}`)
	post(t, srv, "/v1/whatsapp/messages", `{"from":"+12025550143","to":"+12025550178","image":{"url":"https://harbor.dev/a.png","caption":"At your door"}}`)
	_, err := srv.Client().Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550199", Sequence: bird.Say("The disk is full.", "en")})
	require.NoError(t, err)
	ids := rows(srv, "")
	call, image, template, mail := ids[0], ids[1], ids[2], ids[3]

	for id, wanted := range map[string][]string{
		mail: {
			"From Zoë <shop@harbor.dev> To Ada Lovelace <ada@harbor.dev> Reply-To Help <help@harbor.dev> Scheduled for " + at.Format(time.DateTime) + " UTC",
			"Tags plan: gold", "Subject " + subject, "Metadata › order › id 12345678901234567890", "counts as marketing", `"filename": "invoice-9.pdf"`, "(2000 bytes in all)",
		},
		template: {"Template › parameters › first_name Bo"}, image: {"Image: At your door", "Image › url https://harbor.dev/a.png"},
	} {
		for _, want := range wanted {
			assert.Contains(t, read(srv, "id="+id), want)
		}
	}
	assert.NotContains(t, read(srv, "id="+template), "counts as marketing")

	for query, want := range map[string][]string{
		"q=zoË": {mail}, "q=lovelace": {mail}, "q=brass+compass+ships": {mail}, "q=our+logo": {mail}, "q=invoice-9": {mail}, "q=gold": {mail}, "q=tail": {mail},
		"q=your+door": {image}, "q=disk+is": {call}, "q=%2B1+(202)+555-0178": {image}, "q=" + mail: {mail},
		"q=teal": nil, "q=hidden": nil, "q=a>b": nil, "q=QUJD": nil,
		"kind=Email": {template, mail}, "status=bounced": {template}, "status=scheduled&kind=Email": {mail}, "status=bounced&kind=SMS": nil,
	} {
		assert.Equal(t, want, rows(srv, query), query)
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
