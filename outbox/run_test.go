package outbox_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// holdFirst keeps the first request at the server, until release says what becomes of it.
func (r *rig) holdFirst() (arrived <-chan struct{}, release chan<- birdtest.Fault) {
	here, fate := make(chan struct{}), make(chan birdtest.Fault, 1)
	r.srv.SetFaults(func(request birdtest.Request) (fault birdtest.Fault) {
		if request.Number == 1 {
			close(here)
			select {
			case fault = <-fate:
			case <-r.t.Context().Done():
			}
		}
		return fault
	})
	return here, fate
}

func TestRun_FinishesTheSendsInFlightWhenStopped(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		arrived, release := r.holdFirst()
		r.enqueue("a")
		stop := r.Start(t)
		<-arrived
		time.AfterFunc(300*time.Millisecond, func() { release <- birdtest.Fault{} })
		stop()
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
		assert.Empty(t, r.log.String())
	})
}

func TestRun_LeavesInDoubtASendThatOutlastsTheGrace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StallAfter())
		r.enqueue("a")
		stop := r.Start(t)
		dbtest.Until(t, "it took effect", func() bool { return len(r.srv.Emails()) == 1 })
		stop()
		assert.NotZero(t, r.Entry(t, "a").InDoubtSince)
		assert.Zero(t, r.db.Count("@bird_outbox_requests WHERE lease <> ''"))
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestRun_EndsWithClose(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		result := make(chan error)
		go func() { result <- r.Run(t.Context()) }()
		r.Settled(t)
		require.NoError(t, r.Close())
		require.NoError(t, <-result)
		assert.ErrorContains(t, r.Run(t.Context()), "closed")
		assert.ErrorContains(t, r.db.Open(nil).Run(t.Context()), "without a client")
	})
}

func TestRun_ReplacesJobsThatWereLost(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("deleted")
		r.db.Exec("DELETE FROM @river_job")
		r.enqueue("discarded")
		r.db.Exec("UPDATE @river_job SET state = 'discarded', finalized_at = created_at")
		r.enqueue("abandoned")
		r.db.Exec("UPDATE @river_job SET state = 'running' WHERE state = 'available'")
		assert.Equal(t, outbox.Counts{Accepted: 3}, r.Drain(t))
		assert.Len(t, r.srv.Requests(), 3)
	})
}

func TestCallback_HearsOfEveryEndEvenAfterItFails(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		heard := make(chan *outbox.Entry, 100)
		var failed atomic.Bool
		r := newRig(t, db, birdtest.New(t), outbox.WithLease(3*time.Second), outbox.WithCallback(func(_ context.Context, e *outbox.Entry) error {
			if !failed.Swap(true) {
				return errors.New("the shop is closed")
			}
			heard <- e
			return nil
		}))
		r.enqueue("lost")
		r.spoilOnce(birdtest.DropBefore())
		r.pass(pastTheWindow)
		r.enqueue("good", "not an address")
		r.Start(t)
		dbtest.Until(t, "three were heard", func() bool { return len(heard) == 3 })
		got := map[string]outbox.State{}
		for range 3 {
			entry := <-heard
			got[entry.Key] = entry.State
		}
		assert.Equal(t, map[string]outbox.State{"lost": outbox.StateUnresolved, "good": outbox.StateAccepted, "not an address": outbox.StateRejected}, got)
		assert.Contains(t, r.log.String(), "the shop is closed")

		_, err := db.Open(nil).Resolve(t.Context(), "lost")
		require.NoError(t, err)
		assert.Equal(t, outbox.StateAccepted, (<-heard).State)
		dbtest.Until(t, "none is owed", func() bool { return db.Count("@bird_outbox_entries WHERE notify_at > 0") == 0 })
	})
}

func TestOpen_RefusesOptionsByName(t *testing.T) {
	for name, opt := range map[string]outbox.Option{
		"WithWorkers": outbox.WithWorkers(0), "WithLease": outbox.WithLease(0), "WithRetention": outbox.WithRetention(-1),
		"WithBackoff": outbox.WithBackoff(2, 1), "WithLogger": outbox.WithLogger(nil), "WithCallback": outbox.WithCallback(nil),
	} {
		_, err := dbtest.SQLite(t).TryOpen(nil, opt)
		assert.ErrorContains(t, err, name)
	}
}
