package outbox_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server(), outbox.WithLease(roomyLease))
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
	db := dbtest.Postgres(t)
	r := newRig(t, db, db.Server(), outbox.WithLease(roomyLease))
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

// steal gives every lease to a worker that does not exist.
func (r *rig) steal() {
	r.db.Exec("UPDATE @bird_outbox_requests SET lease = 'of another worker', due_at = due_at + 3600000")
}

func TestLease_IsNotRenewedWithoutItsToken(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		arrived, _ := r.holdFirst()
		r.enqueue("a")
		stop := r.Start(t)
		<-arrived
		r.steal()
		theirs := r.Entry(t, "a")
		time.Sleep(time.Minute)
		stop()
		assert.Equal(t, theirs, r.Entry(t, "a"))
	})
}

func TestLease_FencesEveryResultButAnAcceptance(t *testing.T) {
	for _, late := range []birdtest.Fault{birdtest.StatusBefore(http.StatusUnprocessableEntity), birdtest.Unavailable(), {}} {
		t.Run(late.String(), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				arrived, release := r.holdFirst()
				r.add(outbox.Message{Params: r.call("call")})
				stop := r.Start(t)
				<-arrived
				r.steal()
				theirs := r.Entry(t, "call")
				release <- late
				stop()
				if late != (birdtest.Fault{}) {
					assert.Equal(t, theirs, r.Entry(t, "call"))
					return
				}
				assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
				assert.Equal(t, []string{r.srv.Calls()[0].ID}, r.Entry(t, "call").IDs)
			})
		})
	}
}

// freezing starts a worker that stands still at its nth POST, with its body unread, and from
// then on cannot reach the ledger.
func (r *rig) freezing(nth int, opts ...outbox.Option) (frozen <-chan struct{}, thaw func()) {
	var (
		box        *dbtest.Box
		posts      int
		here, goOn = make(chan struct{}), make(chan struct{})
	)
	box = r.usual(r.through(func(request *http.Request) *http.Response {
		if request.Method == http.MethodPost {
			if posts++; posts == nth {
				assert.NoError(r.t, box.SQLite.DB().Close())
				close(here)
				<-goOn
			}
		}
		return nil
	}, option.WithTimeout(time.Hour)), opts...)
	box.Start(r.t)
	thaw = sync.OnceFunc(func() { close(goOn) })
	r.t.Cleanup(thaw)
	return here, thaw
}

func TestLease_KeepsAWorkerThatFrozeFromSending(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		frozen, thaw := r.freezing(1)
		<-frozen
		r.srv.SetFaults(on(http.MethodPost, birdtest.StatusAfter(500))) // so that Bird forgets the key
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		thaw()
		time.Sleep(time.Second)
		assert.Len(t, r.posts(), 1)
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithWeakIdempotency())
}

func TestLease_OfADeadWorkerExtendsTheDoubt(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		frozen, thaw := r.freezing(1, outbox.WithLease(2*time.Minute))
		<-frozen
		time.Sleep(119 * time.Second)
		r.srv.Inject(birdtest.StatusAfter(500))
		thaw()
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.client).Settle(t))
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(9*time.Second))
}

func TestLease_ForAResendPutsItsOwnDoubtOnRecord(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.spoilOnce(birdtest.DropBefore())
		r.pass(time.Hour)
		r.srv.Inject(birdtest.Slow(25 * time.Second))
		frozen, thaw := r.freezing(1, outbox.WithLease(time.Second))
		<-frozen
		thaw()
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.client).Settle(t))
		assert.Len(t, r.posts(), 2)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(9*time.Second))
}

func TestLease_DoesNotOverwriteWhatAnEventHasAccepted(t *testing.T) {
	for _, late := range []birdtest.Fault{birdtest.StatusBefore(http.StatusUnprocessableEntity), {}} {
		t.Run(late.String(), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				arrived, release := r.holdFirst()
				r.add(message("a"))
				stop := r.Start(t)
				<-arrived
				r.record(emailEvent("email.accepted", birdtest.Email{ID: "em_early", Reference: "a", WorkspaceID: r.workspace()}, "er_1", time.Now()))
				release <- late
				stop()

				entry, want := r.Entry(t, "a"), []string{"em_early"}
				for _, sent := range r.srv.Emails() {
					want = append(want, sent.ID)
				}
				assert.Equal(t, outbox.StateAccepted, entry.State)
				assert.Equal(t, want, entry.IDs)
				assert.Equal(t, len(want) == 2, entry.PossibleDuplicate)
			})
		})
	}
}

func TestLease_OfAKilledWorkerIsTakenUpWithin45SecondsByDefault(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		for range 5 {
			r.srv.Inject(birdtest.StallBefore(), birdtest.StallAfter())
		}
		r.add(newsletter(10, 0)...)
		stop := r.usual(r.client, outbox.WithShutdownGrace(0)).Start(t)
		dbtest.Until(t, "all are in flight", func() bool { return len(r.posts()) == 10 })
		killed, forgetTheShutdown := time.Now(), r.backUp()
		stop()
		forgetTheShutdown()

		assert.Equal(t, outbox.Counts{Accepted: 10}, r.usual(r.client).Settle(t))
		assert.Len(t, r.srv.Emails(), 10)
		assert.Less(t, time.Since(killed), 45*time.Second)
	})
}
