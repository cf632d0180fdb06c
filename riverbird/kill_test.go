package riverbird_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/enginetest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/riverbird"
)

func TestMain(m *testing.M) { enginetest.Main(m, work) }

// killArgs are for the module if they have an operation, and otherwise for the obvious worker.
type killArgs struct {
	Module riverbird.Args
	Job    enginetest.Job
}

func (killArgs) Kind() string { return "kill" }

type killWorker struct {
	river.WorkerDefaults[killArgs]
	client *bird.Client
}

func (killWorker) Timeout(job *river.Job[killArgs]) time.Duration { return job.Args.Job.Timeout }

// NextRetry keeps a job that was rescued several times from waiting for minutes.
func (killWorker) NextRetry(*river.Job[killArgs]) time.Time { return time.Now().Add(time.Second) }

func (w killWorker) Work(ctx context.Context, job *river.Job[killArgs]) error {
	if job.Args.Module.Operation != nil {
		return riverbird.Send(ctx, w.client, job.JobRow, job.Args.Module)
	}
	msg, err := w.client.Email.Send(ctx, job.Args.Job.Email, option.WithIdempotencyKey(job.Args.Job.Key))
	if err != nil {
		return err
	}
	return river.RecordOutput(ctx, riverbird.Output{Outcome: bird.OutcomeAccepted, IDs: []string{msg.ID}})
}

func work(client *bird.Client, schema string) error {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, postgresURL)
	if err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, killWorker{client: client})
	config := configOf(workers, schema)
	config.JobTimeout, config.RescueStuckJobsAfter = 3*time.Second, 5*time.Second
	jobs, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		return err
	}
	if err := jobs.Start(ctx); err != nil {
		return err
	}
	select {}
}

func TestKills(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	enginetest.KillWorkers(t, func(t *testing.T) enginetest.Engine {
		q, preparer := openPgx(t, nil), birdtest.New(t).Client()
		return enginetest.Engine{Place: q.schema, Add: func(job enginetest.Job, obvious bool) func() enginetest.Ending {
			args := killArgs{Job: job}
			if !obvious {
				op, err := preparer.Email.PrepareSend(job.Email, option.WithIdempotencyKey(job.Key))
				require.NoError(t, err)
				args.Module.Operation = op
			}
			id := q.insert(args, nil)
			return func() enginetest.Ending {
				output := outputOf(t, q.end(id))
				return enginetest.Ending{Outcome: output.Outcome, ID: strings.Join(output.IDs, " ")}
			}
		}}
	})
}
