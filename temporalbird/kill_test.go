package temporalbird_test

import (
	"context"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/enginetest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/temporalbird"
)

type obvious struct{ client *bird.Client }

func (o *obvious) Send(ctx context.Context, job enginetest.Job) (*bird.EmailMessage, error) {
	return o.client.Email.Send(ctx, job.Email, option.WithIdempotencyKey(job.Key))
}

func sendJob(ctx workflow.Context, job enginetest.Job, isObvious bool) (ending, error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, job.Timeout)
	if isObvious {
		return endingOf(ctx, workflow.ExecuteActivity(ctx, (*obvious)(nil).Send, job))
	}
	return endingOf(ctx, workflow.ExecuteActivity(ctx, sends.SendEmail, job.Email))
}

func work(mail *bird.Client, place string) error {
	address, queue, _ := strings.Cut(place, " ")
	temporal, err := client.Dial(client.Options{HostPort: address, Logger: quiet})
	if err != nil {
		return err
	}
	w := worker.New(temporal, queue, worker.Options{})
	w.RegisterActivity(temporalbird.New(mail))
	w.RegisterActivity(&obvious{mail})
	w.RegisterWorkflowWithOptions(sendJob, workflow.RegisterOptions{Name: "test"})
	return w.Run(nil)
}

func TestKills(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	enginetest.KillWorkers(t, func(t *testing.T) enginetest.Engine {
		e := newEngine(t)
		return enginetest.Engine{Place: server.FrontendHostPort() + " " + e.queue, Add: func(job enginetest.Job, isObvious bool) func() enginetest.Ending {
			run := e.start(job, isObvious)
			return func() enginetest.Ending {
				result := e.end(run)
				return enginetest.Ending{Outcome: result.Outcome, ID: result.ID}
			}
		}}
	})
}
