package manage_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
)

// withThreads serves an inbox of threads with Ida that never ends, and one such thread in the
// spam folder, which has the message rem_1.
func withThreads(srv *birdtest.Server) *manage.EmailThreadMessagesService {
	srv.Handle("GET /v1/email/threads", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch q := r.URL.Query(); q.Get("participant") + " " + q.Get("folder") {
		case "ida@harbor.dev inbox":
			_, _ = fmt.Fprintf(w, `{"data":[{"id":"thr_old"}],"next_cursor":"c%d"}`, len(srv.Requests()))
		case "ida@harbor.dev spam":
			_, _ = io.WriteString(w, `{"data":[{"id":"thr_1"}]}`)
		default:
			_, _ = io.WriteString(w, `{"data":[]}`)
		}
	}))
	for path, answer := range map[string]string{"": `{"id":"rem_1","thread_id":"thr_1"}`, "/body": `{"html":null,"text":"Hello?"}`} {
		srv.Handle("GET /v1/email/threads/thr_1/messages/rem_1"+path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, answer)
		}))
	}
	return manage.New(srv.Client()).Email.Threads.Messages
}

func TestFind_LeadsFromAReceivedEventToTheBody(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		messages := withThreads(srv)
		message, err := messages.Find(t.Context(), "rem_1", "Ida <ida@harbor.dev>")
		require.NoError(t, err)
		body, err := messages.Body(t.Context(), message.ThreadID, message.ID)
		require.NoError(t, err)
		assert.Equal(t, "Hello?", body.Text)
		assert.Len(t, srv.Requests(), 25*2+2+1, "25 threads of the inbox, one of spam, and the body")
	})
}

func TestFind_SaysNotFoundOnlyIfEveryThreadSaidSo(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		messages := withThreads(srv)
		_, err := messages.Find(t.Context(), "rem_1", " ")
		require.ErrorContains(t, err, "its sender")
		assert.Empty(t, srv.Requests(), "a blank sender would match every thread")

		_, err = messages.Find(t.Context(), "rem_2", "ida@harbor.dev")
		require.ErrorIs(t, err, manage.ErrNotInAThread)
		assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(err))

		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return map[bool]birdtest.Fault{true: birdtest.StatusBefore(500)}[strings.Contains(r.Path, "thr_1")]
		})
		_, err = messages.Find(t.Context(), "rem_1", "ida@harbor.dev")
		assert.Equal(t, 500, testkit.APIError(t, err).StatusCode)
		assert.NotErrorIs(t, err, manage.ErrNotInAThread)
	})
}
