package postgres

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/oncebird/bird/outbox/internal/schedule"
)

// River schedules the workers. Its leader starts the sweep, which one of them runs, and which
// offers a job for each lane that has something due. So an idle worker does not read the ledger.

const (
	workQueue = "bird_outbox_work"

	sweepInterval = 2 * time.Second
	// offerInterval is the least time between two offers of one lane by one process. A worker
	// that has had a turn keeps looking for longer than that, every pollInterval.
	offerInterval, pollInterval = time.Second, 200 * time.Millisecond
	// longestSilence is how long a worker that gets no job trusts that another gets them.
	longestSilence = 2 * time.Minute
)

// task is the one kind of job.
type task struct {
	Do       chore             `json:"do"`
	Lane     string            `json:"lane,omitempty"`
	Callback schedule.Callback `json:"callback,omitempty"`
}

// queueOf returns the one that is worked only by those that have a callback.
func queueOf(callback schedule.Callback) string { return "bird_outbox_" + string(callback) }

type chore string

const (
	takeTurn chore = "turn"
	callBack chore = "callbacks"
	sweep    chore = "sweep"
	clean    chore = "clean"
)

func (task) Kind() string { return "bird_outbox_task" }

func (t task) InsertOpts() river.InsertOpts {
	if t.Do == callBack {
		return river.InsertOpts{Queue: queueOf(t.Callback), MaxAttempts: 1}
	}
	return river.InsertOpts{Queue: workQueue, MaxAttempts: 1}
}

// jobs is the [schedule.Scheduler] of PostgreSQL.
type jobs[Tx any] struct {
	driver   riverdriver.Driver[Tx]
	schema   string
	logger   *slog.Logger
	inserter *river.Client[Tx]

	mu        sync.Mutex
	offeredAt map[string]time.Time // by lane
}

var quiet = slog.New(slog.DiscardHandler)

func newJobs[Tx any](driver riverdriver.Driver[Tx], schema string, logger *slog.Logger) (*jobs[Tx], error) {
	inserter, err := river.NewClient(driver, &river.Config{Schema: schema, Logger: quiet, FetchCooldown: time.Millisecond})
	return &jobs[Tx]{driver: driver, schema: schema, logger: logger, inserter: inserter, offeredAt: map[string]time.Time{}}, err
}

// migrate brings River's tables up to date. Some of its steps cannot share a transaction.
func (j *jobs[Tx]) migrate(ctx context.Context, transact func(func(Tx) error) error) error {
	migrator, err := rivermigrate.New(j.driver, &rivermigrate.Config{Schema: j.schema, Logger: quiet})
	if err != nil {
		return err
	}
	if current, err := migrator.Validate(ctx, nil); err != nil || current.OK {
		return err
	}
	for more := true; more && err == nil; {
		err = transact(func(tx Tx) error {
			//nolint:staticcheck // It is deprecated for taking several steps at once. Here the transaction is the lock.
			result, err := migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{MaxSteps: 1})
			more = err == nil && len(result.Versions) > 0
			return err
		})
		if stateOf(err) == lockNotAvailable { // a running worker had the table
			more, err = true, ctx.Err()
		}
	}
	return err
}

func (j *jobs[Tx]) Poll() time.Duration { return pollInterval }

// offerTurn inserts a job, which River announces to the workers when tx commits.
func (j *jobs[Tx]) offerTurn(ctx context.Context, tx Tx, lane string) error {
	j.mu.Lock()
	recent := time.Since(j.offeredAt[lane]) < offerInterval
	if !recent {
		j.offeredAt[lane] = time.Now()
	}
	j.mu.Unlock()
	if recent {
		return nil
	}
	_, err := j.inserter.InsertTx(ctx, tx, task{Do: takeTurn, Lane: lane}, nil)
	return err
}

// offer hands out what a sweep has found. What it cannot, this worker takes itself.
func (j *jobs[Tx]) offer(ctx context.Context, due schedule.Due, work schedule.Work) {
	var tasks []river.InsertManyParams
	for _, lane := range due.Lanes {
		tasks = append(tasks, river.InsertManyParams{Args: task{Do: takeTurn, Lane: lane}})
	}
	for _, callback := range due.Callbacks {
		if slices.Contains(work.Callbacks(), callback) {
			work.CallBack(callback)
			continue
		}
		// If no worker has that callback, one job waits for good.
		waiting, err := j.inserter.JobList(ctx, river.NewJobListParams().Queues(queueOf(callback)).States(rivertype.JobStateAvailable).First(1))
		if err == nil && len(waiting.Jobs) == 0 {
			tasks = append(tasks, river.InsertManyParams{Args: task{Do: callBack, Callback: callback}})
		}
	}
	if len(tasks) == 0 {
		return
	}
	if _, err := j.inserter.InsertMany(ctx, tasks); err != nil {
		due.Give(work)
	}
}

func (j *jobs[Tx]) Run(ctx context.Context, work schedule.Work) error {
	health := new(riverHealth)
	health.lastJob.Store(time.Now().UnixNano())
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[task]) error {
		health.lastJob.Store(time.Now().UnixNano())
		switch job.Args.Do {
		case takeTurn:
			work.Turn(job.Args.Lane)
		case callBack:
			work.CallBack(job.Args.Callback)
		case sweep:
			j.offer(ctx, work.Sweep(), work)
		case clean:
			work.Clean()
		}
		return nil
	}))
	work.Sweep().Give(work)
	client, err := j.start(ctx, workers, work.Callbacks(), slog.New(warnings{j.logger.Handler(), ctx, health}))
	if err != nil {
		return err
	}

	// A worker has swept for itself at its start, and does so whenever River may not be doing its part.
	schedule.Every(ctx, sweepInterval, func() {
		if silent := time.Since(time.Unix(0, health.lastJob.Load())) > longestSilence; health.complained.Swap(false) || silent {
			health.lastJob.Store(time.Now().UnixNano())
			work.Sweep().Give(work)
		}
	})
	<-client.Stopped()
	return nil
}

func (j *jobs[Tx]) start(ctx context.Context, workers *river.Workers, callbacks []schedule.Callback, logger *slog.Logger) (*river.Client[Tx], error) {
	queues := map[string]river.QueueConfig{workQueue: {MaxWorkers: 100}}
	for _, callback := range callbacks {
		queues[queueOf(callback)] = river.QueueConfig{MaxWorkers: 1}
	}
	every := func(interval time.Duration, do chore) *river.PeriodicJob {
		return river.NewPeriodicJob(river.PeriodicInterval(interval),
			func() (river.JobArgs, *river.InsertOpts) { return task{Do: do}, nil }, &river.PeriodicJobOpts{RunOnStart: true})
	}
	for {
		client, err := river.NewClient(j.driver, &river.Config{
			Schema: j.schema, Queues: queues, Workers: workers, Logger: logger,
			PeriodicJobs: []*river.PeriodicJob{every(sweepInterval, sweep), every(schedule.CleanInterval, clean)},
			// Behind a pooler and with database/sql, no notification comes.
			FetchCooldown: 10 * time.Millisecond, FetchPollInterval: time.Second,
			JobTimeout: 30 * time.Minute, CompletedJobRetentionPeriod: time.Minute,
		})
		if err == nil {
			err = client.Start(ctx)
		}
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil { // River waits only 10 seconds for a busy database
			return client, err
		}
		j.logger.WarnContext(ctx, "bird outbox: starting timed out, and will be tried again", "error", err)
	}
}

// riverHealth is what a worker can tell of its River client.
type riverHealth struct {
	// lastJob is in Unix nanoseconds.
	lastJob    atomic.Int64
	complained atomic.Bool
}

// warnings keeps out of the log River's progress reports, and its complaints about being stopped.
type warnings struct {
	slog.Handler
	run    context.Context
	health *riverHealth
}

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	if level >= slog.LevelError {
		w.health.complained.Store(true)
	}
	return level >= slog.LevelWarn && w.run.Err() == nil && w.Handler.Enabled(ctx, level)
}
