package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// guarded opens another box, whose client has a guard.
func (r *rig) guarded(f guard.Func, opts ...outbox.Option) *dbtest.Box {
	return r.usual(r.srv.Client(option.WithGuard(f)), opts...)
}

// byKey returns a guard that gives the answers for some keys, and allows the rest.
func byKey(answers map[string]error) guard.Func {
	return func(_ context.Context, m guard.Message) error { return answers[m.Key] }
}

func TestGuard_SeesEachEntryOnceAndRejectsItAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		var (
			mu   sync.Mutex
			seen []guard.Message
		)
		urgent := text("text")
		urgent.Priority, urgent.Group = outbox.PriorityUrgent, "tenant/7/codes"
		r.add(urgent, mailTo("mail", "Ida <IDA@harbor.dev>"), outbox.Message{Params: r.call("call")})
		box := r.guarded(func(_ context.Context, m guard.Message) error {
			mu.Lock()
			defer mu.Unlock()
			if seen = append(seen, m); m.Channel == guard.Email {
				return nil
			}
			return guard.Refuse("only email")
		})
		assert.Equal(t, outbox.Counts{Accepted: 1, Rejected: 2}, box.Settle(t))
		assert.ElementsMatch(t, []guard.Message{
			{Key: "text", Channel: guard.SMS, To: []string{ida}, Category: "transactional", Group: "tenant/7/codes", Priority: 1},
			{Key: "mail", Channel: guard.Email, To: []string{"ida@harbor.dev"}},
			{Key: "call", Channel: guard.Voice, To: []string{"+12025550178"}},
		}, seen)
		assert.Len(t, r.posts(), 1)
		refused := r.Entry(t, "text")
		assert.Equal(t, &outbox.Failure{Message: "a guard has refused it: only email", Kind: outbox.FailureGuardRefused}, refused.Failure)
		assert.Zero(t, refused.Attempts)
		assert.Empty(t, r.problems(), "a refusal needs no person")

		r.retry("text")
		assert.Equal(t, outbox.Counts{Accepted: 1, Rejected: 2}, box.Settle(t), "a retry is asked about too")
	})
}

func TestGuard_CostsTheOtherReadersNoRequest(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		readers, answers := newsletter(400, outbox.PriorityBulk), map[string]error{}
		for i := 0; i < len(readers); i += 4 {
			answers[readers[i].Key] = guard.Refuse("unsubscribed")
			answers[readers[i+1].Key] = guard.Postpone(time.Now().Add(time.Hour))
		}
		r.add(readers...)
		require.NoError(t, drainWithin(t, r.guarded(byKey(answers)), dbtest.Patience))
		assert.Equal(t, outbox.Counts{Accepted: 200, Rejected: 100, Pending: 100}, r.Count(t))
		assert.Len(t, r.posts(), 2)
		for _, reference := range r.references() {
			assert.NoError(t, answers[reference])
		}
	})
}

func TestGuard_PacksWhatOverflowsAndKeepsToABatchsLimits(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		all := newsletter(30, 0)
		for i := range all {
			params := email(fmt.Sprint(i))
			params.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, 800<<10)}}
			all[i].Params = params
		}
		r.add(all...)
		require.NoError(t, drainWithin(t, r.guarded(byKey(nil)), 50*time.Second))
		assert.Len(t, r.srv.Emails(), 30)
		assert.Len(t, r.posts(), 10+2)
	}, birdtest.WithQuota("email_send", 10, time.Minute))
}

func TestGuard_PostponesWithoutQuotaAndIsAskedAgainAfterAnOutage(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		bedtime, morning := time.Now().Add(5*time.Minute), time.Now().Add(15*time.Minute)
		box := r.guarded(func(_ context.Context, m guard.Message) error {
			if now := time.Now(); m.Channel == guard.SMS && m.Priority == 0 && now.After(bedtime) && now.Before(morning) {
				return guard.Postpone(morning)
			}
			return nil
		})
		box.Start(t)
		r.srv.SetFaults(always(birdtest.Unavailable()))
		r.add(text("late"))
		time.Sleep(10 * time.Minute)
		r.srv.SetFaults(nil)

		brief, code := text("brief"), text("code")
		brief.ExpiresAt, code.Priority = time.Now().Add(time.Minute), outbox.PriorityUrgent
		r.add(brief, text("b"), text("c"), text("d"), text("e"), text("f"))
		time.Sleep(5 * time.Second)
		r.add(code)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 1, Expired: 1, Pending: 6}, r.Count(t))
		assert.WithinDuration(t, morning, r.Entry(t, "late").DueAt, time.Millisecond)
		stats, err := r.Stats(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 6, stats.Lanes[0].Postponed)
		assert.Empty(t, r.problems())

		time.Sleep(time.Until(morning) - time.Second)
		assert.Equal(t, 1, r.Count(t).Accepted)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 7, Expired: 1}, r.Count(t))
		assert.Nil(t, r.Entry(t, "late").Failure)
	}, birdtest.WithQuota("sms_send", 5, time.Minute))
}

func TestGuard_ThatFailsPanicsOrHangsIsAskedAgainAndShows(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		var asked atomic.Int32
		mended := make(chan struct{})
		r.add(append(newsletter(3, outbox.PriorityBulk), message("fails"), message("panics"), message("fine"))...)
		r.guarded(func(_ context.Context, m guard.Message) error {
			select {
			case <-mended:
				return nil
			default:
			}
			switch m.Key {
			case "fails":
				asked.Add(1)
				return errors.New("the list is down")
			case "panics":
				_ = m.To[1]
			case "news/001":
				<-mended
			}
			return nil
		}).Start(t)

		time.Sleep(10 * time.Second)
		assert.ElementsMatch(t, []string{"fine", "news/000", "news/002"}, r.references())
		time.Sleep(10 * time.Minute)
		assert.Less(t, asked.Load(), int32(20))
		assert.Equal(t, outbox.HoldGuard, r.emailLane().Held)
		assert.Equal(t, []outbox.ProblemKind{outbox.ProblemHeld, outbox.ProblemHeld}, r.problems())
		assert.Equal(t, "a guard has failed: the list is down", r.Entry(t, "fails").Failure.Message)
		assert.Contains(t, r.Entry(t, "panics").Failure.Message, "panic: runtime error: index out of range")
		assert.Contains(t, r.Entry(t, "news/001").Failure.Message, "did not return by its deadline")
		assert.Contains(t, r.log.String(), "a guard has failed")

		close(mended)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 6}, r.Count(t))
		assert.Empty(t, r.problems())
	})
}

// waitingGuard allows all once release is called. It tells of each key that it is asked about.
func waitingGuard() (_ guard.Func, asked <-chan string, release func()) {
	keys, released := make(chan string, 100), make(chan struct{})
	return func(ctx context.Context, m guard.Message) error {
		keys <- m.Key
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}, keys, sync.OnceFunc(func() { close(released) })
}

func TestGuard_ThatIsSlowHoldsNoLockAndAddsNoDoubt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		slow, asked, release := waitingGuard()
		r.add(message("canceled"), message("replaced"), message("sent"), inGroup("later", message("paused"))[0])
		box := r.guarded(slow, outbox.WithLease(time.Second))
		box.Start(t)
		for range 4 {
			<-asked
		}
		time.Sleep(1500 * time.Millisecond) // longer than a lease
		assert.Zero(t, r.emailLane().InDoubt)
		_, err := box.Cancel(t.Context(), "canceled")
		require.NoError(t, err)
		_, err = box.Replace(t.Context(), mailTo("replaced", "bo@harbor.dev"))
		require.NoError(t, err)
		require.NoError(t, box.Pause(t.Context(), "later"))
		assert.Equal(t, "replaced", <-asked, "its new content")

		release()
		r.awaitAccepted(2)
		dbtest.Until(t, "the last is set aside", func() bool { return r.emailLane().Paused == 1 })
		assert.ElementsMatch(t, []string{"replaced", "sent"}, r.references())
	})
}

func TestGuard_LeavesAnEntryUntriedIfItsWorkerStopsOrDies(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		slow, asked, _ := waitingGuard()
		once := message("once")
		once.AtMostOnce = true
		r.add(once)
		stop := r.guarded(slow).Start(t)
		<-asked
		stop()
		entry := r.Entry(t, "once")
		assert.Nil(t, entry.Failure)
		assert.False(t, entry.DueAt.After(time.Now()))

		stop = r.guarded(slow).Start(t)
		<-asked
		r.db.Exec(`UPDATE @bird_outbox_requests SET lease = 'of a dead worker'`)
		stop()
		require.NoError(t, drainWithin(t, r.Box, time.Minute))
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
		assert.Equal(t, 1, r.Entry(t, "once").Attempts)
	})
}

func TestGuard_OnlyStopsTheResendOfWhatIsInDoubt(t *testing.T) {
	refusal, failure := guard.Refuse("ask ida@harbor.dev"), errors.New("ask ida@harbor.dev")
	for name, c := range map[string]struct {
		fault  birdtest.Fault
		answer func() error
		// The guard answers so for five minutes.
		soon, later outbox.Counts
	}{
		"it went":   {birdtest.DropAfter(), func() error { return refusal }, outbox.Counts{Accepted: 3}, outbox.Counts{Accepted: 3}},
		"refused":   {birdtest.DropBefore(), func() error { return refusal }, outbox.Counts{Unresolved: 3}, outbox.Counts{Unresolved: 3}},
		"failed":    {birdtest.DropBefore(), func() error { return failure }, outbox.Counts{Pending: 3}, outbox.Counts{Accepted: 3}},
		"postponed": {birdtest.DropBefore(), func() error { return guard.Postpone(time.Now().Add(time.Hour)) }, outbox.Counts{Pending: 3}, outbox.Counts{Accepted: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.add(newsletter(3, outbox.PriorityBulk)...)
				r.srv.Inject(c.fault)
				end := time.Now().Add(5 * time.Minute)
				r.guarded(func(_ context.Context, m guard.Message) error {
					if m.Key == "news/001" && len(r.posts()) > 0 && time.Now().Before(end) {
						return c.answer()
					}
					return nil
				}).Start(t)
				time.Sleep(time.Minute)
				assert.Equal(t, c.soon, r.Count(t))
				assert.Len(t, r.posts(), 1)
				if f := r.Entry(t, "news/000").Failure; f != nil {
					assert.Contains(t, f.Message, "guard")
					assert.NotContains(t, f.Message, "ida@")
				}
				time.Sleep(7 * time.Minute)
				assert.Equal(t, c.later, r.Count(t))
				assert.Len(t, r.srv.Emails(), c.later.Accepted)
			})
		})
	}
}

func TestGuard_PostponingACallInDoubtPastItsKeyLeavesItUnresolved(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Params: r.call("call")})
		r.srv.Inject(birdtest.DropBefore())
		box := r.guarded(func(context.Context, guard.Message) error {
			if len(r.posts()) > 0 {
				return guard.Postpone(time.Now().Add(8 * time.Hour))
			}
			return nil
		})
		stop := box.Start(t)
		time.Sleep(5 * time.Minute)
		stop()
		assert.Equal(t, outbox.Counts{Pending: 1}, r.Count(t))
		r.pass(3 * time.Hour)
		assert.Equal(t, outbox.Counts{Unresolved: 1}, box.Settle(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestGuard_TakesApartAHalvedBatchThatItPostponesAMessageOf(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(newsletter(4, outbox.PriorityBulk)...)
		r.srv.Inject(birdtest.StatusBefore(http.StatusRequestEntityTooLarge))
		require.NoError(t, drainWithin(t, r.guarded(func(_ context.Context, m guard.Message) error {
			if len(r.posts()) == 0 {
				return nil
			}
			return map[string]error{"news/000": guard.Postpone(time.Now().Add(time.Hour)), "news/002": guard.Refuse("no")}[m.Key]
		}), time.Minute))
		assert.Equal(t, outbox.Counts{Accepted: 2, Rejected: 1, Pending: 1}, r.Count(t))
		assert.ElementsMatch(t, []string{"news/001", "news/003"}, r.references())
	})
}

func TestGuard_LetsAFallbackGoForWhatItWithholds(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(slices.Concat(chainOf(time.Hour, text("refused"), message("soon")), chainOf(time.Minute, text("postponed"), message("later")))...)
		r.guarded(byKey(map[string]error{"refused": guard.Refuse("no"), "postponed": guard.Postpone(time.Now().Add(time.Hour))})).Start(t)
		time.Sleep(30 * time.Second)
		assert.Equal(t, []string{"soon"}, r.references())
		time.Sleep(5 * time.Minute)
		assert.Equal(t, "skipped accepted", r.states("postponed"))
	})
}

func TestGuard_DoesNotWidenAProbe(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(on(http.MethodPost, birdtest.Unavailable()))
		r.add(newsletter(300, outbox.PriorityBulk)...)
		box := r.guarded(byKey(nil))
		box.Start(t)
		time.Sleep(time.Minute)
		before := len(r.posts())
		time.Sleep(5 * time.Minute)
		require.Greater(t, len(r.posts()), before)
		for _, probe := range r.posts()[before:] {
			assert.Equal(t, 1, strings.Count(string(probe.Body), `"subject"`))
		}
		r.srv.SetFaults(nil)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 300}, r.Count(t))
	})
}

func TestGuard_RejectsAPreparedBatchWhole(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		op, err := r.client.Email.PrepareSendBatch(bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{email("a"), email("b")}}, option.WithIdempotencyKey("both"))
		require.NoError(t, err)
		r.add(outbox.Message{Params: op})
		assert.Equal(t, outbox.Counts{Rejected: 1}, r.guarded(guard.OnlyTo(email("a").To...)).Settle(t))
		assert.Contains(t, r.Entry(t, "both").Failure.Message, "messages[1]: a guard has refused it")
		assert.Empty(t, r.posts())
	})
}
