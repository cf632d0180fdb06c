package outbox_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func TestFallback_IsSkippedOnceAnEarlierMessageIsDelivered(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(append(notice(time.Hour), message("plain"))...)
		assert.False(t, r.chain("mail").Done)
		assert.Equal(t, outbox.Counts{Accepted: 2, Skipped: 2}, r.Settle(t))

		chain := r.chain("mail")
		assert.Equal(t, "accepted skipped skipped", r.states("text"))
		assert.Equal(t, "chat", chain.Reached)
		assert.WithinRange(t, chain.ReachedAt, r.sentAt("chat"), time.Now())
		assert.True(t, chain.Done)
		assert.Equal(t, outbox.Fallback{For: "text", After: time.Hour}, chain.Steps[2].Entry.Fallback)
		assert.Equal(t, outbox.DeliveryCanceled, chain.Steps[2].Delivery.Status)
		assert.Len(t, r.posts(), 2)
		for _, request := range r.srv.Requests() {
			assert.NotContains(t, request.Path, "/recipients", "nothing waits on that email")
		}
		r.cancel("text", nil)
		assert.Empty(t, r.log.String())
	})
}

func TestFallback_GoesAtOnceAfterAFailure(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetWhatsAppFate(ida, "failed")
		expired := message("expired")
		expired.ExpiresAt = time.Now().Add(-time.Minute)
		r.add(chainOf(time.Hour, expired, message("not an address"), chat("chat"), text("text"), message("mail"))...)
		r.Settle(t)
		assert.Equal(t, "expired rejected accepted accepted skipped", r.states("chat"))
		assert.Equal(t, "text", r.chain("chat").Reached)
	})
}

func TestFallback_CountsItsTimeFromTheAcceptanceAlsoAfterDowntime(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		r.add(notice(2 * time.Minute)...)
		time.Sleep(time.Hour) // with no worker
		stop := r.Start(t)
		time.Sleep(time.Minute)
		assert.Equal(t, r.Entry(t, "chat").ChangedAt.Add(2*time.Minute), r.Entry(t, "text").DueAt)
		assert.Equal(t, outbox.LaneStats{Lane: "POST /v1/email/messages", Backlog: 1, Waiting: 1, WorkerSeenAt: r.emailLane().WorkerSeenAt}, r.emailLane())
		stop()

		time.Sleep(time.Hour)
		restart := time.Now()
		r.Start(t)
		time.Sleep(5 * time.Minute)
		r.assertWentAt("text", restart)
		r.assertWentAt("mail", r.sentAt("text").Add(2*time.Minute))
	})
}

func TestFallback_ReadsWhatWasDeliveredDuringDowntime(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(notice(2 * time.Minute)...)
		stop := r.Start(t)
		r.awaitAccepted(1)
		stop()
		r.pass(time.Hour)
		assert.Equal(t, outbox.Counts{Accepted: 1, Skipped: 2}, r.Settle(t))
		assert.Len(t, r.posts(), 1)
	}, birdtest.WithDeliveryTime(10*time.Minute))
}

func TestFallback_ThatWasHeldUpIsCheckedAgain(t *testing.T) {
	for name, restarts := range map[string]bool{"in one run": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetFaults(spoilPath("POST /v1/sms", birdtest.Unavailable()))
				r.add(chainOf(10*time.Second, chat("chat"), text("text"))...)
				stop := r.Start(t)
				time.Sleep(20 * time.Second)
				require.NotZero(t, r.Entry(t, "text").Attempts)
				if restarts {
					stop()
				}
				time.Sleep(15 * time.Second)
				r.srv.SetFaults(nil)
				assert.Equal(t, outbox.Counts{Accepted: 1, Skipped: 1}, r.Settle(t))
				assert.Empty(t, r.srv.SMS())
			}, birdtest.WithDeliveryTime(30*time.Second))
		})
	}
}

func TestFallback_IsNotResentOnceAnEarlierMessageIsKnownToHaveArrived(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetWhatsAppFate(ida, "failed")
		r.srv.SetFaults(spoilPath("POST /v1/sms", birdtest.StatusBefore(502)))
		r.add(notice(time.Hour)...)
		stop := r.usual(r.client, outbox.WithListLag(time.Minute)).Start(t)
		dbtest.Until(t, "the SMS has failed", func() bool { return r.Entry(t, "text").Failure != nil })
		stop()
		r.srv.SetFaults(nil)
		r.record(&webhook.Event{Type: "whatsapp.read", Timestamp: time.Now(), WhatsApp: &webhook.WhatsAppData{WhatsAppID: r.srv.WhatsApp()[0].ID}})
		r.pass(2 * time.Minute)
		r.Settle(t)
		assert.Equal(t, "accepted unresolved skipped", r.states("chat"))
		assert.Len(t, r.posts(), 2)
	})
}

func TestFallback_GoesWhileTheEarlierMessageIsHeldByAnOutage(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		r.srv.SetFaults(spoilPath("POST /v1/whatsapp", birdtest.Unavailable()))
		for i := range 8 { // which close the lane, so that the next is never tried
			r.add(chat(fmt.Sprint("other/", i)))
		}
		r.Start(t)
		time.Sleep(time.Minute)
		added := time.Now()
		r.add(notice(2 * time.Minute)...)
		time.Sleep(5 * time.Minute)
		r.assertWentAt("text", added.Add(2*time.Minute))
		r.assertWentAt("mail", r.sentAt("text").Add(2*time.Minute))
	})
}

func TestFallback_WaitsAMinuteForABirdThatCannotBeRead(t *testing.T) {
	testkit.Long(t)
	for name, fault := range map[string]birdtest.Fault{
		"down": birdtest.StatusBefore(503), "silent": birdtest.StallBefore(), "forbidden": birdtest.StatusBefore(403),
		"missing": birdtest.StatusBefore(404), "out of quota for an hour": birdtest.RateLimited(time.Hour), "always out of quota": birdtest.RateLimited(5 * time.Second),
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetFaults(on(http.MethodGet, fault))
				for i := range 60 {
					r.add(chainOf(time.Minute, chat(fmt.Sprint("chat/", i)), text(fmt.Sprint("text/", i)))...)
				}
				r.Start(t)
				time.Sleep(119 * time.Second)
				assert.Empty(t, r.srv.SMS())
				time.Sleep(20 * time.Second)
				assert.Len(t, r.srv.SMS(), 60)
			})
		})
	}
}

func TestFallback_ReadsWithinTheQuotaAndWaitsForIt(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		for i := range 100 {
			r.add(chainOf(20*time.Second, chat(fmt.Sprint("chat/", i)), text(fmt.Sprint("text/", i)))...)
		}
		r.Start(t)
		time.Sleep(8 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 100, Skipped: 100}, r.Count(t))
		for _, request := range r.srv.Requests() {
			require.NotEqual(t, http.StatusTooManyRequests, request.Status)
		}
	}, birdtest.WithQuota("read", 30, time.Minute), birdtest.WithDeliveryTime(15*time.Second))
}

func TestFallback_ForABatchThatTakesMoreReadsThanTheQuotaHasStillGoes(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		op, err := r.client.SMS.PrepareSendBatch(bird.SMSSendBatchParams{Messages: slices.Repeat([]bird.SMSSendParams{sms()}, 20)}, option.WithIdempotencyKey("batch"))
		require.NoError(t, err)
		r.add(chainOf(time.Minute, outbox.Message{Key: "batch", Params: op}, message("mail"))...)
		r.Start(t)
		time.Sleep(59 * time.Second)
		assert.Len(t, r.srv.Requests(), 1, "it is not read early")
		time.Sleep(3 * time.Minute)
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithQuota("read", 10, time.Minute))
}

func TestFallback_KeepsItsOwnTerms(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		start, ctx := time.Now(), t.Context()
		fallback := func(key string, change func(*outbox.Message)) outbox.Message {
			m := message(key)
			m.Fallback = outbox.Fallback{For: "chat", After: time.Minute}
			change(&m)
			return m
		}
		require.NoError(t, r.Pause(ctx, "held"))
		r.add(chat("chat"),
			fallback("expires", func(m *outbox.Message) { m.ExpiresAt = start.Add(10 * time.Second) }),
			fallback("later", func(m *outbox.Message) { m.NotBefore = start.Add(2 * time.Minute) }),
			fallback("paused", func(m *outbox.Message) { m.Group = "held" }),
			fallback("bulk", func(m *outbox.Message) { m.Priority = outbox.PriorityBulk }),
			fallback("canceled", func(*outbox.Message) {}), fallback("replaced", func(*outbox.Message) {}), fallback("not an address", func(*outbox.Message) {}))
		for _, key := range []string{"expires", "canceled", "not an address"} {
			r.add(outbox.Message{Key: "after " + key, Params: sms(), Fallback: outbox.Fallback{For: key, After: time.Hour}})
		}
		r.cancel("canceled", nil)
		assert.Equal(t, outbox.StateSkipped, r.Entry(t, "after canceled").State, "with no worker")
		_, err := r.Replace(ctx, message("replaced"))
		require.NoError(t, err)

		r.Start(t)
		time.Sleep(59 * time.Second)
		assert.Len(t, r.posts(), 1, "a step that never went lets no later one overtake it")
		time.Sleep(4 * time.Minute)
		resumed := time.Now()
		require.NoError(t, r.Resume(ctx, "held"))
		assert.Equal(t, outbox.Counts{Accepted: 7, Rejected: 1, Expired: 1, Canceled: 1, Skipped: 1}, r.Settled(t))
		r.assertWentAt("after expires", start.Add(time.Minute))
		r.assertWentAt("later", start.Add(2*time.Minute))
		r.assertWentAt("paused", resumed)
		assert.NotEqual(t, "bulk", r.Entry(t, "bulk").WireKey)
	}, birdtest.WithDeliveryTime(time.Hour))
}

func TestFallback_WaitsForAnEarlierMessageThatIsPausedOrNotDue(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		paused, later := chat("paused"), chat("later")
		paused.Group, later.NotBefore = "held", time.Now().Add(10*time.Minute)
		require.NoError(t, r.Pause(t.Context(), "held"))
		r.add(append(chainOf(time.Minute, paused, text("a")), chainOf(0, later, text("b"))...)...)
		r.Start(t)
		time.Sleep(20 * time.Minute)
		require.NoError(t, r.Resume(t.Context(), "held"))
		r.Settled(t)
		r.assertWentAt("a", r.sentAt("paused").Add(time.Minute))
		r.assertWentAt("b", r.sentAt("later"))
	})
}

func TestFallback_ForAnEntryThatIsAlreadyThere(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("arrived"), outbox.Message{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ida@harbor.dev"}}})
		r.Start(t)
		r.Settled(t)
		tx := r.Begin(t)
		_, err := tx.Add(chainOf(time.Hour, message("arrived"), text("needless"))[1], chainOf(time.Second, text("code"), text("unreadable"))[1])
		require.NoError(t, cmp.Or(err, tx.Commit()))
		assert.Equal(t, outbox.Counts{Accepted: 3, Skipped: 1}, r.Settled(t))
		assert.Equal(t, "unreadable", r.srv.SMS()[0].Key)
	})
}

func TestFallback_StillGoesIfTheEarlierMessageIsErased(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(chainOf(time.Minute, ask("call", ida), text("text"))...)
		r.Start(t)
		time.Sleep(10 * time.Second)
		_, err := r.Erase(t.Context(), "call")
		require.NoError(t, err)
		r.Settled(t)
		r.assertWentAt("text", r.sentAt("call").Add(time.Minute))
	}, birdtest.WithDeliveryTime(time.Hour))
}

func TestFallback_IsRefusedByItsCause(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		with := func(key string, f outbox.Fallback) outbox.Message {
			m := text(key)
			m.Fallback = f
			return m
		}
		var long []outbox.Message
		for i := range 101 {
			long = append(long, text(fmt.Sprint(i)))
		}
		for cause, messages := range map[string][]outbox.Message{
			`message 0 is a fallback for "a": no such entry`:      {with("a", outbox.Fallback{For: "a"})},
			`message 0 is a fallback for "b": no such entry`:      {with("z", outbox.Fallback{For: "b"}), text("b")},
			`message 1 is a fallback for "b\x00 ": no such entry`: {text("b"), with("c", outbox.Fallback{For: "b\x00 "})},
			"no For":               {with("a", outbox.Fallback{After: time.Second})},
			"After is -1s":         {text("b"), with("a", outbox.Fallback{For: "b", After: -time.Second})},
			"at most 100 messages": chainOf(time.Hour, long...),
		} {
			_, err := r.Add(t.Context(), messages...)
			assert.ErrorContains(t, err, cause)
		}
		assert.Zero(t, r.Count(t))

		r.add(long[:100]...)
		r.add(long[:100]...)
		assert.Len(t, r.chain("57").Steps, 100)
		_, err := r.Replace(t.Context(), with("0", outbox.Fallback{For: "99"}))
		assert.ErrorContains(t, err, "cannot become the fallback")
	})
}

func TestFallback_KeepsItsChainPastTheRetention(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		r.add(chainOf(20*time.Minute, chat("chat"), text("text"))...)
		r.usual(r.client, outbox.WithRetention(time.Minute)).Start(t)
		time.Sleep(19 * time.Minute)
		assert.Equal(t, "accepted pending", r.states("text"))
		time.Sleep(10 * time.Minute)
		assert.Zero(t, r.Count(t))
		assert.Len(t, r.srv.SMS(), 1)
	})
}

func TestFallback_AfterARestoreGoesNeitherTwiceNorEarly(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		r.add(chainOf(10*time.Minute, chat("chat"), text("text"), ask("call", ida))...)
		takenAt, restore := time.Now(), r.backUp()
		stop := r.Start(t)
		time.Sleep(11 * time.Minute)
		stop()
		restore()
		require.NoError(t, r.Restored(t.Context(), takenAt))
		r.Start(t)
		time.Sleep(9 * time.Minute)
		assert.Equal(t, "accepted accepted pending", r.states("chat"))
		time.Sleep(2 * time.Minute)
		assert.Equal(t, "accepted accepted accepted", r.states("chat"))
		assert.Len(t, r.posts(), 3)
	})
}

func TestFallback_ThatWasStoredInDoubtStillWaitsForItsTime(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		op, err := r.client.SMS.PrepareSend(sms(), option.WithIdempotencyKey("text"), option.WithInDoubtSince(time.Now()))
		require.NoError(t, err)
		r.add(chainOf(time.Minute, chat("chat"), outbox.Message{Params: op})...)
		r.Settle(t)
		r.assertWentAt("text", r.sentAt("chat").Add(time.Minute))
	})
}
