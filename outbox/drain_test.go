package outbox_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// drain is Drain that has to succeed.
func (r *rig) drain() {
	r.t.Helper()
	require.NoError(r.t, drainWithin(r.t, r.Box, dbtest.Patience))
}

func drainWithin(t *testing.T, box *dbtest.Box, d time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	return box.Drain(ctx)
}

func TestDrain_AppliesTheRetention(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server(), outbox.WithRetention(time.Hour))
		r.enqueueAll(emails(600))
		r.drain()
		r.pass(2 * time.Hour)
		r.drain()
		assert.Zero(t, r.Count(t))
		assert.Zero(t, db.Count("@bird_outbox_tasks"))
	})
}

func TestDrain_RidesOutFaultsAndLeavesWhatIsForLater(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.drain()
		later := message("later")
		later.NotBefore = time.Now().Add(time.Hour)
		require.NoError(t, r.Pause(t.Context(), "news"))
		r.neverArrives()
		r.add(slices.Concat(newsletter(2, 0), []outbox.Message{later, message("a"), message("b"), mailTo("bad", "nobody")}, chainOf(time.Hour, text("text"), message("fallback")))...)
		r.srv.Inject(birdtest.DropAfter(), birdtest.Unavailable(), birdtest.RateLimited(time.Second), birdtest.DropBefore())

		require.NoError(t, drainWithin(t, r.usual(r.client, outbox.WithListLag(0)), dbtest.Patience))
		assert.Equal(t, outbox.Counts{Accepted: 3, Rejected: 1, Pending: 4}, r.Count(t))
		assert.ElementsMatch(t, []string{"a", "b"}, r.references())
	})
}

func TestDrain_SaysWhatWasLeftAndWhy(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueueSingly(emails(3))
		r.srv.SetFaults(always(birdtest.StatusBefore(401)))
		err := drainWithin(t, r.usual(r.client), time.Minute)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualError(t, err, "outbox: draining stopped with 3 due (POST /v1/email/messages is held: account, 401 Unauthorized E00000): context deadline exceeded")

		r.srv.SetFaults(always(birdtest.StallAfter()))
		start := time.Now()
		assert.ErrorContains(t, drainWithin(t, r.usual(r.client, outbox.WithShutdownGrace(0)), 5*time.Minute), "3 in doubt")
		assert.Less(t, time.Since(start), 5*time.Minute+time.Second)

		r.srv.SetFaults(nil)
		require.NoError(t, drainWithin(t, r.Box, time.Hour))
		assert.Len(t, r.srv.Emails(), 3)
		assert.NoError(t, drainWithin(t, r.Box, 0), "nothing is left")
	})
}

func TestDrain_ReturnsByItsDeadlineAndLeavesNoRunToOneEntry(t *testing.T) {
	for name, stuck := range map[string]func(*rig) []outbox.Message{
		"an email": func(*rig) []outbox.Message {
			return []outbox.Message{message("stuck"), message("a"), message("b"), message("c")}
		},
		"a call": func(r *rig) []outbox.Message {
			return slice.Map([]string{"stuck", "a", "b", "c"}, func(key string) outbox.Message { return outbox.Message{Params: r.call(key)} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				// Bird takes no question of the outbox's own, nor that entry.
				client := r.through(func(request *http.Request) *http.Response {
					if request.Header.Get("Idempotency-Key") == "stuck" || strings.HasSuffix(request.UserAgent(), wire.AsideAgent) {
						<-request.Context().Done()
					}
					return nil
				})
				hanging := outbox.WithCallback(func(ctx context.Context, _ *outbox.Entry) error {
					<-ctx.Done()
					return ctx.Err()
				})
				for sent, next := range stuck(r) {
					r.add(next)
					box := r.usual(client, outbox.WithWorkers(1), hanging)
					time.Sleep(time.Minute)
					start := time.Now()
					err := drainWithin(t, box, 3*time.Second)
					assert.LessOrEqual(t, time.Since(start), 3*time.Second)
					require.ErrorIs(t, err, context.DeadlineExceeded)
					assert.Equal(t, outbox.Counts{Accepted: sent, Pending: 1}, r.Count(t))
				}
			})
		})
	}
}

func TestDrain_WaitsForACallThatIsTurnedAwayAndItsFallback(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.add(append(chainOf(time.Hour, ask("ida", ida), message("mail")), ask("bo", bo))...)
		require.NoError(t, drainWithin(t, r.Box, 30*time.Minute))
		assert.Equal(t, map[string]int{ida: 1, bo: 1}, r.rings())
		assert.Greater(t, len(r.srv.Calls()), 2)
		assert.Equal(t, []string{"mail"}, r.references(), "Ida pressed nothing")
	}, oneLongCall...)
}

func TestDrain_DoesNotWaitADayForACallThatItMayNotRead(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(ask("ida", ida))
		r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(403)))
		require.NoError(t, drainWithin(t, r.Box, 5*time.Minute))
		assert.Len(t, r.srv.Calls(), 1)
	})
}

// A script that runs now and then still finds a failure before the fallback's time.
func TestDrain_MakesTheReadsThatAreDueWhenItStarts(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.SetSMSFate(ida, "failed")
		r.add(chainOf(24*time.Hour, text("text"), message("mail"))...)
		r.drain()
		require.Empty(t, r.references())
		time.Sleep(time.Minute)
		r.srv.SetFaults(on(http.MethodGet, birdtest.Slow(time.Second)))
		r.drain()
		assert.Equal(t, []string{"mail"}, r.references())
	})
}

func TestDrain_WaitsForSlowCallbacks(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		var heard atomic.Int32
		box := r.usual(r.client, outbox.WithCallback(func(ctx context.Context, _ *outbox.Entry) error {
			if time.Sleep(3 * time.Second); ctx.Err() == nil {
				heard.Add(1)
			}
			return nil
		}))
		r.enqueueAll(emails(12))
		require.NoError(t, drainWithin(t, box, time.Hour))
		assert.EqualValues(t, 12, heard.Load())
	})
}

func TestDrain_WaitsForAnotherWorkersSendAndFailsWhenClosed(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		arrived, release := r.holdFirst()
		r.enqueue("a")
		r.Start(t)
		<-arrived
		other, ended := r.usual(r.client), make(chan error, 1)
		assert.ErrorContains(t, drainWithin(t, other, 300*time.Millisecond), "1 in doubt")
		go func() { ended <- other.Drain(t.Context()) }()
		time.Sleep(100 * time.Millisecond)
		require.NoError(t, other.Close())
		assert.ErrorContains(t, <-ended, "closed")

		release <- birdtest.Fault{}
		require.NoError(t, drainWithin(t, r.usual(r.client), dbtest.Patience))
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
		assert.Len(t, r.posts(), 1)
	})
}
