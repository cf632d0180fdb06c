package outbox_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
)

func TestBroadcast_IsUnresolvedAfterA500_UntilAPersonRetriesIt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("POST /v1/email/broadcasts/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"id":"eb_1"}`)
		}))
		r.srv.SetFaults(on(http.MethodPost, birdtest.StatusAfter(500)))
		failed := postOf("failed before", "/v1/email/broadcasts/eb_2/send", "{}")
		failed = testkit.Failure(t, r.client.Submit(t.Context(), failed, nil)).Operation()
		r.add(outbox.Message{Params: postOf("new", "/v1/email/broadcasts/eb_1/send", "{}")}, outbox.Message{Params: failed})

		assert.Equal(t, outbox.Counts{Unresolved: 2}, r.Settle(t))
		assert.Len(t, r.posts(), 2)
		for _, key := range []string{"new", "failed before"} {
			assert.Contains(t, r.Entry(t, key).Failure.Message, "Broadcasts.Get")
		}

		r.srv.SetFaults(nil)
		r.retry("new")
		require.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 1}, r.Settle(t))
		assert.Len(t, r.posts(), 3)
	}, birdtest.WithWeakIdempotency())
}
