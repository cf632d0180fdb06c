package outbox_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestWorkspace_OfAnotherKeyIsRefusedUntilRebound(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.enqueue("ours")
		other := r.db.Open(r.srv.Client(option.WithAPIKey("bk_us1_other")))
		require.ErrorIs(t, other.Run(ctx), outbox.ErrWrongWorkspace)
		_, err := other.EnqueueEmail(ctx, "theirs", email("theirs"))
		require.ErrorIs(t, err, outbox.ErrWrongWorkspace)
		assert.Empty(t, r.srv.Requests())

		r.spoilOnce(birdtest.DropAfter())
		require.ErrorIs(t, other.Rebind(ctx), outbox.ErrWrongState)
		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.db.Open(r.srv.Client(option.WithAPIKey("bk_us1_rotated"))).Drain(t))

		require.NoError(t, r.db.Open(nil).Rebind(ctx))
		_, err = other.EnqueueEmail(ctx, "theirs", email("theirs"))
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 2}, other.Drain(t))
		assert.NotEqual(t, r.srv.Emails()[0].WorkspaceID, r.srv.Emails()[1].WorkspaceID)
		require.ErrorIs(t, r.Run(ctx), outbox.ErrWrongWorkspace)
	}, birdtest.WithSharedWorkspace(birdtest.APIKey, "bk_us1_rotated"))
}

func TestWorkspace_ThatCannotBeHadIsWarnedOfAndAskedAgain(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t)
		var answering atomic.Bool
		srv.Handle("GET /v1/workspace", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(map[bool]string{false: `{"message":"maintenance"}`, true: `{"id":"ws_1"}`}[answering.Load()]))
		}))
		r := newRig(t, db, srv)
		r.enqueue("a")
		r.Start(t)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settled(t))
		r.awaitLog("without knowing")
		assert.Equal(t, 1, db.Count("@bird_outbox_version WHERE workspace = ''"))
		answering.Store(true)
		dbtest.Until(t, "it is bound", func() bool { return db.Count("@bird_outbox_version WHERE workspace = 'ws_1'") == 1 })
	})
}
