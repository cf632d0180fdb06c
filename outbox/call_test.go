package outbox_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func ask(key, to string) outbox.Message {
	return outbox.Message{Key: key, Params: bird.VoiceCallsCreateParams{
		From: "+12025550143", To: to, Sequence: bird.Ask("Press 7 to take it, or 2 to pass it on.", "en", "7", "2"),
	}}
}

// rings counts the calls that were not turned away, by number.
func (r *rig) rings() map[string]int {
	n := map[string]int{}
	for _, call := range r.srv.Calls() {
		if call.RejectionReason == "" {
			n[call.To]++
		}
	}
	return n
}

func (r *rig) awaitStatus(key string, want outbox.DeliveryStatus) {
	r.t.Helper()
	dbtest.Until(r.t, key+" is "+string(want), func() bool { return r.delivery(key).Status == want })
}

// turnAway has Bird accept some calls and turn them away, before any worker has read that. It
// needs a server that allows one call at once.
func (r *rig) turnAway(calls ...outbox.Message) {
	r.t.Helper()
	_, err := r.client.Voice.Calls.Create(r.t.Context(), ask("", "+12025550100").Params.(bird.VoiceCallsCreateParams))
	require.NoError(r.t, err)
	r.add(calls...)
	r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(503)))
	defer r.srv.SetFaults(nil)
	r.Settle(r.t)
}

var oneLongCall = []birdtest.Option{birdtest.WithCallLimits(0, 1), birdtest.WithDeliveryTime(time.Minute)}

func TestCall_ReachesItsPersonOnlyByItsFirstDigit(t *testing.T) {
	const away, silent, last = "+12025550180", "+12025550181", "+12025550182"
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetDigit(ida, "2")
		r.srv.SetDigit(bo, "7")
		r.add(chainOf(time.Hour, ask("away", away), ask("silent", silent), ask("ida", ida), ask("bo", bo), ask("last", last))...)
		r.Settle(t)

		chain := r.chain("away")
		var got []string
		for _, step := range chain.Steps {
			got = append(got, fmt.Sprint(step.Delivery.Status, " ", step.Delivery.Digit, " ", step.Reached))
		}
		assert.Equal(t, []string{"failed  false", "delivered  false", "delivered 2 false", "delivered 7 true", "canceled  false"}, got)
		assert.Equal(t, "bo", chain.Reached)
		assert.Equal(t, map[string]int{away: 1, silent: 1, ida: 1, bo: 1}, r.rings())
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL"))
	}, birdtest.WithCallResult(away, bird.LegStatusNoAnswer))
}

func TestCall_ThatIsStillGoingOnHoldsItsFallback(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(chainOf(10*time.Second, ask("call", ida), text("text"))...)
		r.Start(t)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, outbox.DeliveryPending, r.delivery("call").Status, "it is answered, and what is pressed is not known")
		time.Sleep(2 * time.Minute)
		r.assertWentAt("text", r.sentAt("call").Add(4*time.Minute))
	}, birdtest.WithDeliveryTime(4*time.Minute))
}

func TestCall_WhoseTraceIsUnclearIsNeitherYesNorNo(t *testing.T) {
	for _, trace := range []string{`{"spans":[],"truncated":true}`, `{"events":[]}`, `{"spans":[]}`} {
		t.Run(trace, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.Handle("GET /v1/voice/legs/{id}/trace", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, trace) }))
				r.add(chainOf(time.Minute, ask("call", ida), text("text"))...)
				r.Settle(t)
				assert.Equal(t, outbox.DeliveryUnknown, r.delivery("call").Status)
				r.assertWentAt("text", r.sentAt("call").Add(time.Minute))
			})
		})
	}
}

func TestCall_WhoseLegNeverShowsIsGivenUp(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(ask("call", ida))
		r.Start(t)
		time.Sleep(12 * time.Minute)
		assert.Equal(t, outbox.DeliveryUnknown, r.delivery("call").Status)
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL"))
		assert.Zero(t, r.db.Count("@bird_outbox_tasks WHERE kind IN ('decision', 'read')"))
		assert.Len(t, r.posts(), 1)
	}, birdtest.WithListLag(time.Hour))
}

func TestCalls_OverBirdsLimitsEachRingOnce(t *testing.T) {
	testkit.Long(t)
	for _, length := range []time.Duration{100 * time.Millisecond, 20 * time.Second} {
		t.Run(fmt.Sprint("of ", length), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				const calls = 200
				var (
					mu          sync.Mutex
					acceptances = map[string]bool{}
					fates       = map[outbox.DeliveryStatus]int{}
				)
				opts := []outbox.Option{outbox.WithCallback(func(_ context.Context, e *outbox.Entry) error {
					mu.Lock()
					defer mu.Unlock()
					acceptances[e.LegID] = true
					return nil
				}), outbox.WithDeliveryCallback(func(_ context.Context, d *outbox.Delivery) error {
					mu.Lock()
					defer mu.Unlock()
					fates[d.Status]++
					return nil
				})}
				want, messages := map[string]int{}, make([]outbox.Message, calls)
				for i := range messages {
					to := fmt.Sprint("+1202556", 1000+i)
					messages[i], want[to] = ask(to, to), 1
					messages[i].AtMostOnce, messages[i].Group = i%2 == 0, "calls"
				}
				start := time.Now()
				r.add(messages...)
				r.usual(r.client, opts...).Start(t)
				r.usual(r.srv.Client(), opts...).Start(t)
				for len(r.rings()) < calls && time.Since(start) < time.Hour {
					time.Sleep(5 * time.Second)
				}
				fastest := calls * max(time.Second/2, length/5)
				t.Logf("%d requests in %v, where the limits allow %v", len(r.posts()), time.Since(start), fastest)
				assert.Less(t, time.Since(start), 2*fastest)
				time.Sleep(time.Minute)

				assert.Equal(t, want, r.rings())
				assert.Less(t, len(r.posts()), 3*calls)
				assert.Equal(t, outbox.Counts{Accepted: calls}, r.Count(t))
				mu.Lock()
				defer mu.Unlock()
				assert.Len(t, acceptances, len(r.srv.Calls()))
				assert.Equal(t, map[outbox.DeliveryStatus]int{outbox.DeliveryDelivered: calls}, fates)
			}, birdtest.WithCallLimits(2, 5), birdtest.WithDeliveryTime(length))
		})
	}
}

func TestCall_ThatWasTurnedAwayGoesAgainUnlessItIsNoLongerWanted(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		expires, grouped := ask("expires", bo), ask("grouped", bo)
		expires.ExpiresAt, grouped.Group = time.Now().Add(5*time.Minute), "g"
		r.turnAway(ask("wanted", ida), ask("canceled", bo), ask("erased", bo), expires, grouped)
		first := r.Entry(t, "wanted")
		r.record(&webhook.Event{Type: webhook.VoiceCallEnded, Timestamp: time.Now(), Voice: &webhook.VoiceData{LegID: first.LegID, To: ida, Status: bird.LegStatusRejected}})
		assert.Equal(t, outbox.DeliveryPending, r.delivery("wanted").Status, "the event does not say why")
		r.cancel("canceled", outbox.ErrWrongState)
		_, err := r.Erase(t.Context(), "erased")
		require.NoError(t, err)
		_, err = r.CancelGroup(t.Context(), "g")
		require.NoError(t, err)

		r.pass(10 * time.Minute)
		r.Start(t)
		dbtest.Until(t, "it has gone again", func() bool {
			return r.rings()[ida] > 0 && r.Count(t) == outbox.Counts{Accepted: 2, Canceled: 2, Expired: 1}
		})
		again := r.Entry(t, "wanted")
		assert.Equal(t, map[string]int{"+12025550100": 1, ida: 1}, r.rings())
		assert.Equal(t, []string{r.srv.Calls()[6].ID}, again.IDs)
		assert.NotEqual(t, first.WireKey, again.WireKey)
		assert.False(t, again.PossibleDuplicate)

		_, err = r.Erase(t.Context(), "wanted")
		require.NoError(t, err)
		assert.Zero(t, r.db.Count("@bird_outbox_deliveries WHERE address = '"+ida+"'"))
	}, oneLongCall...)
}

func TestCall_ThatWasTurnedAwayIsNotLostWhileItsLegCannotBeRead(t *testing.T) {
	testkit.Long(t)
	for name, row := range map[string]struct {
		status     int
		runs, rest time.Duration
	}{
		"forbidden for an hour":           {403, 30 * time.Minute, 0},
		"forbidden around a long break":   {403, 5 * time.Second, 48 * time.Hour},
		"missing around a break":          {404, 5 * time.Second, time.Hour},
		"an outage around a longer break": {503, time.Minute, 48 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.turnAway(ask("call", ida))
				r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(row.status)))
				for range 2 {
					stop := r.Start(t)
					time.Sleep(row.runs)
					stop()
					time.Sleep(row.rest)
				}
				r.srv.SetFaults(nil)
				r.Start(t)
				time.Sleep(6 * time.Minute)
				assert.Equal(t, 1, r.rings()[ida])
			}, oneLongCall...)
		})
	}
}

func TestCall_ThatIsRejectedForAnotherReasonHasFailed(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(ask("call", ida))
		r.Start(t)
		r.awaitStatus("call", outbox.DeliveryFailed)
		assert.Len(t, r.posts(), 1)
	}, birdtest.WithCallResult(ida, bird.LegStatusRejected))
}

func TestCall_ThatWasTurnedAwayDoesNotRingAgainAfterARestore(t *testing.T) {
	for name, told := range map[string]bool{"told, after 4 hours": true, "not told": false} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.turnAway(ask("call", ida))
				takenAt, restore := time.Now(), r.backUp()
				time.Sleep(time.Minute)
				stop := r.Start(t)
				r.awaitStatus("call", outbox.DeliveryDelivered)
				stop()
				restore()
				want := outbox.StateAccepted
				if told {
					time.Sleep(4 * time.Hour)
					require.NoError(t, r.Restored(t.Context(), takenAt))
					want = outbox.StateUnresolved
				}
				r.Start(t)
				time.Sleep(time.Minute)
				assert.Equal(t, want, r.Entry(t, "call").State)
				assert.Equal(t, 1, r.rings()[ida])
			}, oneLongCall...)
		})
	}
}

func TestRefresh_ReadsACallsDigit(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetDigit(ida, "2")
		r.add(ask("call", ida))
		r.Settle(t)
		r.srv.Advance(time.Hour)
		d, err := r.Refresh(t.Context(), "call")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryDelivered, d.Status)
		assert.Equal(t, "2", d.Digit)
	}, birdtest.WithDeliveryTime(time.Minute))
}
