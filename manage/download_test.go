package manage_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
)

func fileHost(t *testing.T, serve http.HandlerFunc) *httptest.Server {
	t.Helper()
	host := httptest.NewServer(serve)
	t.Cleanup(host.Close)
	return host
}

func contentOf(t *testing.T, file *bird.Media) string {
	t.Helper()
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.EqualValues(t, len(content), file.Size)
	return string(content)
}

func TestRawDownload_GivesTheBytesAsTheyAre(t *testing.T) {
	for _, content := range []string{"", "Subject: \xe9\r\n\r\n\x00", `{"secret":"whsec_1", "cut`} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Handle("GET /v1/email/inbound-messages/rem_1/attachments/rea_1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "*/*", r.Header.Get("Accept"))
				w.Header().Set("Content-Type", "text/html")
				_, _ = io.WriteString(w, content)
			}))
			srv.Inject(birdtest.StatusBefore(500), birdtest.CutBody())
			file, err := manage.New(srv.Client()).Email.InboundMessages.Attachment(t.Context(), "rem_1", "rea_1")
			require.NoError(t, err)
			assert.Equal(t, "text/html", file.ContentType)
			assert.Equal(t, content, contentOf(t, file))
		})
	}
}

func TestRaw_IsNeitherEmptyNorAProxysPage(t *testing.T) {
	for answer, isMail := range map[string]bool{"Subject: Hi\r\n\r\n<html>": true, "": false, "<html>Sign in": false} {
		m, _ := answering(t, http.StatusOK, answer)
		file, err := m.Email.InboundMessages.Raw(t.Context(), "rem_1")
		require.Equal(t, isMail, err == nil, answer)
		if isMail {
			assert.Equal(t, answer, contentOf(t, file))
		}
	}
}

func TestDownload_FollowsARedirectWithoutCredentials(t *testing.T) {
	files := fileHost(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization")+r.Header.Get("X-Workspace-Id")+r.Header.Get("Referer"))
		_, _ = io.WriteString(w, "a file")
	})
	srv := birdtest.New(t)
	srv.Handle("GET /v1/", http.RedirectHandler(files.URL+"/f?signature=1", http.StatusFound))
	m := manage.New(srv.Client(option.WithWorkspaceID("ws_1")))

	attachment, err := m.Email.InboundMessages.Attachment(t.Context(), "rem_1", "rea_1")
	require.NoError(t, err)
	assert.Equal(t, "a file", contentOf(t, attachment))
	audio, err := m.Voice.Legs.Recordings.Audio(t.Context(), "vcl_1", "vrc_1", manage.VoiceLegRecordingAudioParams{})
	require.NoError(t, err)
	assert.Equal(t, "a file", contentOf(t, audio))
}

func TestAudio_IsNoFileUnlessBirdPointsToOne(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusTooEarly, http.StatusNotFound} {
		m, _ := answering(t, status, "<html>")
		file, err := m.Voice.Legs.Recordings.Audio(t.Context(), "vcl_1", "vrc_1", manage.VoiceLegRecordingAudioParams{})
		assert.Nil(t, file)
		assert.Equal(t, status, testkit.APIError(t, err).StatusCode)
		assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(err))
	}
}

func TestDownload_EndsAtTheTimeoutOfTheUsersClient(t *testing.T) {
	for name, start := range map[string]string{"before the answer": "", "in the file": "its start"} {
		t.Run(name, func(t *testing.T) {
			files := fileHost(t, func(w http.ResponseWriter, r *http.Request) {
				if start != "" {
					_, _ = io.WriteString(w, start)
					_ = http.NewResponseController(w).Flush()
				}
				select {
				case <-r.Context().Done():
				case <-time.After(10 * time.Second):
				}
			})
			srv := birdtest.New(t)
			srv.Handle("GET /v1/", http.RedirectHandler(files.URL+"/f?signature=1", http.StatusFound))
			m := manage.New(srv.Client(option.WithHTTPClient(&http.Client{Timeout: time.Second}), option.WithMaxRetries(0)))

			file, err := m.Email.InboundMessages.Raw(t.Context(), "rem_1")
			if err == nil {
				defer file.Close()
				_, err = io.ReadAll(file)
			}
			var timeout interface{ Timeout() bool }
			require.ErrorAs(t, err, &timeout)
			assert.True(t, timeout.Timeout())
			assert.NotContains(t, err.Error(), "signature")
		})
	}
}
