package manage_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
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
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
)

func errorOf[T any](_ T, err error) error { return err }

func creating(params manage.EmailBroadcastCreateParams) func(context.Context, *manage.Client) error {
	return func(ctx context.Context, m *manage.Client) error { return errorOf(m.Broadcasts.Create(ctx, params)) }
}

func sendBroadcast(ctx context.Context, m *manage.Client) error {
	return errorOf(m.Broadcasts.Send(ctx, "eb_1", manage.EmailBroadcastSendNowParams{}))
}

var costlyCalls = map[string]struct {
	call   func(context.Context, *manage.Client) error
	toRead string
}{
	"send a broadcast":    {sendBroadcast, "Broadcasts.Get"},
	"create and send":     {creating(manage.EmailBroadcastCreateParams{Send: manage.Set(true)}), "Broadcasts.List"},
	"create and schedule": {creating(manage.EmailBroadcastCreateParams{ScheduledAt: time.Unix(2e9, 0)}), "Broadcasts.List"},
	"buy a number": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Numbers.Orders.Create(ctx, manage.NumbersOrderCreateParams{Number: "+12025550178"}))
	}, "Numbers.Orders.List"},
	"send from a mailbox": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Email.Mailboxes.Messages.Create(ctx, "help@harbor.dev", manage.EmailMailboxComposeParams{}))
	}, "with Folder set to sent"},
	"schedule a reply": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Email.Threads.Messages.Reply(ctx, "thr_1", "rem_1", manage.EmailThreadMessageReplyParams{ScheduledAt: time.Unix(2e9, 0)}))
	}, "ScheduledMessages.List"},
	"reply": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Email.Threads.Messages.Reply(ctx, "thr_1", "rem_1", manage.EmailThreadMessageReplyParams{}))
	}, "Email.Threads.Messages.List"},
	"test a broadcast": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Broadcasts.Test(ctx, "eb_1", manage.EmailBroadcastTestParams{}))
	}, "the inbox"},
	"ring a number": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Voice.VerifiedNumbers.Create(ctx, manage.VoiceVerifiedNumberCreateParams{PhoneNumber: "+12025550178"}))
	}, "Voice.VerifiedNumbers.List"},
	"verify a number": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.Voice.VerifiedNumbers.Verify(ctx, "vn_1", manage.VoiceVerifiedNumberVerifyParams{}))
	}, "Voice.VerifiedNumbers.Get"},
	"buy a registration": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.SMSSenderRegistrations.Create(ctx, "snd_1", manage.SMSCountryRegistrationCreateParams{}))
	}, "SMSSenderRequirements.List"},
	"buy a review": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.ComplianceSubmissions.Create(ctx, manage.ComplianceSubmissionCreateParams{}))
	}, "ComplianceRequirements.Get"},
	"confirm a contact": {func(ctx context.Context, m *manage.Client) error {
		return errorOf(m.ComplianceSubmissions.SendContactConfirmation(ctx, "sub_1"))
	}, "the inbox"},
}

// forgetful runs a test against a server that forgets a key after a 5xx, and counts what it runs.
func forgetful(t *testing.T, test func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32)) {
	t.Helper()
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		var runs atomic.Int32
		srv.Handle("POST /v1/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			runs.Add(1)
			_, _ = io.WriteString(w, `{"id":"x_1"}`)
		}))
		test(t, srv, &runs)
	}, birdtest.WithWeakIdempotency())
}

func TestCostlyCall_IsNotResentOnceItMayHaveRun(t *testing.T) {
	for name, costly := range costlyCalls {
		for trouble, row := range map[string]struct {
			faults         []birdtest.Fault
			opts           []option.RequestOption
			attempts, runs int
		}{
			"it ran and answered 500":  {faults: []birdtest.Fault{birdtest.StatusAfter(500)}, attempts: 1, runs: 1},
			"the same with no look-up": {[]birdtest.Fault{birdtest.StatusAfter(500)}, []option.RequestOption{option.WithoutLookup()}, 1, 1},
			"the same with no retries": {[]birdtest.Fault{birdtest.StatusAfter(500)}, []option.RequestOption{option.WithMaxRetries(0)}, 1, 1},
			"a gateway answered 502":   {faults: []birdtest.Fault{birdtest.StatusBefore(502)}, attempts: 1},
			"a lost request":           {faults: []birdtest.Fault{birdtest.DropBefore()}, attempts: 1},
			"a broken connection":      {faults: []birdtest.Fault{birdtest.DropAfter().ForgettingKey()}, attempts: 1, runs: 1},
			"an answer cut short":      {faults: []birdtest.Fault{birdtest.CutBody()}, attempts: 1, runs: 1},
			"a refusal, then 504":      {faults: []birdtest.Fault{birdtest.Unavailable(), birdtest.StatusAfter(504)}, attempts: 2, runs: 1},
			"a timeout":                {[]birdtest.Fault{birdtest.Slow(time.Minute)}, []option.RequestOption{option.WithTimeout(time.Second)}, 1, 1},
			"it outlasts its lock":     {faults: []birdtest.Fault{birdtest.Slow(90 * time.Second)}, attempts: 1, runs: 1},
		} {
			t.Run(name+"/"+trouble, func(t *testing.T) {
				forgetful(t, func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32) {
					srv.Inject(row.faults...)
					err := costly.call(t.Context(), manage.New(srv.Client(row.opts...)))
					require.ErrorIs(t, err, bird.ErrUnsafeToResend)

					// Following the usual advice for an unknown outcome sends nothing either.
					var stored bird.Operation
					require.NoError(t, json.Unmarshal(contracttest.Encode(t, testkit.Failure(t, err).Operation()), &stored))
					time.Sleep(5 * time.Minute)
					for _, err := range []error{err, srv.Client().Submit(t.Context(), &stored, nil)} {
						assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err))
						assert.ErrorContains(t, err, costly.toRead)
						assert.NotContains(t, err.Error(), "resend it unchanged")
					}
					assert.Len(t, srv.Requests(), row.attempts)
					assert.EqualValues(t, row.runs, runs.Load())
				})
			})
		}
	}
}

func TestCostlyCall_IsRetriedWhereThatIsSafe(t *testing.T) {
	for name, costly := range costlyCalls {
		t.Run(name, func(t *testing.T) {
			forgetful(t, func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32) {
				srv.Inject(birdtest.Unavailable(), birdtest.RateLimited(time.Second))
				require.NoError(t, costly.call(t.Context(), manage.New(srv.Client())))
				assert.Len(t, srv.Requests(), 3)
				assert.EqualValues(t, 1, runs.Load())
			})
		})
	}
}

func TestCostlyCall_ThatReachesPeopleMeetsTheGuard(t *testing.T) {
	forgetful(t, func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32) {
		m := manage.New(srv.Client(option.WithGuard(guard.OnlyTo("@"))))
		for name, costly := range costlyCalls {
			assert.Equal(t, !strings.HasPrefix(name, "buy "), errors.Is(costly.call(t.Context(), m), guard.ErrRefused), name)
		}
		require.NoError(t, creating(manage.EmailBroadcastCreateParams{})(t.Context(), m), "a draft")
		assert.EqualValues(t, 4, runs.Load())
	})
}

func TestCostlyCall_TakesA409WithoutItsCodeForE01004(t *testing.T) {
	m, srv := answering(t, 409, "")
	_, err := m.Broadcasts.Send(t.Context(), "eb_1", manage.EmailBroadcastSendNowParams{}, option.WithMaxRetries(3))
	require.ErrorIs(t, err, bird.ErrUnsafeToResend)
	assert.Len(t, srv.Requests(), 1)
}

func TestDraftOfABroadcast_IsRetriedAfterA500(t *testing.T) {
	forgetful(t, func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32) {
		srv.Inject(birdtest.StatusBefore(500))
		require.NoError(t, creating(manage.EmailBroadcastCreateParams{Send: manage.Set(false)})(t.Context(), manage.New(srv.Client())))
		assert.EqualValues(t, 1, runs.Load())
	})
}

func TestCostlyCall_FollowsTheRuleThroughPostToo(t *testing.T) {
	forgetful(t, func(t *testing.T, srv *birdtest.Server, runs *atomic.Int32) {
		client := srv.Client()
		srv.Inject(birdtest.StatusBefore(500))
		err := client.Post(t.Context(), "/v1/email/broadcasts", []byte(`{ "send" : true }`), nil)
		require.ErrorIs(t, err, bird.ErrUnsafeToResend)

		// Someone has read the list, and it has no such broadcast.
		op := testkit.Failure(t, err).Operation()
		op.InDoubtSince = time.Time{}
		require.NoError(t, client.Submit(t.Context(), op, nil))
		assert.EqualValues(t, 1, runs.Load())
	})
}
