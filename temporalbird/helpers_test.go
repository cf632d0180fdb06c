package temporalbird_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/enginetest"
	"github.com/oncebird/bird/temporalbird"
)

var (
	quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	sends *temporalbird.Activities
	// server is started by the first test that needs it.
	server *testsuite.DevServer
)

func TestMain(m *testing.M) {
	enginetest.Main(m, work)
	if server != nil {
		_ = server.Stop() // the tests have their results
	}
}

var startServer = sync.OnceValue(func() error {
	path, err := exec.LookPath("temporal")
	if err != nil {
		return err
	}
	if err := os.Setenv("TEMPORAL_VERSION_CHECK_DISABLED", "1"); err != nil {
		return err
	}
	server, err = testsuite.StartDevServer(context.Background(), testsuite.DevServerOptions{
		ExistingPath: path, ClientOptions: &client.Options{Logger: quiet}, Stdout: io.Discard, Stderr: io.Discard,
	})
	return err
})

// engine is a task queue of its own, on Temporal's development server.
type engine struct {
	client.Client
	t     *testing.T
	queue string
}

func newEngine(t *testing.T) engine {
	t.Helper()
	err := startServer()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("temporal is not on PATH")
	}
	require.NoError(t, err)
	return engine{server.Client(), t, rand.Text()}
}

// working returns an engine with a worker for one workflow.
func working[Workflow any](t *testing.T, mail *bird.Client, definition Workflow) engine {
	t.Helper()
	return workingWith(t, temporalbird.New(mail), definition)
}

func workingWith[Activities, Workflow any](t *testing.T, activities Activities, definition Workflow) engine {
	t.Helper()
	e := newEngine(t)
	w := worker.New(e.Client, e.queue, worker.Options{Interceptors: []interceptor.WorkerInterceptor{temporalbird.SizeCheck(temporalbird.PayloadLimit)}})
	w.RegisterActivity(activities)
	w.RegisterWorkflowWithOptions(definition, workflow.RegisterOptions{Name: "test"})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return e
}

func (e engine) start(args ...any) client.WorkflowRun {
	e.t.Helper()
	run, err := e.ExecuteWorkflow(e.t.Context(), client.StartWorkflowOptions{TaskQueue: e.queue, WorkflowExecutionTimeout: time.Hour}, "test", args...)
	require.NoError(e.t, err)
	return run
}

// ending is what a workflow makes of a send.
type ending struct {
	ID, Error string
	temporalbird.Failure
}

func (e engine) end(run client.WorkflowRun) (result ending) {
	e.t.Helper()
	require.NoError(e.t, run.Get(e.t.Context(), &result))
	return result
}

func endingOf(ctx workflow.Context, send workflow.Future) (ending, error) {
	var msg struct{ ID string }
	err := send.Get(ctx, &msg)
	result := ending{ID: msg.ID, Failure: temporalbird.FailureOf(err)}
	if result.Outcome = temporalbird.OutcomeOf(err); err != nil {
		result.Error = err.Error()
	}
	return result, nil
}

// sending returns a workflow that sends an email. Its options need no timeout.
func sending(email bird.EmailSendParams, options workflow.ActivityOptions) func(workflow.Context) (ending, error) {
	options.StartToCloseTimeout = cmp.Or(options.StartToCloseTimeout, time.Minute)
	return func(ctx workflow.Context) (ending, error) {
		return endingOf(ctx, workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), sends.SendEmail, email))
	}
}
