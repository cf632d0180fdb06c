package outbox_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// jumping is each for a test that sets the ledger's clock.
func jumping(t *testing.T, test func(*testing.T, *rig), opts ...birdtest.Option) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		db.AllowJumps()
		test(t, newRig(t, db, db.Server(opts...)))
	})
}

// jumpingVirtually is jumping for a test that waits for long.
func jumpingVirtually(t *testing.T, test func(*testing.T, *rig), opts ...birdtest.Option) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		db.AllowJumps()
		test(t, newRig(t, db, db.Server(opts...)))
	})
}

func TestClock_ThatWasWrongDuringAnAttemptSendsNothingTwice(t *testing.T) {
	for _, wrong := range []time.Duration{10 * time.Second, 10 * time.Minute, 4 * time.Hour, -10 * time.Minute, -4 * time.Hour} {
		for name, fault := range map[string]birdtest.Fault{"500": birdtest.StatusAfter(500), "no answer": birdtest.DropAfter()} {
			t.Run(fmt.Sprint(wrong, ", ", name), func(t *testing.T) {
				jumping(t, func(t *testing.T, r *rig) {
					r.db.Jump(wrong)
					r.add(append(newsletter(2, outbox.PriorityBulk), message("single"))...)
					r.spoilOnce(fault)
					r.pass(5 * time.Minute)
					r.db.Jump(-wrong)
					r.pass(2 * time.Hour)
					assert.Equal(t, outbox.Counts{Accepted: 3}, r.Settle(t))
					assert.Len(t, r.srv.Emails(), 3)
					assert.Len(t, r.posts(), 2)
					assert.False(t, r.Entry(t, "single").PossibleDuplicate)
				}, birdtest.WithWeakIdempotency())
			})
		}
	}
}

func TestClock_ThatJumpsForwardDoesNotCutTheListsWait(t *testing.T) {
	jumping(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StatusAfter(500))
		r.enqueue("a")
		box := r.usual(r.client, outbox.WithListLag(8*time.Second))
		box.Start(t)
		dbtest.Until(t, "it has failed", func() bool { return r.Entry(t, "a").Failure != nil })
		r.db.Jump(time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settled(t))
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(5*time.Second))
}

func TestClock_ThatJumpsForwardDoesNotCutTheWaitOfARetry(t *testing.T) {
	jumpingVirtually(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Key: "a", Params: email("a"), AtMostOnce: true})
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			return map[string]birdtest.Fault{http.MethodPost: birdtest.StatusAfter(500), http.MethodGet: birdtest.StatusBefore(403)}[request.Method]
		})
		box := r.usual(r.srv.Client())
		require.Equal(t, outbox.Counts{Unresolved: 1}, box.Settle(t))
		r.srv.SetFaults(nil)
		r.db.Jump(time.Hour)
		_, err := box.Retry(t.Context(), "a")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 1}, box.Settle(t))
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithListLag(7*time.Second))
}

func TestClock_ThatIsSetBackDoesNotLengthenAKeysLife(t *testing.T) {
	jumping(t, func(t *testing.T, r *rig) {
		r.db.Jump(3 * time.Hour)
		r.add(outbox.Message{Params: r.call("call")})
		r.spoilOnce(birdtest.DropAfter())
		r.pass(4*time.Hour + time.Minute)
		r.db.Jump(-3 * time.Hour)
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.usual(r.srv.Client()).Settle(t))
		assert.Len(t, r.srv.Calls(), 1)
	})
}

func TestClock_ThatIsSetBackHoldsOnlyWhatTheUserHasTimed(t *testing.T) {
	for name, restarts := range map[string]bool{"in one run": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			jumping(t, func(t *testing.T, r *rig) {
				start := time.Now().Add(time.Hour)
				r.db.Jump(6 * time.Hour)
				stop := r.Start(t)
				r.enqueue("a", "b")
				r.awaitAccepted(2)
				stop()
				r.add(message("meanwhile"), outbox.Message{Key: "scheduled", Params: email("scheduled"), NotBefore: start})
				r.db.Jump(-6 * time.Hour)

				stats, err := r.Stats(t.Context())
				require.NoError(t, err)
				assert.Zero(t, stats.WorkerSeenAt)
				box := r.Box
				if restarts {
					box = r.usual(r.srv.Client())
				}
				for _, op := range newsletter(60, outbox.PriorityUrgent) {
					r.add(outbox.Message{Params: r.prepared(op.Key), Priority: outbox.PriorityUrgent})
				}
				require.NoError(t, drainWithin(t, box, time.Minute))
				assert.Equal(t, outbox.Counts{Accepted: 63, Pending: 1}, r.Count(t))
				assert.WithinDuration(t, start, r.Entry(t, "scheduled").DueAt, time.Millisecond)
			}, birdtest.WithQuota("email_send", 30, 2*time.Second))
		})
	}
}

func TestClock_ThatIsSetBackIsNoticedForWhatATransactionHasAdded(t *testing.T) {
	jumping(t, func(t *testing.T, r *rig) {
		r.db.Jump(6 * time.Hour)
		tx := r.Begin(t)
		_, err := tx.Add(message("a"))
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		r.db.Jump(-6 * time.Hour)
		require.NoError(t, drainWithin(t, r.Box, time.Minute))
		assert.Len(t, r.srv.Emails(), 1)
	})
}

func TestClock_ThatIsSetBackDoesNotHoldALaneThatAnOutageHasClosed(t *testing.T) {
	jumpingVirtually(t, func(t *testing.T, r *rig) {
		r.db.Jump(6 * time.Hour)
		r.srv.SetFaults(always(birdtest.StatusBefore(502)))
		r.add(newsletter(20, 0)...)
		r.usual(r.client, outbox.WithWorkers(2)).Start(t)
		time.Sleep(time.Minute)
		require.Equal(t, outbox.HoldOutage, r.emailLane().Held)
		r.db.Jump(-6 * time.Hour)
		r.srv.SetFaults(nil)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 20}, r.Count(t))
	})
}

func TestClock_ThatIsSetBackDuringAnAttemptDoesNotHoldItsResend(t *testing.T) {
	jumping(t, func(t *testing.T, r *rig) {
		r.db.Jump(6 * time.Hour)
		arrived, release := r.holdFirst()
		r.enqueue("a")
		r.Start(t)
		<-arrived
		r.db.Jump(-6 * time.Hour)
		r.awaitLog("set back")
		release <- birdtest.StatusBefore(502)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settled(t))
	})
}

func TestClock_ThatIsSetBackDoesNotHoldAFallbackOrACallback(t *testing.T) {
	jumpingVirtually(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		r.db.Jump(6 * time.Hour)
		r.add(notice(time.Minute)...)
		stop := r.Start(t)
		time.Sleep(30 * time.Second)
		stop()
		acceptedAt := r.Entry(t, "chat").ChangedAt
		r.db.Jump(-6 * time.Hour)

		var heard []string
		restart := time.Now()
		stop = r.usual(r.client, outbox.WithCallback(func(_ context.Context, e *outbox.Entry) error {
			heard = append(heard, e.Key)
			return nil
		})).Start(t)
		time.Sleep(3 * time.Minute)
		stop()
		r.assertWentAt("text", restart.Add(time.Minute))
		r.assertWentAt("mail", r.sentAt("text").Add(time.Minute))
		assert.Equal(t, []string{"chat", "text", "mail"}, heard)
		assert.Equal(t, acceptedAt, r.Entry(t, "chat").ChangedAt, "which the retention goes by")
	})
}

func TestClock_ThatWasWrongWhenTheBackupWasTakenHidesNoRestore(t *testing.T) {
	for _, wrong := range []time.Duration{6 * time.Hour, -6 * time.Hour} {
		t.Run(wrong.String(), func(t *testing.T) {
			jumping(t, func(t *testing.T, r *rig) {
				r.db.Jump(wrong)
				r.add(newsletter(50, outbox.PriorityBulk)...)
				restore := r.backUp()
				r.Settle(t)
				r.pass(time.Minute)
				r.db.Jump(-wrong)
				restore()
				assert.Equal(t, outbox.Counts{Accepted: 50}, r.usual(r.srv.Client()).Settle(t))
				assert.Len(t, r.srv.Emails(), 50)
			})
		})
	}
}

// On PostgreSQL, time passes for the database and for Bird, and not for this machine.
func TestClock_OfAMachineThatHasSleptAgesNoKey(t *testing.T) {
	testkit.Long(t)
	each(t, func(t *testing.T, r *rig) {
		r.Start(t)
		r.enqueue("before")
		r.awaitAccepted(1)
		r.pass(8 * time.Hour)
		r.srv.Inject(birdtest.DropBefore())
		r.enqueue("after")
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settled(t))
	})
}

func TestClock_ThatJumpsPastTheRetentionForgetsNoKey(t *testing.T) {
	jumping(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.drain()
		r.db.Jump(365 * 24 * time.Hour)
		r.drain()
		r.db.Jump(-365 * 24 * time.Hour)
		r.pass(pastTheWindow)
		r.enqueue("a")
		r.drain()
		assert.Len(t, r.posts(), 1)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
		r.pass(31 * 24 * time.Hour)
		r.drain()
		assert.Zero(t, r.Count(t))
	})
}
