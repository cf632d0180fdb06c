package manage_test

import (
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

// withReceived serves rem_1 in a thread, rem_2 in none, and rem_3 in one that is gone.
func withReceived(srv *birdtest.Server) *manage.EmailService {
	for path, answer := range map[string]string{
		"inbound-messages/rem_1":       `{"id":"rem_1","thread_id":"thr_1"}`,
		"inbound-messages/rem_2":       `{"id":"rem_2","thread_id":null,"mailbox_id":null}`,
		"inbound-messages/rem_2/body":  `{"html":null,"text":"Hello?"}`,
		"inbound-messages/rem_3":       `{"id":"rem_3","thread_id":"thr_gone"}`,
		"threads/thr_1/messages/rem_1": `{"id":"rem_1","thread_id":"thr_1"}`,
	} {
		srv.Handle("GET /v1/email/"+path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, answer)
		}))
	}
	return manage.New(srv.Client()).Email
}

func TestFind_TakesTwoReads(t *testing.T) {
	for _, from := range []string{"Ida <ida@harbor.dev>", ""} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			message, err := withReceived(srv).Threads.Messages.Find(t.Context(), "rem_1", from)
			require.NoError(t, err)
			assert.Equal(t, "thr_1", message.ThreadID)
			assert.Len(t, srv.Requests(), 2)
		})
	}
}

func TestFind_SaysNotInAThreadOnlyIfBirdSaidSo(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		messages := withReceived(srv).Threads.Messages
		for _, id := range []string{"rem_2", "rem_3", "rem_unknown"} {
			_, err := messages.Find(t.Context(), id, "")
			require.ErrorIs(t, err, manage.ErrNotInAThread, id)
			assert.ErrorContains(t, err, id)
			assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(err))
		}
		for _, failing := range []string{"inbound-messages", "thr_1"} {
			srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
				return map[bool]birdtest.Fault{true: birdtest.StatusBefore(500)}[strings.Contains(r.Path, failing)]
			})
			_, err := messages.Find(t.Context(), "rem_1", "")
			assert.Equal(t, 500, testkit.APIError(t, err).StatusCode)
			assert.NotErrorIs(t, err, manage.ErrNotInAThread)
		}
	})
}

func TestInboundMessages_ReadMailThatHasNoThread(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		body, err := withReceived(srv).InboundMessages.Body(t.Context(), "rem_2")
		require.NoError(t, err)
		assert.Equal(t, "Hello?", body.Text)
	})
}
