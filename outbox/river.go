package outbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

// This is the only file that uses River. A job is a turn at a lane: it has a
// worker, on any machine, take what the ledger says is due there. So a job that
// is spare does no harm, and for one that is lost or late the sweep takes the turn.

const (
	turnQueue = "bird_outbox_turns"
	// version1Kind is that of the jobs of schema version 1, which had one per request.
	version1Kind = "bird_outbox"
)

type turnJob struct {
	Lane string `json:"lane"`
}

func (turnJob) Kind() string { return "bird_outbox_turn" }

// engine is River, apart from what depends on the type of a transaction.
type engine interface {
	// version is that of River's latest migration.
	version() int
	// start has turn called for each job until ctx ends, and returns a wait for the end of that.
	start(ctx context.Context, turn func(lane string), logger *slog.Logger) (wait func(), err error)
	// clean deletes the jobs that no leader will.
	clean(ctx context.Context) error
}

type riverEngine[Tx any] struct {
	driver riverdriver.Driver[Tx]
	// schema is empty on SQLite.
	schema   string
	inserter *river.Client[Tx]
	migrator *rivermigrate.Migrator[Tx]
}

func newRiverEngine[Tx any](driver riverdriver.Driver[Tx], schema string) (e *riverEngine[Tx], err error) {
	e = &riverEngine[Tx]{driver: driver, schema: schema}
	quiet := slog.New(slog.DiscardHandler)
	if e.inserter, err = river.NewClient(driver, &river.Config{Schema: schema, Logger: quiet, FetchCooldown: time.Millisecond}); err != nil {
		return nil, err
	}
	e.migrator, err = rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: quiet})
	return e, err
}

func (e *riverEngine[Tx]) version() int { return len(e.migrator.AllVersions()) }

// migrateOnce applies River's next migration, and reports whether there was one.
// Some cannot share a transaction with the next.
func (e *riverEngine[Tx]) migrateOnce(ctx context.Context, tx Tx) (bool, error) {
	//nolint:staticcheck // It is deprecated for taking several steps at once. Here the transaction is the lock.
	result, err := e.migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{MaxSteps: 1})
	return err == nil && len(result.Versions) > 0, err
}

// offerTurn inserts a job, which River announces to the workers when tx commits.
func (e *riverEngine[Tx]) offerTurn(ctx context.Context, tx Tx, lane string, t tier) error {
	_, err := e.inserter.InsertTx(ctx, tx, turnJob{lane}, &river.InsertOpts{Queue: turnQueue, Priority: 1 + int(min(t, tierBulk)), MaxAttempts: 1})
	return err
}

func (e *riverEngine[Tx]) start(ctx context.Context, turn func(string), logger *slog.Logger) (func(), error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[turnJob]) error {
		turn(job.Args.Lane)
		return nil
	}))
	client, err := river.NewClient(e.driver, &river.Config{
		Schema: e.schema, Queues: map[string]river.QueueConfig{turnQueue: {MaxWorkers: 100}}, Workers: workers,
		Logger:        slog.New(warnings{logger.Handler(), ctx}),
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 10 * time.Second, JobTimeout: -1,
		CompletedJobRetentionPeriod: time.Minute,
		// A SQLite file may hold the application's own River, whose jobs a leader of
		// ours would discard.
		LeaderElectionDisabled: e.schema == "",
	})
	if err == nil {
		err = client.Start(ctx)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil { // River waits only 10 seconds for a busy database
		logger.WarnContext(ctx, "bird outbox: starting timed out, and will be tried again", "error", err)
		return e.start(ctx, turn, logger)
	}
	if err != nil {
		return nil, err
	}
	return func() { <-client.Stopped() }, nil
}

func (e *riverEngine[Tx]) clean(ctx context.Context) error {
	const chunk = 1000
	// A worker of version 1 replaces a job that it still needs.
	spent := []*river.JobDeleteManyParams{river.NewJobDeleteManyParams().Kinds(version1Kind)}
	if e.schema == "" {
		spent = append(spent, river.NewJobDeleteManyParams().Kinds(turnJob{}.Kind()).
			States(rivertype.JobStateCompleted, rivertype.JobStateCancelled, rivertype.JobStateDiscarded))
	}
	for _, jobs := range spent {
		for more := true; more; {
			deleted, err := e.inserter.JobDeleteMany(ctx, jobs.First(chunk))
			if err != nil {
				return err
			}
			more = len(deleted.Jobs) == chunk
		}
	}
	return nil
}

// warnings keeps out of the log River's progress reports, and its complaints about being stopped.
type warnings struct {
	slog.Handler
	run context.Context
}

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.run.Err() == nil && w.Handler.Enabled(ctx, level)
}
