package temporalbird_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/temporalbird"
	"github.com/oncebird/bird/transport"
)

func TestActivities_SendOnEachChannel(t *testing.T) {
	t.Parallel()
	type results struct {
		Email        bird.EmailMessage
		Emails       bird.EmailBatch
		SMS          bird.SMSMessage
		Texts        bird.SMSBatch
		WhatsApp     bird.WhatsAppMessage
		Call         bird.VoiceCall
		Verification bird.Verification
	}
	call := testkit.Reminder()
	call.Sequence = bird.Ask("Press 1.", "en", "1")
	srv := birdtest.New(t)
	e := working(t, srv.Client(), func(ctx workflow.Context) (r results, err error) {
		ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
		err = errors.Join(
			workflow.ExecuteActivity(ctx, sends.SendEmail, testkit.Welcome()).Get(ctx, &r.Email),
			workflow.ExecuteActivity(ctx, sends.SendEmailBatch, testkit.BatchOf(2)).Get(ctx, &r.Emails),
			workflow.ExecuteActivity(ctx, sends.SendSMS, testkit.Pickup()).Get(ctx, &r.SMS),
			workflow.ExecuteActivity(ctx, sends.SendSMSBatch, bird.SMSSendBatchParams{Messages: []bird.SMSSendParams{testkit.Pickup()}}).Get(ctx, &r.Texts),
			workflow.ExecuteActivity(ctx, sends.SendWhatsApp, testkit.Shipped()).Get(ctx, &r.WhatsApp),
			workflow.ExecuteActivity(ctx, sends.CreateCall, call).Get(ctx, &r.Call),
			workflow.ExecuteActivity(ctx, sends.CreateVerification, bird.VerifyCreateParams{To: testkit.Ida}).Get(ctx, &r.Verification),
		)
		return r, err
	})
	run := e.start()
	var got results
	require.NoError(t, run.Get(t.Context(), &got))

	require.Len(t, srv.Requests(), 7)
	assert.Equal(t, srv.Emails()[0].ID, got.Email.ID)
	assert.Equal(t, srv.Emails()[2].ID, got.Emails.Data[1].ID)
	assert.Equal(t, srv.SMS()[0].ID, got.SMS.ID)
	assert.Equal(t, srv.SMS()[1].ID, got.Texts.Data[0].ID)
	assert.Equal(t, srv.WhatsApp()[0].ID, got.WhatsApp.ID)
	assert.Equal(t, srv.Calls()[0].ID, got.Call.ID)
	assert.NotEmpty(t, got.Verification.ID)
	assert.Equal(t, "temporal/"+run.GetRunID()+"/5", srv.Emails()[0].Key)
}

func TestActivities_KeepEveryFieldOfAnEmail(t *testing.T) {
	t.Parallel()
	srv, email := birdtest.New(t), testkit.EveryField()
	delete(email.Metadata, "at") // it arrives as a string, in its own time zone
	email.Metadata["z"], email.ScheduledAt = 1<<53-1, time.Now().Add(time.Hour)
	e := working(t, srv.Client(), sending(email, workflow.ActivityOptions{}))
	e.end(e.start())

	sent := srv.Requests()[0]
	direct, err := srv.Client().Email.PrepareSend(email, option.WithIdempotencyKey(sent.Key))
	require.NoError(t, err)
	assert.Equal(t, string(direct.Body), string(sent.Body))
}

func TestErrors_AreReadableInTheWorkflow(t *testing.T) {
	t.Parallel()
	once := workflow.ActivityOptions{RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}}
	for name, row := range map[string]struct {
		fault   birdtest.Fault
		option  option.RequestOption
		options workflow.ActivityOptions
		want    temporalbird.Failure
	}{
		"rejected":        {fault: birdtest.StoredRefusal(422), want: temporalbird.Failure{Outcome: bird.OutcomeRejected, Status: 422}},
		"not executed":    {fault: birdtest.StatusBefore(401), options: once, want: temporalbird.Failure{Outcome: bird.OutcomeNotExecuted, Status: 401}},
		"out of attempts": {fault: birdtest.StatusBefore(500), options: once, want: temporalbird.Failure{Status: 500}},
		"unresolved":      {fault: birdtest.DropBefore(), option: option.WithoutResend(), want: temporalbird.Failure{Unresolved: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv := birdtest.New(t)
			srv.Inject(row.fault)
			e := working(t, srv.Client(row.option, option.WithAPIKey("bk_us1_secretsecret")), sending(testkit.Welcome(), row.options))
			run := e.start()
			got := e.end(run)

			assert.Equal(t, got.Status != 0, got.Code != "")
			row.want.Key, row.want.Code = srv.Requests()[0].Key, got.Code
			assert.Equal(t, row.want, got.Failure)
			assert.Empty(t, srv.Emails())
			for events := e.GetWorkflowHistory(t.Context(), run.GetID(), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
				event, err := events.Next()
				require.NoError(t, err)
				assert.NotContains(t, event.String(), "secretsecret")
			}
		})
	}
}

func TestErrors_ATimeoutHidesNoSendBehindAnEarlierRefusal(t *testing.T) {
	t.Parallel()
	srv := birdtest.New(t)
	srv.Inject(birdtest.StatusBefore(401))
	frozen := option.WithAttemptHook(func(_ context.Context, a transport.Attempt) {
		if a.Err == nil {
			<-t.Context().Done()
		}
	})
	options := workflow.ActivityOptions{StartToCloseTimeout: 3 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 2}}
	e := working(t, srv.Client(frozen), sending(testkit.Welcome(), options))
	got := e.end(e.start())
	assert.Contains(t, got.Error, "not_executed", "Temporal gives the earlier error as the cause")
	assert.Equal(t, bird.OutcomeUnknown, got.Outcome)
	assert.Len(t, srv.Emails(), 1)
}

func TestRetries_WaitAsLongAsBirdSays(t *testing.T) {
	t.Parallel()
	srv := birdtest.New(t)
	srv.Inject(birdtest.RateLimited(15 * time.Minute))
	e := working(t, srv.Client(), sending(testkit.Welcome(), workflow.ActivityOptions{}))
	run := e.start()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		state, err := e.WorkflowService().DescribeWorkflowExecution(t.Context(), &workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: "default", Execution: &common.WorkflowExecution{WorkflowId: run.GetID()},
		})
		require.NoError(c, err)
		require.Len(c, state.PendingActivities, 1)
		failed := state.PendingActivities[0].GetLastFailure().GetApplicationFailureInfo()
		assert.Equal(c, "bird.not_executed", failed.GetType())
		assert.InDelta(c, 900, failed.GetNextRetryDelay().GetSeconds(), 3)
	}, time.Minute, 100*time.Millisecond)
}

// restarted has a new client for each attempt, as one that remembered its keys would hide a lost note.
type restarted struct {
	srv    *birdtest.Server
	option option.RequestOption
}

func (r *restarted) SendEmail(ctx context.Context, email bird.EmailSendParams) (*bird.EmailMessage, error) {
	return temporalbird.New(r.srv.Client(r.option)).SendEmail(ctx, email)
}

func TestRetries_DoNotSendTwice(t *testing.T) {
	t.Parallel()
	hang := func(t *testing.T) { <-t.Context().Done() }
	for name, row := range map[string]struct {
		options workflow.ActivityOptions
		faults  []birdtest.Fault
		// die ends the attempt of the last fault.
		die func(*testing.T)
	}{
		"after refusals":            {faults: []birdtest.Fault{birdtest.StatusBefore(401), birdtest.StatusBefore(403), birdtest.StatusAfter(500).ForgettingKey()}},
		"a panic after the send":    {faults: []birdtest.Fault{birdtest.DropAfter().ForgettingKey()}, die: func(*testing.T) { panic("killed") }},
		"a death after a refusal":   {workflow.ActivityOptions{StartToCloseTimeout: 3 * time.Second}, []birdtest.Fault{birdtest.StatusBefore(401), birdtest.DropAfter().ForgettingKey()}, hang},
		"a short timeout":           {options: workflow.ActivityOptions{StartToCloseTimeout: 2 * time.Second}, faults: []birdtest.Fault{birdtest.StallAfter().ForgettingKey()}},
		"a short heartbeat timeout": {workflow.ActivityOptions{HeartbeatTimeout: 3 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}}, []birdtest.Fault{birdtest.Slow(7 * time.Second)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv := birdtest.New(t, birdtest.WithListLag(3*time.Second))
			srv.Inject(row.faults...)
			var posts atomic.Int64
			dying := option.WithAttemptHook(func(_ context.Context, a transport.Attempt) {
				if a.Method == http.MethodPost && posts.Add(1) == int64(len(row.faults)) && row.die != nil {
					row.die(t)
				}
			})
			e := workingWith(t, &restarted{srv, dying}, sending(testkit.Welcome(), row.options))

			got := e.end(e.start())

			require.Len(t, srv.Emails(), 1)
			assert.Equal(t, srv.Emails()[0].ID, got.ID, got.Error)
			for i, request := range srv.Requests() {
				assert.Equal(t, i < len(row.faults), request.Method == http.MethodPost, "only what may have gone is looked for")
			}
		})
	}
}

func TestKey_AfterAReset(t *testing.T) {
	t.Parallel()
	for key, emails := range map[string]int{"": 2, "welcome/usr_1": 1} {
		srv := birdtest.New(t)
		e := working(t, srv.Client(), func(ctx workflow.Context) (ending, error) {
			if ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute); key != "" {
				ctx = temporalbird.WithKey(ctx, key)
			}
			return endingOf(ctx, workflow.ExecuteActivity(ctx, sends.SendEmail, testkit.Welcome()))
		})
		first := e.start()
		e.end(first)
		reset, err := e.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
			Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: first.GetID(), RunId: first.GetRunID()}, WorkflowTaskFinishEventId: 4,
		})
		require.NoError(t, err)
		got := e.end(e.GetWorkflow(t.Context(), first.GetID(), reset.RunId))

		require.Len(t, srv.Emails(), emails)
		assert.Equal(t, srv.Emails()[emails-1].ID, got.ID)
		assert.Equal(t, key != "", srv.Emails()[0].Key == key)
	}
}

func TestActivities_RejectWhatCannotGo(t *testing.T) {
	t.Parallel()
	large, rounded, mute := testkit.Welcome(), testkit.BatchOf(1), testkit.Reminder()
	large.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, 1_600_000)}}
	rounded.Messages[0].Parameters = map[string]any{"order": []any{map[string]int64{"id": 1<<53 + 1}}}
	mute.Sequence = bird.Say(" ", "en")
	for cause, send := range map[string]func(workflow.Context) workflow.Future{
		"payload limit is 2097152": func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(ctx, sends.SendEmail, large)
		},
		"give it as a string": func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(ctx, sends.SendEmailBatch, rounded)
		},
		"has no nodes": func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(ctx, sends.CreateCall, mute)
		},
		"to: ": func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(ctx, sends.SendEmail, testkit.WelcomeTo())
		},
		"idempotency key": func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(temporalbird.WithKey(ctx, bird.Key("welcome", "")), sends.SendEmail, testkit.Welcome())
		},
		"local activity": func(ctx workflow.Context) workflow.Future {
			ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
			return workflow.ExecuteLocalActivity(ctx, sends.SendEmail, testkit.Welcome())
		},
	} {
		srv := birdtest.New(t)
		e := working(t, srv.Client(), func(ctx workflow.Context) (ending, error) {
			return endingOf(ctx, send(workflow.WithStartToCloseTimeout(ctx, time.Minute)))
		})
		got := e.end(e.start())
		assert.Equal(t, bird.OutcomeRejected, got.Outcome, cause)
		assert.Contains(t, got.Error, cause)
		assert.Empty(t, srv.Requests(), cause)
	}
}

// A real server has no virtual time, so the tests below use the SDK's own stand-in for it.

func TestRetries_LoseNothingToAnAccountThatIsRefusedForADay(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(quiet)
		env, mail := suite.NewTestWorkflowEnvironment().SetTestTimeout(48*time.Hour), temporalbird.New(srv.Client())
		env.RegisterActivityWithOptions(func(ctx context.Context, email bird.EmailSendParams) (*bird.EmailMessage, error) {
			defer time.Sleep(6 * time.Hour) // the stand-in skips the backoff
			return mail.SendEmail(ctx, email)
		}, activity.RegisterOptions{Name: "SendEmail"})
		refusal := birdtest.StatusBefore(401)
		srv.Inject(refusal, refusal, refusal, refusal)

		env.ExecuteWorkflow(sending(testkit.Welcome(), workflow.ActivityOptions{StartToCloseTimeout: 48 * time.Hour}))

		var got ending
		require.NoError(t, env.GetWorkflowResult(&got))
		require.Len(t, srv.Emails(), 1, got.Error)
		assert.Equal(t, srv.Emails()[0].ID, got.ID, got.Error)
		assert.Equal(t, 24*time.Hour, srv.Emails()[0].CreatedAt.Sub(srv.Requests()[0].Time))
	})
}

func TestRetries_ReadAHeartbeatOfVersion1(t *testing.T) {
	details, err := os.ReadFile("testdata/heartbeat-v1.json")
	require.NoError(t, err)
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(quiet)
		env := suite.NewTestActivityEnvironment()
		env.RegisterActivity(temporalbird.New(srv.Client()))
		env.SetHeartbeatDetails(json.RawMessage(details))
		sent := testkit.Send(t, srv.Client(), testkit.Welcome(), option.WithIdempotencyKey("temporal/default-test-run-id/0"))
		time.Sleep(24 * time.Hour)

		result, err := env.ExecuteActivity(sends.SendEmail, testkit.Welcome())

		require.NoError(t, err)
		var found bird.EmailMessage
		require.NoError(t, result.Get(&found))
		assert.Equal(t, sent.ID, found.ID)
		assert.Len(t, srv.Emails(), 1)
	})
}
