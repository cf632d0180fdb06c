package outbox_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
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
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.db.Open(r.srv.Client(option.WithAPIKey("bk_us1_rotated"))).Settle(t))

		require.NoError(t, r.db.Open(nil).Rebind(ctx))
		_, err = other.EnqueueEmail(ctx, "theirs", email("theirs"))
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 2}, other.Settle(t))
		assert.NotEqual(t, r.srv.Emails()[0].WorkspaceID, r.srv.Emails()[1].WorkspaceID)
		require.ErrorIs(t, r.Run(ctx), outbox.ErrWrongWorkspace)
	}, birdtest.WithSharedWorkspace(birdtest.APIKey, "bk_us1_rotated"))
}

func TestWorkspace_ThatCannotBeHadIsWarnedOfAndAskedAgain(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		srv := db.Server()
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

func (r *rig) workspace() string {
	var workspace struct{ ID string }
	require.NoError(r.t, r.client.Get(r.t.Context(), "/v1/workspace", &workspace))
	return workspace.ID
}

// unconfirmable returns a client whose question for its workspace is refused, while refusing is set.
func (r *rig) unconfirmable(refusing *atomic.Bool, opts ...option.RequestOption) *bird.Client {
	return r.through(func(request *http.Request) *http.Response {
		if request.URL.Path != "/v1/workspace" || !refusing.Load() {
			return nil
		}
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: request}
	}, opts...)
}

func TestWorkspace_OnceBoundWaitsForAKeyThatIsNotConfirmed(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var refusing atomic.Bool
		refusing.Store(true)
		r.enqueue("a")
		stop := r.usual(r.unconfirmable(&refusing, option.WithAPIKey("bk_us1_other"))).Start(t)
		dbtest.Until(t, "it says why, or has sent", func() bool { return r.emailLane().Held == outbox.HoldWorkspace || len(r.posts()) > 0 })
		require.Empty(t, r.posts())
		assert.Contains(t, r.emailLane().HeldBy, "403")
		stop()

		assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.unconfirmable(&refusing)).Settle(t), "this key was confirmed before")
		assert.Zero(t, r.db.Count("@bird_outbox_api_keys WHERE hash LIKE '%standin%'"))

		r.enqueue("b")
		r.usual(r.unconfirmable(&refusing, option.WithAPIKey("bk_us1_rotated"))).Start(t)
		dbtest.Until(t, "it says why", func() bool { return r.emailLane().Held == outbox.HoldWorkspace })
		refusing.Store(false)
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settled(t))
	}, birdtest.WithSharedWorkspace(birdtest.APIKey, "bk_us1_rotated"))
}

func TestWorkspace_OfAKeyThatIsWrongForAMomentOnlyHoldsTheWorker(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var key atomic.Value
		key.Store(birdtest.APIKey)
		client := r.srv.Client(option.WithAPIKeyFunc(func(context.Context) (string, error) { return key.Load().(string), nil }))
		box := r.usual(client)
		box.Start(t)
		r.enqueue("a")
		r.Settled(t)

		key.Store("bk_us1_other")
		onlyAdds := r.usual(client)
		r.enqueue("b")
		dbtest.Until(t, "it says why", func() bool { return r.emailLane().Held == outbox.HoldWorkspace })
		assert.Contains(t, r.emailLane().HeldBy, "of another workspace")
		r.awaitLog("of another workspace")
		_, err := box.Add(t.Context(), message("refused"))
		require.ErrorIs(t, err, outbox.ErrWrongWorkspace)
		require.ErrorIs(t, onlyAdds.Run(t.Context()), outbox.ErrWrongWorkspace, "one that starts so still fails")
		assert.Equal(t, []string{"a"}, r.references())

		key.Store(birdtest.APIKey)
		tx := onlyAdds.Begin(t)
		_, err = tx.Add(message("c"))
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		assert.Equal(t, outbox.Counts{Accepted: 3}, r.Settled(t))
		for _, sent := range r.srv.Emails() {
			assert.Equal(t, r.workspace(), sent.WorkspaceID)
		}
	})
}

func TestWorkspace_HoldEndsWithTheWrongKeyAlthoughNothingIsDue(t *testing.T) {
	for hold, wrong := range map[outbox.Hold]string{outbox.HoldWorkspace: "bk_us1_other", outbox.HoldAccount: ""} {
		t.Run(string(hold), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				var key atomic.Value
				key.Store(birdtest.APIKey)
				r.usual(r.srv.Client(option.WithAPIKeyFunc(func(context.Context) (string, error) { return key.Load().(string), nil }))).Start(t)
				time.Sleep(time.Second)
				key.Store(wrong)
				later := message("later")
				later.NotBefore = time.Now().Add(time.Hour)
				r.add(later, message("canceled"))
				dbtest.Until(t, "it is held", func() bool { return r.emailLane().Held == hold })
				r.cancel("canceled", nil)
				key.Store(birdtest.APIKey)
				time.Sleep(5 * time.Second)
				assert.Empty(t, r.problems())
			})
		})
	}
}
