package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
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
)

// refusing returns a guard that refuses the last of so many messages, and keeps all that it is shown.
func refusing(seen *[]guard.Message, messages int) option.RequestOption {
	return option.WithGuard(func(_ context.Context, m guard.Message) error {
		if *seen = append(*seen, m); len(*seen) < messages {
			return nil
		}
		return guard.Refuse("not today")
	})
}

// answering returns a guard that gives its answers in order, the last one for ever.
func answering(answers ...error) option.RequestOption {
	var asked atomic.Int32
	return option.WithGuard(func(context.Context, guard.Message) error { return answers[min(int(asked.Add(1)), len(answers))-1] })
}

func TestGuard_SeesEachTypedSend(t *testing.T) {
	key, ctx, contact := option.WithIdempotencyKey("k"), t.Context(), []string{testkit.Contact}
	email := testkit.EveryField()
	email.Bcc = append(email.Bcc, "mailto:AL@acme.dev.")
	national, pasted := testkit.Pickup(), testkit.Pickup()
	national.To, national.ToCountryCode, pasted.To = "0803 123 4567", "ng", "tel:+234 803 123 4567"
	text := guard.Message{Key: "k", Channel: guard.SMS, To: []string{"+2348031234567"}, Category: "transactional"}
	second := text
	second.Index = 1
	both := bird.VerifyRecipient{PhoneNumber: testkit.Contact, Email: "Ida@Harbor.dev"}
	code := guard.Message{Key: "k", Channel: guard.Verify, To: []string{testkit.Contact, "ida@harbor.dev"}}

	for name, c := range map[string]struct {
		send func(*bird.Client) error
		want []guard.Message
	}{
		"email": {
			func(c *bird.Client) error { return errOf(c.Email.Send(ctx, email, key)) },
			[]guard.Message{{Key: "k", Channel: guard.Email, To: []string{"jo@acme.dev", "al@acme.dev", "cc@acme.dev", "bcc@acme.dev"}, Category: "transactional"}},
		},
		"batch": {
			func(c *bird.Client) error {
				return errOf(c.SMS.SendBatch(ctx, bird.SMSSendBatchParams{Messages: []bird.SMSSendParams{national, pasted}}, key))
			},
			[]guard.Message{text, second},
		},
		"whatsapp": {
			func(c *bird.Client) error { return errOf(c.WhatsApp.Send(ctx, testkit.Shipped(), key)) },
			[]guard.Message{{Key: "k", Channel: guard.WhatsApp, To: contact, Template: "shipped"}},
		},
		"call": {
			func(c *bird.Client) error { return errOf(c.Voice.Calls.Create(ctx, testkit.Reminder(), key)) },
			[]guard.Message{{Key: "k", Channel: guard.Voice, To: contact}},
		},
		"code": {
			func(c *bird.Client) error { return errOf(c.Verify.Create(ctx, bird.VerifyCreateParams{To: both}, key)) },
			[]guard.Message{code},
		},
		"next channel": {
			func(c *bird.Client) error {
				return errOf(c.Verify.NextChannel(ctx, bird.VerifyNextChannelParams{To: both}, key))
			},
			[]guard.Message{code},
		},
		"stored": {
			func(c *bird.Client) error {
				op, err := c.SMS.PrepareSend(pasted, key)
				require.NoError(t, err)
				return c.Submit(ctx, op, nil)
			},
			[]guard.Message{text},
		},
	} {
		var seen []guard.Message
		server := &script{answers: []answer{{202, acceptedBody, nil}}}
		err := c.send(newClient(t, "http://127.0.0.1:1", server, refusing(&seen, len(c.want))))
		assert.Equal(t, c.want, seen, name)
		assert.ErrorIs(t, err, guard.ErrRefused, name)
		assert.ErrorContains(t, err, "not today", name)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err), name)
		assert.Zero(t, server.count(), name)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestGuard_SeesACallersOwnBytes(t *testing.T) {
	const nigerian, unreadable, unasked = "sms +2348031234567", "unreadable", "unasked"
	for _, c := range []struct{ path, body, want string }{
		{"/v1/sms/messages", `{"to":"tel:+234 803 123 4567"}`, nigerian},
		{"/v1/sms/messages?x=1", `{"\u0074o":"＋２３４８０３１２３４５６７"}`, nigerian},
		{"/V1/%73ms/Messages", `{"TO":"08031234567","to_country_code":"NG"}`, nigerian},
		{"/v1/sms/messages", `{"to":"+2348031234567","to":"+12025550178"}`, nigerian + " +12025550178"},
		{"/v1/sms/messages", `{"to":"(0803) 123-4567"}`, "sms 08031234567"},
		{"/v1/sms/messages", `{"to":2348031234567}`, "sms 2348031234567"},
		{"/v1/sms/messages", `{"to":"+234 803 123 4567 x5"}`, unreadable},
		{"/v1/sms/messages", `to=%2B2348031234567`, unreadable},
		{"/v1/sms/batches", `[{"to":"+2348031234567"}]`, unreadable},
		{"/v1/sms/batches", `{"messages":[{"to":"+2348031234567"}],"messages":[]}`, nigerian},
		{"/v1/email/messages", `{"subject":5,"to":[{"email":"A@x.dev","name":"b@y.dev"}],"cc":"\"d@x.dev\" <c@x.dev>","bcc":null}`, "email a@x.dev c@x.dev"},
		{"/v1/email/messages", `{"to":["Ida <a@x.dev>, b@y.dev;c@z.dev"]}`, "email a@x.dev b@y.dev c@z.dev"},
		{"/v1/email/messages", `{"to":["a\u200b@x.dev"]}`, unreadable},
		{"/v1/email/mailboxes/mb_1/messages", `{"to":["a@x.dev"],"bcc":["b@x.dev"]}`, "email a@x.dev b@x.dev"},
		{"/v1/email/threads/th_1/messages/m_1/reply", `{"cc":["a@x.dev"]}`, "email"},
		{"/v1/email/broadcasts", `{"send":true}`, "email"},
		{"/v1/email/broadcasts", `{"scheduled_at":"2030-01-01T00:00:00Z"}`, "email"},
		{"/v1/email/broadcasts", `{"audience_id":"aud_1"}`, unasked},
		{"/v1/email/broadcasts/b_1/send", ``, "email"},
		{"/v1/email/broadcasts/b_1/resume", ``, "email"},
		{"/v1/email/broadcasts/b_1/test", `{"to":"a@x.dev"}`, "email a@x.dev"},
		{"/v1/email/broadcasts/b_1/cancel", ``, unasked},
		{"/v1/voice/verified-numbers", `{"phone_number":"+12025550178"}`, "voice +12025550178"},
		{"/v1/voice/verified-numbers/vn_1/verify", `{}`, "voice"},
		{"/v1/compliance/submissions/s_1/contact-confirmation", ``, "email"},
		{"/v1/contacts", `{"email":"a@x.dev"}`, unasked},
	} {
		var seen []guard.Message
		server := &script{answers: []answer{{202, acceptedBody, nil}}}
		client := newClient(t, "http://127.0.0.1:1", server, refusing(&seen, 1))
		posted := client.Post(t.Context(), c.path, bird.RawBody{ContentType: "application/json", Data: []byte(c.body)}, nil)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:1"+c.path, strings.NewReader(c.body))
		require.NoError(t, err)
		response, passed := client.RoundTripper().RoundTrip(request)
		if c.want == unasked {
			require.NoError(t, errors.Join(posted, passed), c.path)
			response.Body.Close()
			assert.Empty(t, seen, c.path)
			continue
		}
		assert.ErrorIs(t, posted, guard.ErrRefused, c.body)
		assert.ErrorIs(t, passed, guard.ErrRefused, c.body)
		assert.Zero(t, server.count(), c.body)
		if c.want == unreadable {
			assert.ErrorContains(t, posted, "recipients cannot be read", c.body)
		} else if assert.Len(t, seen, 2, c.body) {
			assert.Equal(t, c.want, strings.Join(append([]string{string(seen[0].Channel)}, seen[0].To...), " "), c.body)
		}
	}
}

func TestGuard_AnswersGiveTruthfulOutcomes(t *testing.T) {
	morning, down := time.Date(2000, 1, 1, 8, 0, 0, 0, time.UTC), fmt.Errorf("the list is down: %w", context.DeadlineExceeded)
	for name, c := range map[string]struct {
		fault   birdtest.Fault
		answer  error
		outcome bird.Outcome
		retryAt time.Time
		emails  int
	}{
		"refused":            {birdtest.Unavailable(), guard.Refuse("no"), bird.OutcomeRejected, time.Time{}, 0},
		"postponed":          {birdtest.Unavailable(), guard.Postpone(morning), bird.OutcomeNotExecuted, morning, 0},
		"failed":             {birdtest.StatusBefore(429), down, bird.OutcomeNotExecuted, time.Time{}, 0},
		"refused in doubt":   {birdtest.DropBefore(), guard.Refuse("no"), bird.OutcomeUnknown, time.Time{}, 0},
		"postponed in doubt": {birdtest.StatusBefore(500), guard.Postpone(morning), bird.OutcomeUnknown, morning, 0},
		"found":              {birdtest.DropAfter(), guard.Refuse("no"), bird.OutcomeAccepted, time.Time{}, 1},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(c.fault)
			_, err := srv.Client(answering(nil, c.answer)).Email.Send(t.Context(), testkit.Welcome())
			assert.Equal(t, c.outcome, bird.OutcomeOf(err), name)
			assert.Len(t, posts(srv), 1, name)
			assert.Len(t, srv.Emails(), c.emails, name)
			if err != nil {
				assert.ErrorIs(t, err, c.answer, name)
				assert.NotErrorIs(t, err, context.DeadlineExceeded, name)
				assert.NotNil(t, testkit.Failure(t, err).Operation(), name)
			}
			if !c.retryAt.IsZero() {
				assert.Equal(t, c.retryAt, testkit.Failure(t, err).RetryAt, name)
			}
		})
	}
}

func TestGuard_OfTheClientAndOfTheCallAreBothAsked(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithGuard(guard.OnlyTo("@acme.dev")))
		assert.ErrorIs(t, errOf(client.Email.Send(t.Context(), testkit.Welcome(), answering(nil))), guard.ErrRefused)
		assert.ErrorIs(t, errOf(client.Email.Send(t.Context(), testkit.WelcomeTo("a@acme.dev"), answering(guard.Refuse("")))), guard.ErrRefused)
		testkit.Send(t, client, testkit.WelcomeTo("a@acme.dev"))
		assert.Len(t, posts(srv), 1)
	})
}

func TestGuard_HoldsABatchForItsLatestPostponementUnlessOneIsRefused(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		soon, late := guard.Postpone(time.Now().Add(time.Hour)), time.Now().Add(2*time.Hour)
		_, err := srv.Client(answering(soon, guard.Postpone(late), soon, nil)).Email.SendBatch(t.Context(), testkit.BatchOf(4))
		assert.Equal(t, late, testkit.Failure(t, err).RetryAt)
		_, err = srv.Client(answering(soon, nil, guard.Refuse("no"))).Email.SendBatch(t.Context(), testkit.BatchOf(4))
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "messages[2]: a guard has refused it: no")
		assert.Empty(t, srv.Requests())
	})
}

func TestGuard_IsAskedAgainAfterAWaitForTheQuota(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		bedtime, asked := time.Now().Add(10*time.Second), 0
		client := srv.Client(option.WithGuard(func(context.Context, guard.Message) error {
			if asked++; time.Now().After(bedtime) {
				return guard.Refuse("asleep")
			}
			return nil
		}))
		testkit.Send(t, client, testkit.Welcome())
		assert.Equal(t, 1, asked)
		assert.ErrorIs(t, errOf(client.Email.Send(t.Context(), testkit.Welcome())), guard.ErrRefused)
		assert.Len(t, posts(srv), 1)

		bedtime = bedtime.Add(time.Hour)
		start := time.Now()
		testkit.Send(t, client, testkit.Welcome())
		assert.Less(t, time.Since(start), time.Second, "the turn was given back")
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestGuard_ThatIsSlowDoesNotLetAResendOutlastItsReading(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.DropAfter())
		slow := option.WithGuard(func(context.Context, guard.Message) error {
			time.Sleep(20 * time.Second)
			return nil
		})
		testkit.Send(t, srv.Client(slow), testkit.Welcome())
		assert.Len(t, posts(srv), 1)
	}, birdtest.WithListLag(15*time.Second))
}

func TestGuard_DoesNotCallRejectedWhatThisClientHasSent(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, key := srv.Client(answering(nil, guard.Refuse("no"))), option.WithIdempotencyKey("k")
		first := testkit.Send(t, client, testkit.Welcome(), key)
		assert.Equal(t, first.ID, testkit.Send(t, client, testkit.Welcome(), key).ID)
		assert.Len(t, posts(srv), 1)
	})
}

func TestGuard_ThroughTheRoundTripperIsNotHiddenByAnEarlierAnswer(t *testing.T) {
	server := &script{answers: []answer{coded(429, "E01003")}}
	client := newClient(t, "http://127.0.0.1:1", server, testkit.Quick, answering(nil, guard.Refuse("no")))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:1/v1/sms/messages", strings.NewReader(`{"to":"+12025550178"}`))
	require.NoError(t, err)
	assert.ErrorIs(t, errOf(client.RoundTripper().RoundTrip(request)), guard.ErrRefused) //nolint:bodyclose // There is none.
}

func TestClean_GivesWhatAGuardSees(t *testing.T) {
	for typed, want := range map[string]string{
		" Ida <Ida@Harbor.dev>\r\n": "ida@harbor.dev", "mailto:ida@harbor.dev.": "ida@harbor.dev", "i..da@harbor.dev": "i..da@harbor.dev",
		"": "is not an email address", "ida": "is not an email address", "ida@": "is not an email address", "a@x.dev, b@x.dev": "holds several addresses",
	} {
		address, err := bird.CleanAddress(typed)
		assertCleaned(t, want, address, err)
	}
	for typed, want := range map[[2]string]string{
		{"tel:+234 803 123 4567", ""}: "+2348031234567", {"0803 123 4567", " ng"}: "+2348031234567", {"+1 202 555 0178", "NG"}: "+12025550178",
		{"0803 123 4567", ""}: "has no +", {"0803", "NG"}: "has no +", {"ida", "NG"}: "is not a phone number", {"+12025550178.0", ""}: "spreadsheet",
	} {
		number, err := bird.CleanNumber(typed[0], typed[1])
		assertCleaned(t, want, number, err)
	}
}

func assertCleaned(t *testing.T, want, got string, err error) {
	t.Helper()
	if invalid := new(bird.InvalidError); errors.As(err, &invalid) {
		assert.ErrorContains(t, invalid.Cause, want)
	} else {
		assert.Equal(t, want, got)
	}
}

func TestInvalidError_NamesTheFieldAndTheCause(t *testing.T) {
	client, server := mocked(t, answer{202, acceptedBody, nil})
	ctx, batch, text, metadata := t.Context(), testkit.BatchOf(3), testkit.Pickup(), testkit.Welcome()
	batch.Messages[2].Cc = []string{"a@acme.dev", "b\n@acme.dev"}
	text.To = "+1 202 555 017"
	metadata.Metadata = map[string]any{"note": "\xff"}
	for _, c := range []struct {
		err          error
		field, cause string
	}{
		{errOf(client.Email.SendBatch(ctx, batch)), "messages[2].cc[1]", "holds a line break"},
		{errOf(client.SMS.PrepareSend(text)), "to", "has 9 digits"},
		{errOf(client.SMS.ListPage(ctx, bird.SMSListParams{To: text.To})), "to", "has 9 digits"},
		{errOf(client.Email.Send(ctx, metadata)), `metadata["note"]`, "not valid UTF-8"},
		{client.Post(ctx, "/v1/contacts", []byte("{"), nil), "body", "not JSON"},
		{errOf(client.Email.Send(ctx, testkit.Welcome(), option.WithGuard(nil))), "", "option.WithGuard"},
	} {
		var invalid *bird.InvalidError
		require.ErrorAs(t, c.err, &invalid)
		assert.Equal(t, c.field, invalid.Field)
		assert.ErrorContains(t, invalid.Cause, c.cause)
	}
	assert.Zero(t, server.count())
}
