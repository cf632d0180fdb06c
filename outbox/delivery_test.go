package outbox_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func emailEvent(kind webhook.EventType, about birdtest.Email, recipientID string, at time.Time) *webhook.Event {
	return &webhook.Event{Type: kind, Timestamp: at, Email: &webhook.EmailData{
		EmailID: about.ID, WorkspaceID: about.WorkspaceID, Reference: about.Reference,
		RecipientID: recipientID, Recipient: recipientID + "@harbor.dev", BounceDescription: string(kind),
	}}
}

func (r *rig) record(events ...*webhook.Event) {
	r.t.Helper()
	for _, event := range events {
		require.NoError(r.t, r.Record(r.t.Context(), event))
	}
}

func (r *rig) delivery(key string) *outbox.Delivery {
	r.t.Helper()
	d, err := r.Delivery(r.t.Context(), key)
	require.NoError(r.t, err)
	return d
}

func TestRecord_GivesOneStatusInAnyOrder(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		random, start := rand.New(rand.NewPCG(1, 1)), time.Now().Truncate(time.Second).UTC()
		at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
		pair := email("a")
		pair.Cc = []string{"bo@harbor.dev"}
		for i := range 8 {
			r.add(outbox.Message{Key: fmt.Sprint("email/", i), Params: pair, Group: "g"}, outbox.Message{Key: fmt.Sprint("sms/", i), Params: sms(), Group: "g"})
		}
		r.Settle(t)
		r.record(emailEvent("email.delivered", r.srv.Emails()[0], "er_1", at(2)))
		assert.Equal(t, outbox.DeliveryPending, r.delivery(r.srv.Emails()[0].Reference).Status, "one recipient is not heard of")

		for i, mail := range r.srv.Emails() {
			text := r.srv.SMS()[i]
			smsEvent := func(kind webhook.EventType, at time.Time) *webhook.Event {
				return &webhook.Event{Type: kind, Timestamp: at, SMS: &webhook.SMSData{SMSID: text.ID}}
			}
			events := []*webhook.Event{
				emailEvent("email.accepted", mail, "er_1", at(0)), emailEvent("email.delivered", mail, "er_1", at(2)), emailEvent("email.opened", mail, "er_1", at(9)),
				emailEvent("email.deferred", mail, "er_2", at(1)), emailEvent("email.delivered", mail, "er_2", at(4)), emailEvent("email.out_of_band_bounce", mail, "er_2", at(3)),
				smsEvent("sms.sent", at(0)), smsEvent("sms.undelivered", at(1)), smsEvent("sms.delivered", at(2)), {Type: "novel"}, {Test: true},
			}
			events = append(events, events[random.IntN(9):]...)
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			r.record(events...)

			d := r.delivery(mail.Reference)
			assert.Equal(t, outbox.DeliveryPartial, d.Status)
			assert.Equal(t, outbox.Recipient{
				MessageID: mail.ID, Address: "er_2@harbor.dev", Status: "bounced", Reason: "email.out_of_band_bounce", At: at(3), Delivery: outbox.DeliveryFailed,
			}, d.Recipients[1])
		}
		counts, err := r.GroupDeliveryCounts(t.Context(), "g")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryCounts{Delivered: 8, Partial: 8}, counts)
	})
}

func TestRecord_TakesOnlyATimelyAcceptanceForProof(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.client.Email.Send(t.Context(), email("other"), option.WithIdempotencyKey("conflict"), option.WithKeyAsReference())
		require.NoError(t, err)
		r.add(message("conflict"))
		r.Settle(t)
		r.add(append(newsletter(2, outbox.PriorityBulk), message("single"))...)
		r.spoilOnce(birdtest.StatusAfter(500))
		sent := map[string]birdtest.Email{}
		for _, mail := range r.srv.Emails() {
			sent[mail.Reference] = mail
		}
		now, foreign := time.Now(), sent["single"]
		foreign.WorkspaceID = "ws_other"
		r.record(emailEvent("email.opened", sent["single"], "er_1", now), emailEvent("email.delivered", sent["single"], "er_1", now),
			emailEvent("email.accepted", sent["single"], "er_1", now.Add(-time.Hour)), emailEvent("email.accepted", sent["single"], "er_1", now.Add(4*time.Hour)),
			emailEvent("email.accepted", foreign, "er_1", now), emailEvent("email.accepted", sent["conflict"], "er_1", now))
		assert.Equal(t, outbox.Counts{Pending: 3, Unresolved: 1}, r.Count(t))

		r.record(emailEvent("email.accepted", sent["single"], "er_1", now), emailEvent("email.accepted", sent["news/000"], "er_1", now))
		assert.Equal(t, outbox.DeliveryDelivered, r.delivery("single").Status, "that event came before the id was known")
		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 2, Unresolved: 2}, r.usual(r.srv.Client()).Settle(t))
		r.record(emailEvent("email.accepted", sent["news/001"], "er_1", now))
		assert.Equal(t, outbox.Counts{Accepted: 3, Unresolved: 1}, r.Count(t))
		assert.Len(t, r.srv.Emails(), 4)

		twice := sent["single"]
		twice.ID = "em_second"
		r.record(emailEvent("email.accepted", twice, "er_9", now))
		assert.Equal(t, []string{sent["single"].ID, "em_second"}, r.Entry(t, "single").IDs)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(100*time.Hour))
}

func TestRefresh_ReadsEachChannelsStatus(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		mixed := email("a")
		mixed.Bcc = []string{"bounce@messagebird.dev"}
		r.srv.SetSMSFate("+12025550178", bird.SMSStatusUndelivered)
		r.add(outbox.Message{Key: "email", Params: mixed}, outbox.Message{Key: "sms", Params: sms()}, outbox.Message{Params: r.call("call")},
			outbox.Message{Key: "whatsapp", Params: bird.WhatsAppSendParams{To: "+12025550178", Template: "bird_hello"}},
			outbox.Message{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ida@harbor.dev"}}}, message("not an address"))
		r.Settle(t)
		r.srv.Advance(time.Minute)
		for key, want := range map[string]outbox.DeliveryStatus{"email": "partial", "sms": "failed", "call": "delivered", "whatsapp": "delivered", "not an address": "failed"} {
			d, err := r.Refresh(t.Context(), key)
			require.NoError(t, err)
			assert.Equal(t, want, d.Status, key)
		}
		_, err := r.Refresh(t.Context(), "code")
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	})
}

func TestDeliveries_GoWithTheirEntryOrAfterThreeHoursWithoutOne(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("a"))
		r.Settle(t)
		r.record(emailEvent("email.delivered", r.srv.Emails()[0], "er_1", time.Now()), emailEvent("email.delivered", birdtest.Email{ID: "em_other"}, "er_2", time.Now()))
		for left, after := range []time.Duration{4 * time.Hour, 31 * 24 * time.Hour} {
			r.pass(after)
			stop := r.Start(t)
			dbtest.Until(t, "one more is gone", func() bool { return r.db.Count("@bird_outbox_deliveries") == 1-left })
			stop()
		}
		assert.Zero(t, r.db.Count("@bird_outbox_links"))
	})
}

func TestDelivery_CountsPeopleAndDoesNotFailWhatWasCanceled(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		pair := email("a")
		pair.Cc = []string{"bo@harbor.dev"}
		r.add(outbox.Message{Key: "canceled", Params: email("a"), Group: "g"})
		r.cancel("canceled", nil)
		r.add(outbox.Message{Key: "pair", Params: pair, Group: "g"})
		r.Settle(t)
		r.add(outbox.Message{Key: "canceled at Bird", Params: pair, Group: "g"})
		r.Settle(t)
		now, sent := time.Now(), r.srv.Emails()
		r.record(emailEvent("email.accepted", sent[1], "er_1", now), emailEvent("email.canceled", sent[1], "", now))

		again := emailEvent("email.delivered", sent[0], "er_other", now)
		again.Email.Recipient = "ER_1@harbor.dev"
		r.record(emailEvent("email.delivered", sent[0], "er_1", now), again)
		assert.Equal(t, outbox.DeliveryPending, r.delivery("pair").Status, "the second person is not heard of")
		assert.Len(t, r.delivery("pair").Recipients, 1)
		_, err := r.Erase(t.Context(), "pair")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryPending, r.delivery("pair").Status)

		r.record(emailEvent("email.delivered", sent[0], "er_2", now))
		counts, err := r.GroupDeliveryCounts(t.Context(), "g")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryCounts{Delivered: 1, Canceled: 2}, counts)
	})
}

func TestDelivery_OfACallWhoseEndIsUnknownIsNeitherFailedNorDelivered(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Params: r.call("read"), Group: "g"}, outbox.Message{Params: r.call("told"), Group: "g"}, outbox.Message{Params: r.call("picked up"), Group: "g"})
		r.Settle(t)
		r.srv.Advance(time.Minute)
		_, err := r.Refresh(t.Context(), "read")
		require.NoError(t, err)
		event := func(kind webhook.EventType, key string, at time.Duration) *webhook.Event {
			return &webhook.Event{Type: kind, Timestamp: time.Now().Add(at), Voice: &webhook.VoiceData{LegID: r.Entry(t, key).LegID, Status: bird.LegStatusUnknown}}
		}
		r.record(event(webhook.VoiceCallEnded, "told", 0), event(webhook.VoiceCallInitiated, "told", time.Second),
			event(webhook.VoiceCallAnswered, "picked up", 0), event(webhook.VoiceCallEnded, "picked up", time.Second))

		assert.Equal(t, outbox.DeliveryUnknown, r.delivery("read").Status)
		counts, err := r.GroupDeliveryCounts(t.Context(), "g")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryCounts{Unknown: 2, Delivered: 1}, counts)
	}, birdtest.WithCallResult("+12025550178", bird.LegStatusUnknown))
}

func TestGroupDeliveries_HasTheAddressAndTheReasonOfWhatNeverLeft(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		expired := mailTo("expired", "bo@harbor.dev")
		expired.ExpiresAt = time.Now().Add(-time.Minute)
		r.add(inGroup("news", mailTo("invalid", "i\u200bda@harbor.dev"), mailTo("refused", "nobody"), expired)...)
		r.drain()
		var report []string
		for d, err := range r.GroupDeliveries(t.Context(), "news", outbox.DeliveryFailed) {
			require.NoError(t, err)
			require.Len(t, d.Recipients, 1)
			report = append(report, fmt.Sprint(d.Recipients[0].Address, " ", d.Recipients[0].Status, " ", d.Recipients[0].Delivery, ": ", d.Recipients[0].Reason))
		}
		assert.Regexp(t, `^ida@harbor.dev rejected failed: .*invisible.*\nnobody rejected failed: .*422.*\nbo@harbor.dev expired failed: it expired`, strings.Join(report, "\n"))
		r.eraseAddress("ida@harbor.dev")
		assert.Empty(t, r.delivery("invalid").Recipients)
	})
}
