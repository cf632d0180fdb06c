package outbox_test

import (
	"context"
	"log/slog"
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

// roomyLease outlasts the seconds that a write can take on a busy machine under -race.
const roomyLease = 12 * time.Second

// assertOutlastsItsLease answers the send of "a" once the lease that it has now is over.
func (r *rig) assertOutlastsItsLease(release chan<- birdtest.Fault) {
	r.t.Helper()
	time.Sleep(time.Until(r.Entry(r.t, "a").DueAt) + time.Second)
	release <- birdtest.Fault{}
	assert.Equal(r.t, outbox.Counts{Accepted: 1}, r.Settled(r.t))
	assert.Equal(r.t, 1, r.Entry(r.t, "a").Attempts)
	assert.Len(r.t, r.srv.Requests(), 1)
}

func TestLease_IsRenewedDuringASlowSend(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, birdtest.New(t), outbox.WithLease(roomyLease))
		arrived, release := r.holdFirst()
		r.enqueue("a")
		r.Start(t)
		<-arrived
		r.assertOutlastsItsLease(release)
	})
}

// Only PostgreSQL can hold up a claim half way.
func TestLease_IsRenewedAtOnceAfterASlowClaim(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t), outbox.WithLease(roomyLease))
	arrived, release := r.holdFirst()
	r.enqueue("a")
	tx := r.Begin(t)
	require.NoError(t, tx.Exec(r.db.Qualify("LOCK TABLE @bird_outbox_requests IN EXCLUSIVE MODE")))
	r.Start(t)
	r.awaitBlockedClaim()
	time.Sleep(roomyLease * 7 / 10) // less is left than the time between renewals
	require.NoError(t, tx.Rollback())
	<-arrived
	r.assertOutlastsItsLease(release)
}

func (r *rig) awaitBlockedClaim() {
	dbtest.Until(r.t, "a claim is waiting", func() bool {
		return r.db.Count("pg_locks WHERE NOT granted AND relation = '@bird_outbox_requests'::regclass") > 0
	})
}

func TestLease_IsNotRenewedWithoutItsToken(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, birdtest.New(t), outbox.WithLease(6*time.Second))
		r.srv.Inject(birdtest.StallBefore())
		cutOff := make(chan struct{})
		client := r.srv.Client(option.WithTimeout(0), option.WithAttemptHook(func(context.Context, bird.Attempt) { close(cutOff) }))
		r.enqueue("a")
		stop := db.Open(client, outbox.WithLease(6*time.Second)).Start(t)
		dbtest.Until(t, "it is in flight", func() bool { return len(r.posts()) == 1 })

		db.Exec("UPDATE @bird_outbox_requests SET lease = 'of another worker', next_at = next_at + 3600000")
		theirs := r.Entry(t, "a").DueAt
		dbtest.Until(t, "the send is cut off", func() bool {
			require.Equal(t, theirs, r.Entry(t, "a").DueAt)
			select {
			case <-cutOff:
				return true
			default:
				return false
			}
		})
		stop()
		assert.Equal(t, theirs, r.Entry(t, "a").DueAt)
	})
}

// The API key is the last thing that a worker gets before it sends, so that is where it freezes.
func TestLease_KeepsAWorkerThatFrozeAfterItsClaimFromSending(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	r := newRig(t, db, birdtest.New(t))
	link := insertRelay(t, db)
	frozen, thaw := make(chan struct{}), make(chan struct{})
	var armed atomic.Bool
	client := r.srv.Client(option.WithAPIKeyFunc(func(context.Context) (string, error) {
		if armed.CompareAndSwap(true, false) {
			link.setDown(true) // nor does it renew
			close(frozen)
			<-thaw
		}
		return birdtest.APIKey, nil
	}))
	box := db.Open(client, outbox.WithLease(2*time.Second), outbox.WithLogger(slog.New(slog.DiscardHandler)))
	stop := box.Start(t)
	r.enqueue("first")
	r.Settled(t)
	armed.Store(true)
	r.enqueue("a")
	<-frozen

	time.Sleep(2 * time.Second)
	r.pass(4 * time.Hour)
	assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 1}, r.Drain(t))
	link.setDown(false)
	close(thaw)
	stop()
	assert.Len(t, r.posts(), 1)
}

func TestLease_FencesOutAWorkerThatLostIt(t *testing.T) {
	for _, late := range []birdtest.Fault{birdtest.StatusBefore(http.StatusUnprocessableEntity), birdtest.Unavailable()} {
		t.Run(late.String(), func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
				r := newRig(t, db, birdtest.New(t), outbox.WithLease(time.Hour), outbox.WithBackoff(time.Hour, time.Hour))
				arrived, release := r.holdFirst()
				_, err := r.Enqueue(t.Context(), r.call("call"))
				require.NoError(t, err)
				stop := r.Start(t)
				<-arrived

				r.srv.Inject(birdtest.DropAfter())
				r.db.Age(61 * time.Minute)
				dbtest.Until(t, "another worker has sent it", func() bool { return r.Entry(t, "call").Failure != nil })
				before := r.Entry(t, "call")
				release <- late
				stop()
				assert.Equal(t, before, r.Entry(t, "call"))
				assert.NotZero(t, before.InDoubtSince)
				assert.Len(t, r.srv.Calls(), 1)
			})
		})
	}
}
