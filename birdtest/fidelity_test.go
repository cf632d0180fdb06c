package birdtest_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/webhook"
)

func mail(to ...string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@acme.dev", To: to, Subject: "Hi", Text: "Hi"}
}

func TestEmail_IsRefusedWhereBirdRefusesIt(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		unsubscribe := map[string]string{"List-Unsubscribe": "<https://acme.dev/u>"}
		for want, spoil := range map[string]func(*bird.EmailSendParams){
			"reserved header": func(p *bird.EmailSendParams) { p.Headers = map[string]string{"Received": "by us"} },
			"marketing mail":  func(p *bird.EmailSendParams) { p.Headers = unsubscribe },
			"executable": func(p *bird.EmailSendParams) {
				p.Attachments = []bird.EmailAttachment{{Filename: "a.txt", Content: []byte("a"), ContentType: "application/x-msdownload"}}
			},
			"31 KB": func(p *bird.EmailSendParams) {
				p.ScheduledAt, p.Cc = time.Now().Add(time.Hour), slices.Repeat([]string{strings.Repeat("a", 900) + " <a@acme.dev>"}, 40)
			},
			"E04009": func(p *bird.EmailSendParams) { p.From = "onboarding@messagebird.dev" },
		} {
			params := mail("jo@acme.dev")
			spoil(&params)
			_, err := srv.Client().Email.Send(t.Context(), params)
			assert.ErrorContains(t, err, want)
		}
		allowed := mail("jo@acme.dev")
		allowed.Headers, allowed.Category = unsubscribe, bird.CategoryTransactional
		allowed.ScheduledAt, allowed.Text = time.Now().Add(time.Hour), strings.Repeat("long ", 20_000)
		_, err := srv.Client().Email.Send(t.Context(), allowed)
		require.NoError(t, err)
		assert.Len(t, srv.Emails(), 1)

		assert.ErrorContains(t, srv.Client().Get(t.Context(), messages+"?novel=1", nil), "E01029")
		srv.Inject(birdtest.StatusBefore(499))
		assert.Contains(t, call{body: email}.on(t, srv).body, "E01036")
	})
}

func TestEmail_ReadsAsBirdDescribesIt(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		emails, ctx := srv.Client().Email, t.Context()
		m, err := emails.Send(ctx, mail("delivered@messagebird.dev", "bounce+signup@messagebird.dev"))
		require.NoError(t, err)
		m, err = emails.Wait(ctx, m.ID)
		require.NoError(t, err)
		assert.Equal(t, bird.EmailStatusPartialFailure, m.Status)
		assert.Zero(t, m.DeliveredAt)

		scheduled := mail("jo@acme.dev")
		scheduled.ScheduledAt = time.Now().Add(time.Hour)
		m, err = emails.Send(ctx, scheduled)
		require.NoError(t, err)
		require.NoError(t, emails.Cancel(ctx, m.ID))
		time.Sleep(2 * time.Hour)
		var seen []string
		for recipient, err := range emails.Recipients(ctx, m.ID) {
			require.NoError(t, err)
			seen = append(seen, string(recipient.Status))
		}
		for event, err := range emails.Events(ctx, m.ID, bird.EmailEventsParams{}) {
			require.NoError(t, err)
			seen = append(seen, string(event.Type))
		}
		assert.Equal(t, []string{"rejected", "email.scheduled", "email.canceled"}, seen)
	})
}

func TestLegs_ReadAsBirdDescribesThem(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		_, err := srv.Client().Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Hi", "")})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		for _, to := range []string{"+12025550178", "0012025550178", "12025550178"} {
			page, err := srv.Client().Voice.Legs.ListPage(t.Context(), bird.VoiceLegsListParams{To: to})
			require.NoError(t, err)
			require.Len(t, page.Data, 1)
			assert.Equal(t, bird.LegStatusFailed, page.Data[0].Status)
		}
	}, birdtest.WithCallResult("+1 202 555 0178", bird.LegStatusBusy))
}

func TestSMS_KeepsATwoPlaceCharacterInOneSegment(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for text, want := range map[string]int{
			strings.Repeat("a", 152) + "€" + strings.Repeat("a", 152): 3, strings.Repeat("a", 151) + "€" + strings.Repeat("a", 153): 2,
			strings.Repeat("я", 66) + "😀" + strings.Repeat("я", 66): 3, strings.Repeat("a", 152) + "€" + "aaaaaa": 1,
		} {
			sent, err := srv.Client().SMS.Send(t.Context(), bird.SMSSendParams{From: "+12025550143", To: "+12025550178", Text: text, Category: bird.CategoryService})
			require.NoError(t, err)
			assert.Equal(t, want, sent.Segments.Count)
			assert.Equal(t, bird.CountSMSSegments(text), sent.Segments)
		}
	})
}

func TestSMS_CompletesANationalNumberOnce(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for _, row := range [][3]string{
			{"US", "1-202-555-0178", "+12025550178"}, {"US", "(202) 555-0178", "+12025550178"}, {"US", "011 44 7700 900123", "+447700900123"},
			{"NL", "06 12345678", "+31612345678"}, {"NL", "31612345678", "+31612345678"}, {"NL", "0031 6 12345678", "+31612345678"},
			{"NL", "0313 123456", "+31313123456"}, {"IN", "91234 56789", "+919123456789"},
		} {
			sent, err := srv.Client().SMS.Send(t.Context(), bird.SMSSendParams{From: "+12025550143", ToCountryCode: row[0], To: row[1], Text: "a", Category: bird.CategoryService})
			require.NoError(t, err)
			assert.Equal(t, row[2], sent.To)
		}
	})
}

func TestUnsubscribe_RejectsAllButTransactionalMailAfterAcceptingIt(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Unsubscribe(" Ida@harbor.dev")
		for category, want := range map[bird.Category]string{"": "rejected recipient_suppressed", bird.CategoryMarketing: "rejected recipient_suppressed", bird.CategoryTransactional: "delivered "} {
			emails := srv.Client().Email
			sent, err := emails.Send(t.Context(), bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ida@harbor.dev", "bo@harbor.dev"}, Subject: "a", Text: "a", Category: category})
			require.NoError(t, err)
			time.Sleep(time.Second)
			var fates []string
			for recipient, err := range emails.Recipients(t.Context(), sent.ID) {
				require.NoError(t, err)
				fates = append(fates, string(recipient.Status)+" "+string(recipient.RejectionReason))
			}
			assert.Equal(t, []string{want, "delivered "}, fates, category)
		}
	})
}

func TestChannels_NameTheFieldThatIsWrong(t *testing.T) {
	const parties = `{"from":"+12025550143","to":"+12025550178",`
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for _, row := range [][3]string{
			{"sms/messages", parties + `"text":"a"}`, "category"}, {"sms/messages", parties + `"category":"service","text":"` + strings.Repeat("’", 805) + `"}`, "12 segments"},
			{"sms/messages", parties + `"category":"service","text":"a","scheduled_at":"2027-01-01T00:00:00Z"}`, "scheduled_at"},
			{"sms/batches", `{"messages":[{"to":"0612","from":"Harbor","text":"a","category":"service"}]}`, "messages[0].to"},
			{"whatsapp/messages", parties + `"image":{"url":"http://acme.dev/a"}}`, "image.url"},
			{"whatsapp/messages", parties + `"interactive":{"type":"button","body_text":"a"}}`, "interactive.buttons"},
			{"whatsapp/messages", parties + `"template":{"slug":"a","bid_multiplier":100}}`, "template.bid_multiplier"},
			{"whatsapp/messages", parties + `"template":{"slug":"a","bid_multiplier":0.09}}`, "template.bid_multiplier"},
			{"sms/messages", `{"from":"+12025550143","to":"555-0178","to_country_code":"US","text":"a","category":"service"}`, "to"},
			{"verify/verifications", `{"to":{"phone_number":"2025550178"}}`, "to.phone_number"},
		} {
			got := call{path: "/v1/" + row[0], body: row[1]}.on(t, srv)
			assert.Equal(t, http.StatusUnprocessableEntity, got.status)
			assert.Contains(t, got.body, row[2])
		}
	})
}

func TestHandle_WinsOverABuiltInRoute(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Handle("POST /v1/sms/messages", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"id":"mine"}`)) }))
		srv.Handle("/v1/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
		assert.Contains(t, call{path: "/v1/sms/messages", body: "{}"}.on(t, srv).body, "mine")
		assert.Equal(t, http.StatusTeapot, call{path: "/v1/whatsapp/messages", body: "{}"}.on(t, srv).status)
		assert.Equal(t, http.StatusAccepted, call{body: email}.on(t, srv).status)
	})
}

func TestWebhooks_CanBeRepeatedAndShuffled(t *testing.T) {
	verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
	require.NoError(t, err)
	events := make(chan *webhook.Event, 1000)
	handler := verifier.Handler(func(_ context.Context, e *webhook.Event) error {
		events <- e
		return nil
	})
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		_, err := srv.Client().Email.Send(t.Context(), mail(slices.Repeat([]string{"jo@acme.dev"}, 10)...))
		require.NoError(t, err)
		time.Sleep(time.Hour)
		ids, times := map[string]bool{}, []time.Time{}
		for len(events) > 0 {
			e := <-events
			ids[e.ID], times = true, append(times, e.Timestamp)
		}
		assert.Len(t, ids, 30)
		assert.Greater(t, len(times), 40)
		assert.False(t, slices.IsSortedFunc(times, time.Time.Compare))
	}, birdtest.WithWebhookHandler(handler, birdtest.WebhookSecret), birdtest.WithWebhookDisorder(1, 3, time.Minute))
}
