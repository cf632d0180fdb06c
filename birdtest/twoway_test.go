package birdtest_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/webhook"
)

// These tests are about what recipients and an account's owner can do.

const shop, otherShop, ida = "+12025550143", "+12025550144", "+12025550178"

// desk is a server in virtual time, with the events that it has sent.
type desk struct {
	*birdtest.Server
	t      *testing.T
	mu     sync.Mutex
	bodies [][]byte
	events []*webhook.Event
}

func atDesk(t *testing.T, test func(*testing.T, *desk), opts ...birdtest.Option) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{t: t}
		verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
		require.NoError(t, err)
		d.Server = birdtest.New(t, append(opts, birdtest.InMemory(), birdtest.WithWebhookHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			event, err := verifier.Verify(body, r.Header)
			assert.NoError(t, err)
			d.mu.Lock()
			defer d.mu.Unlock()
			d.bodies, d.events = append(d.bodies, body), append(d.events, event)
		}), birdtest.WebhookSecret))...)
		test(t, d)
	})
}

// heard lets all come that is under way, and returns the events of a type.
func (d *desk) heard(kind webhook.EventType) (events []*webhook.Event) {
	time.Sleep(time.Second)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, event := range d.events {
		if event.Type == kind {
			events = append(events, event)
		}
	}
	return events
}

func (d *desk) text(from string, opts ...option.RequestOption) (*bird.SMSMessage, error) {
	return d.Client(opts...).SMS.Send(d.t.Context(), bird.SMSSendParams{From: from, To: ida, Text: "See you at 9?", Category: bird.CategoryService})
}

func (d *desk) chat() *bird.WhatsAppMessage {
	var sent bird.WhatsAppMessage
	require.NoError(d.t, d.Client().Post(d.t.Context(), "/v1/whatsapp/messages", []byte(`{"from":"`+shop+`","to":"`+ida+`","template":{"slug":"hello"}}`), &sent))
	final, err := d.Client().WhatsApp.Wait(d.t.Context(), sent.ID)
	require.NoError(d.t, err)
	return final
}

// mailed returns how an email has ended.
func (d *desk) mailed(to string, category bird.Category) bird.EmailStatus {
	params := mail(to)
	params.Category = category
	sent, err := d.Client().Email.Send(d.t.Context(), params)
	require.NoError(d.t, err)
	time.Sleep(time.Second)
	sent, err = d.Client().Email.Get(d.t.Context(), sent.ID)
	require.NoError(d.t, err)
	return sent.Status
}

func (d *desk) suppressions(channel string) []json.RawMessage {
	var page struct{ Data []json.RawMessage }
	require.NoError(d.t, d.Client().Get(d.t.Context(), "/v1/"+channel+"/suppressions", &page))
	return page.Data
}

func TestReceiveReply_NamesTheMessageThatItAnswers(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		other := option.WithAPIKey("bk_us1_other")
		sent, err := d.text(shop, other)
		require.NoError(t, err)
		id := d.ReceiveReply(sent.ID, "Yes")
		want := bird.SMSInReplyTo{ID: sent.ID, Text: "See you at 9?", SentAt: sent.CreatedAt}
		read, err := d.Client(other).SMS.Get(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, want, read.InReplyToMessage)
		event := d.heard(webhook.SMSReceived)[0].SMS
		assert.Equal(t, []string{id, ida, shop, "Yes"}, []string{event.SMSID, event.From, event.To, event.Text})
		assert.Equal(t, want, event.InReplyToMessage)

		chat := d.chat()
		reply, err := d.Client().WhatsApp.Get(t.Context(), d.ReceiveReply(chat.ID, "Yes"))
		require.NoError(t, err)
		assert.Equal(t, chat.ID, reply.InReplyToMessageID)
		assert.Equal(t, chat.ID, d.heard(webhook.WhatsAppReceived)[0].WhatsApp.InReplyToMessageID)

		for _, wrong := range []string{"", "em_1", id} {
			assert.Panics(t, func() { d.ReceiveReply(wrong, "Yes") }, wrong)
		}
	})
}

func TestStop_SuppressesThatSenderForThatNumberUntilStart(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.ReceiveSMS(ida, shop, "Please stop by")
		_, err := d.text(shop)
		require.NoError(t, err)

		stop := d.ReceiveSMS("+1 202 555 0178", shop, " stop\n")
		d.ReceiveSMS(ida, shop, "STOP")
		_, err = d.text(shop)
		require.ErrorContains(t, err, "E12077")
		_, err = d.text(otherShop)
		require.NoError(t, err)
		require.NoError(t, d.Client().Post(t.Context(), "/v1/sms/messages",
			[]byte(`{"from":"`+shop+`","to":"`+ida+`","text":"Hi","category":"transactional","options":{"ignore_suppression":true}}`), nil))
		events := d.heard(webhook.SMSSuppressionCreated)
		require.Len(t, events, 1)
		made := events[0].SMSSuppression
		assert.Equal(t, []string{ida, shop, "keyword_stop"}, []string{made.Destination, made.Originator, made.Reason})
		assert.Regexp(t, `"blocking":true.*"id":"`+made.SuppressionID+`".*"source_sms_id":"`+stop, string(d.suppressions("sms")[0]))

		d.ReceiveSMS(ida, otherShop, "START")
		_, err = d.text(shop)
		require.Error(t, err)
		start := d.ReceiveSMS(ida, shop, "Start")
		_, err = d.text(shop)
		require.NoError(t, err)
		assert.Regexp(t, `"blocking":false.*"ended_reason":"keyword_start".*"source_end_sms_id":"`+start, string(d.suppressions("sms")[0]))
		assert.Len(t, d.SMS(), 4)
		assert.Len(t, d.heard(webhook.SMSReceived), 5)

		require.NoError(t, d.Client().Post(t.Context(), "/v1/sms/suppressions", []byte(`{"destination":"`+ida+`","originator":"`+shop+`"}`), nil))
		d.ReceiveSMS(ida, shop, "START")
		_, err = d.text(shop)
		assert.ErrorContains(t, err, "E12077", "START lifts only what STOP has made")
	})
}

func TestStop_HasWhatsAppAcceptAndThenReject(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.ReceiveReply(d.chat().ID, "STOP")
		assert.Equal(t, "recipient_suppressed", d.chat().LastError.Code)
		assert.Equal(t, ida, d.heard(webhook.WhatsAppSuppressionCreated)[0].WhatsAppSuppression.Address)
		d.ReceiveWhatsApp(ida, shop, "START")
		assert.Equal(t, bird.WhatsAppStatusDelivered, d.chat().Status)
	})
}

func TestSetEmailFate_SuppressesAnOrdinaryAddress(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.SetEmailFate("Gone <GONE@acme.dev>", bird.EmailStatusBounced)
		d.SetEmailFate("cross@acme.dev", bird.EmailStatusComplained)
		for range 2 {
			_, err := d.Client().Email.Send(t.Context(), mail("gone@acme.dev"))
			require.NoError(t, err)
		}
		assert.Empty(t, d.suppressions("email"), "until it has bounced")
		assert.Len(t, d.heard(webhook.EmailBounced), 2)
		assert.Equal(t, bird.EmailStatusRejected, d.mailed("Gone@acme.dev", bird.CategoryTransactional))

		assert.Equal(t, bird.EmailStatusComplained, d.mailed("cross@acme.dev", bird.CategoryMarketing))
		d.SetEmailFate("cross@acme.dev", bird.EmailStatusDelivered)
		assert.Equal(t, bird.EmailStatusRejected, d.mailed("cross@acme.dev", bird.CategoryMarketing))
		assert.Equal(t, bird.EmailStatusDelivered, d.mailed("cross@acme.dev", bird.CategoryTransactional))

		for range 2 {
			assert.Equal(t, bird.EmailStatusBounced, d.mailed("bounce@messagebird.dev", bird.CategoryMarketing))
			assert.Equal(t, bird.EmailStatusComplained, d.mailed("spam@messagebird.dev", bird.CategoryMarketing))
		}
		events := d.heard(webhook.EmailSuppressionCreated)
		require.Len(t, events, 2)
		assert.Equal(t, "gone@acme.dev hard_bounce", events[0].Suppression.Email+" "+events[0].Suppression.Reason)
		assert.Equal(t, "cross@acme.dev complaint", events[1].Suppression.Email+" "+events[1].Suppression.Reason)
		assert.Len(t, d.suppressions("email"), 2)

		require.NoError(t, d.Client().Delete(t.Context(), "/v1/email/suppressions/"+events[0].Suppression.SuppressionID, nil, nil))
		assert.Equal(t, bird.EmailStatusBounced, d.mailed("gone@acme.dev", bird.CategoryMarketing))
		assert.Panics(t, func() { d.SetEmailFate("gone@acme.dev", bird.EmailStatusScheduled) })
	})
}

func TestSetEmailFate_SuppressesNothingForAMessageThatIsCanceled(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.SetEmailFate("gone@acme.dev", bird.EmailStatusBounced)
		params := mail("gone@acme.dev")
		params.ScheduledAt = time.Now().Add(time.Hour)
		sent, err := d.Client().Email.Send(t.Context(), params)
		require.NoError(t, err)
		require.NoError(t, d.Client().Email.Cancel(t.Context(), sent.ID))
		time.Sleep(2 * time.Hour)
		assert.Empty(t, d.suppressions("email"))
		assert.Empty(t, d.heard(webhook.EmailSuppressionCreated))
	})
}

func TestRepliesAndSuppressions_HaveBirdsShapes(t *testing.T) {
	contracttest.Surface(t)
	atDesk(t, func(t *testing.T, d *desk) {
		sent, err := d.text(shop)
		require.NoError(t, err)
		for _, id := range []string{sent.ID, d.chat().ID} {
			d.ReceiveReply(id, "STOP")
			d.ReceiveReply(id, "START")
		}
		require.NoError(t, d.Client().Post(t.Context(), "/v1/whatsapp/suppressions", []byte(`{"address":"`+ida+`"}`), nil))
		d.SetEmailFate("gone@acme.dev", bird.EmailStatusBounced)
		d.mailed("gone@acme.dev", bird.CategoryMarketing)

		for channel, schema := range map[string]string{"email": "Suppression", "sms": "SMSSuppression", "whatsapp": "WhatsAppSuppression"} {
			require.NotEmpty(t, d.suppressions(channel))
			for _, row := range d.suppressions(channel) {
				assert.NoError(t, contracttest.CheckSurface(t, schema, row))
			}
		}
		schemas := map[webhook.EventType]string{
			webhook.SMSReceived: "EventSMSReceived", webhook.WhatsAppReceived: "EventWhatsAppReceived", webhook.EmailSuppressionCreated: "EventEmailSuppressionCreated",
			webhook.SMSSuppressionCreated: "EventSMSSuppressionCreated", webhook.WhatsAppSuppressionCreated: "EventWhatsAppSuppressionCreated",
		}
		for kind := range schemas {
			require.NotEmpty(t, d.heard(kind))
		}
		for i, event := range d.events {
			if schema := schemas[event.Type]; schema != "" {
				assert.NoError(t, contracttest.CheckSurface(t, schema, d.bodies[i]))
			}
		}
	})
}

func TestRevokeKey_RefusesThatKeyAndStoresNothing(t *testing.T) {
	const replacement = "bk_us1_new"
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		send := func(apiKey, key string) error {
			_, err := srv.Client(option.WithAPIKey(apiKey)).Email.Send(t.Context(), mail("jo@acme.dev"), option.WithIdempotencyKey(key))
			return err
		}
		require.NoError(t, send(birdtest.APIKey, "before"))
		srv.RevokeKey(birdtest.APIKey)
		assert.ErrorContains(t, send(birdtest.APIKey, "before"), "401")
		assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(send(birdtest.APIKey, "after")))
		assert.Len(t, srv.Emails(), 1)
		require.NoError(t, send(replacement, "after"))
		assert.Len(t, srv.Emails(), 2)
	}, birdtest.WithSharedWorkspace(birdtest.APIKey, replacement))
}

func TestTakeScope_RefusesWhatNeedsIt(t *testing.T) {
	type request struct{ method, path, body string }
	requests := map[string]request{
		"send": {http.MethodPost, messages, email}, "list": {http.MethodGet, messages, ""}, "workspace": {http.MethodGet, "/v1/workspace", ""},
		"call": {http.MethodPost, "/v1/voice/calls", voiceCall}, "legs": {http.MethodGet, "/v1/voice/legs", ""}, "blocks": {http.MethodGet, "/v1/email/suppressions", ""},
	}
	refused := func(ctx context.Context, srv *birdtest.Server) (names []string) {
		for name, r := range requests {
			req := httptest.NewRequestWithContext(ctx, r.method, r.path, strings.NewReader(r.body))
			req.Header.Set("Authorization", "Bearer "+birdtest.APIKey)
			answer := httptest.NewRecorder()
			srv.ServeHTTP(answer, req)
			if answer.Code == http.StatusForbidden {
				names = append(names, name)
			}
		}
		return names
	}
	for scope, want := range map[string][]string{
		"emails:write": {"send"}, "emails:read": {"send", "list"}, "emails": {"send", "list"}, "workspace:read": {"workspace"},
		"voice_management:write": {"call"}, "voice": {"call", "legs"}, "email_management": {"blocks"}, "sms": nil,
	} {
		srv := birdtest.New(t)
		srv.TakeScope(birdtest.APIKey, scope)
		assert.ElementsMatch(t, want, refused(t.Context(), srv), scope)
		name, _, _ := strings.Cut(scope, ":")
		srv.GiveScope(birdtest.APIKey, name+":write")
		assert.Empty(t, refused(t.Context(), srv), scope)
	}
	assert.Panics(t, func() { birdtest.New(t).TakeScope(birdtest.APIKey, "email:write") })
}

func TestEmails_HaveTheTemplateParametersAndHeaders(t *testing.T) {
	srv := birdtest.New(t)
	post(t, srv, messages, `{"from":"shop@acme.dev","to":["jo@acme.dev"],"headers":{"X-Order":"7"},"template":{"slug":"receipt","parameters":{"name":"Jo","id":12345678901234567890}}}`)
	post(t, srv, messages, with(email, `"parameters":{"name":"Bo"}`))
	templated, inline := srv.Emails()[0], srv.Emails()[1]
	assert.Equal(t, "receipt", templated.Template)
	assert.Equal(t, map[string]any{"name": "Jo", "id": json.Number("12345678901234567890")}, templated.Parameters)
	assert.Equal(t, map[string]string{"X-Order": "7"}, templated.Headers)
	assert.Equal(t, map[string]any{"name": "Bo"}, inline.Parameters)
	assert.Empty(t, inline.Template)
	assert.Nil(t, inline.Headers)
}

func writeIn(srv *birdtest.Server, form url.Values, header ...string) *httptest.ResponseRecorder {
	return visit(srv, "http://localhost/inbox/write", form.Encode(), header...)
}

func TestInbox_LetsAPersonWriteInToTheWorkspaceInUse(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		own := option.WithAPIKey("bk_eu1_mine")
		sent, err := d.text(shop, own)
		require.NoError(t, err)
		form := func(from, to, text string) url.Values {
			return url.Values{"kind": {"SMS"}, "from": {from}, "to": {to}, "text": {text}}
		}
		for _, written := range []url.Values{form("+1 (202) 555-0178", "24680", "Two\r\nlines"), {"answers": {sent.ID}, "text": {"STOP"}}} {
			answer := writeIn(d.Server, written)
			require.Equal(t, http.StatusSeeOther, answer.Code, answer.Body.String())
			_, err := d.Client(own).SMS.Get(t.Context(), strings.TrimPrefix(answer.Header().Get("Location"), "/?id="))
			require.NoError(t, err)
		}
		assert.Regexp(t, "It is a reply.*opted out", newest(t, d.Server, ""))

		for want, wrong := range map[string]url.Values{
			"their number has no + and country code": form("(202) 555-0178", shop, "Hi"), "your number": form(ida, "", "Hi"), "is empty": form(ida, shop, " "),
			"over 4096": form(ida, shop, strings.Repeat("a", 4097)), "is not the id": {"answers": {"sms_gone"}, "text": {"Hi"}},
		} {
			assert.Contains(t, writeIn(d.Server, wrong).Body.String(), want)
		}
		assert.Equal(t, http.StatusForbidden, writeIn(d.Server, form(ida, shop, "Hi"), "Sec-Fetch-Site", "cross-site").Code)
		assert.Regexp(t, "(?s)proxy.*-origin", writeIn(d.Server, form(ida, shop, "Hi"), "Origin", "http://other.internal").Body.String())
		assert.Equal(t, http.StatusSeeOther, writeIn(d.Server, form(ida, shop, "Hi"), "Origin", "http://sandbox.internal").Code)

		received := d.heard(webhook.SMSReceived)
		require.Len(t, received, 3)
		assert.Equal(t, []string{ida, "24680", "Two\nlines"}, []string{received[0].SMS.From, received[0].SMS.To, received[0].SMS.Text})
		assert.Equal(t, sent.ID, received[1].SMS.InReplyToMessage.ID)
	}, birdtest.WithInbox(), birdtest.WithTrustedOrigin("HTTP://Sandbox.internal:80/"))
}
