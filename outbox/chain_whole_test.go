package outbox_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
)

// This file has what one message of a chain does to all the others.

const cy, boss = "+12025550180", "+12025550181"

func fallbackFor(key string, after time.Duration, m outbox.Message) outbox.Message {
	m.Fallback = outbox.Fallback{For: key, After: after}
	return m
}

func TestChain_EndsOnceAParallelStepHasReachedItsPerson(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetDigit(cy, "7")
		r.add(ask("ida", ida), fallbackFor("ida", 0, ask("bo", bo)), fallbackFor("ida", 0, ask("cy", cy)), fallbackFor("bo", 0, ask("boss", boss)))
		r.drain()
		assert.Equal(t, map[string]int{ida: 1, bo: 1, cy: 1}, r.rings())
		assert.WithinDuration(t, r.sentAt("bo"), r.sentAt("cy"), time.Second)
		assert.Equal(t, outbox.StateSkipped, r.Entry(t, "boss").State)
	}, birdtest.WithDeliveryTime(2*time.Second))
}

func TestChain_SkipsAnEarlierMessageThatWasHeldUp(t *testing.T) {
	for name, c := range map[string]struct {
		fate     bird.SMSStatus
		restarts bool
		want     string
	}{
		"delivered":                 {bird.SMSStatusDelivered, false, "skipped accepted"},
		"delivered during downtime": {bird.SMSStatusDelivered, true, "skipped accepted"},
		"not delivered":             {bird.SMSStatusSent, false, "accepted accepted"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetSMSFate(ida, c.fate)
				r.add(chat("spends the quota"))
				r.drain()
				r.add(chainOf(10*time.Second, chat("chat"), text("text"))...)
				stop := r.Start(t)
				r.awaitAccepted(2)
				if c.restarts {
					stop()
				}
				time.Sleep(2 * time.Minute)
				r.Settle(t)
				assert.Equal(t, c.want, r.states("chat"))
				assert.Len(t, r.srv.WhatsApp(), map[bool]int{true: 1, false: 2}[c.fate == bird.SMSStatusDelivered])
			}, birdtest.WithQuota("whatsapp_send", 1, time.Minute), birdtest.WithDeliveryTime(20*time.Second))
		})
	}
}

func TestChain_GoesOnAfterSomeoneWhoseAddressIsErased(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(chainOf(time.Minute, ask("ida", ida), ask("bo", bo), ask("cy", cy), ask("boss", boss))...)
		time.Sleep(time.Hour)
		erasedAt := time.Now()
		for _, number := range []string{ida, cy} {
			_, err := r.EraseAddress(t.Context(), number)
			require.NoError(t, err)
		}
		r.Start(t)
		time.Sleep(5 * time.Minute)
		assert.Equal(t, "canceled accepted canceled accepted", r.states("ida"))
		r.assertWentAt("bo", erasedAt.Add(time.Minute))

		r.add(chainOf(time.Minute, outbox.Message{Key: "later", Params: email("later"), NotBefore: time.Now().Add(time.Hour)}, text("text"))...)
		_, err := r.EraseAddress(t.Context(), "delivered+later@messagebird.dev")
		require.NoError(t, err)
		r.cancel("later", nil)
		assert.Equal(t, "canceled skipped", r.states("later"), "a cancel still stops it")
	})
}

// rejectAll has Bird refuse all that is due, and its fallbacks.
func (r *rig) rejectAll() {
	r.srv.SetFaults(on(http.MethodPost, birdtest.StatusBefore(422)))
	defer r.srv.SetFaults(nil)
	r.Settle(r.t)
}

func (r *rig) retryAllRejected() int {
	r.t.Helper()
	n, err := r.RetryAll(r.t.Context(), outbox.Selection{Since: time.UnixMilli(1), Rejected: true})
	require.NoError(r.t, err)
	return n
}

func TestRetryAll_HasTheFallbacksWaitAgain(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const chains = 40 // which take two transactions
		for i := range chains {
			r.add(chainOf(time.Hour, chat(fmt.Sprint("z/chat/", i)), text(fmt.Sprint("y/text/", i)), message(fmt.Sprint("x/mail/", i)))...)
		}
		r.rejectAll()
		r.Start(t)
		assert.Equal(t, 3*chains, r.retryAllRejected())
		assert.Equal(t, outbox.Counts{Accepted: chains, Skipped: 2 * chains}, r.Settled(t))
		assert.Empty(t, r.srv.SMS())
	})
}

func TestRetryAll_SkipsAMessageWhoseFallbackHasArrivedAndRetryDoesNot(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(spoilPath("POST /v1/whatsapp", birdtest.StatusBefore(422)))
		r.add(append(chainOf(time.Hour, chat("a"), text("a/text")), chainOf(time.Hour, chat("b"), text("b/text"))...)...)
		r.Settle(t)
		r.srv.SetFaults(nil)
		r.pass(time.Minute)
		r.retry("a")
		assert.Equal(t, 1, r.retryAllRejected())
		r.Settle(t)
		assert.Equal(t, "accepted accepted", r.states("a"))
		assert.Equal(t, "skipped accepted", r.states("b"))
	})
}

func TestCancel_OfARejectedEntryIsKeptUntilItsOwnRetry(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(append(notice(time.Hour), inGroup("news", message("in a group"))[0], message("wanted"))...)
		r.rejectAll()
		assert.True(t, r.cancel("chat", nil).CancelWanted)
		_, err := r.CancelGroup(t.Context(), "news")
		require.NoError(t, err)
		n, err := r.CountAll(t.Context(), outbox.Selection{Since: time.UnixMilli(1), Rejected: true})
		require.NoError(t, err)
		assert.Equal(t, []int{3, 3}, []int{n, r.retryAllRejected()})
		r.Settle(t)
		assert.Equal(t, "rejected skipped skipped", r.states("chat"))
		assert.Equal(t, []string{"wanted"}, r.references())
		assert.Empty(t, append(r.srv.WhatsApp(), r.srv.SMS()...))

		r.retry("chat")
		r.Settle(t)
		assert.Len(t, r.srv.WhatsApp(), 1)
	})
}

func TestChain_TakesReadsThatGrowWithItsSteps(t *testing.T) {
	testkit.Long(t)
	for fate, most := range map[bird.SMSStatus]int{bird.SMSStatusFailed: 250, bird.SMSStatusSent: 500} {
		t.Run(string(fate), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetSMSFate(ida, fate)
				var steps []outbox.Message
				for i := range 100 {
					steps = append(steps, text(fmt.Sprint("text/", i)))
				}
				r.add(chainOf(2*time.Second, steps...)...)
				r.Start(t)
				time.Sleep(5 * time.Minute)
				require.Len(t, r.srv.SMS(), 100)
				t.Log(len(r.srv.Requests())-100, "reads")
				assert.Less(t, len(r.srv.Requests())-100, most)
			})
		})
	}
}

func TestChain_ThatIsLongStillNoticesALateDelivery(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.SetSMSFate(ida, bird.SMSStatusSent)
		steps := []outbox.Message{chat("chat")}
		for i := range 40 {
			steps = append(steps, text(fmt.Sprint("text/", i)))
		}
		r.add(chainOf(10*time.Second, steps...)...)
		r.Start(t)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, "chat", r.chain("chat").Reached)
		assert.Less(t, len(r.srv.SMS()), 12+5)
	}, birdtest.WithDeliveryTime(2*time.Minute))
}
