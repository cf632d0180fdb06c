package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
)

const (
	// grace is how long sends in flight get to finish when Run stops.
	grace = 10 * time.Second
	// writeTimeout bounds a worker's write to the ledger.
	writeTimeout = 30 * time.Second
	// fetchCooldown is River's pause between fetches, whose default caps the rate.
	fetchCooldown = 2 * time.Millisecond
	// maxPause bounds how long one rate limit holds up a whole queue.
	maxPause = time.Minute
)

// Run sends what is pending until ctx ends. It then gives the sends in flight
// 10 seconds to finish, records what is known of them, and returns nil.
//
// It returns an error only if it cannot start. After that it logs the database's
// errors and rides them out. Any number of processes can run one outbox.
func (b *Box) Run(ctx context.Context) error {
	if b.client == nil {
		return errNoClient
	}
	b.running.RLock()
	defer b.running.RUnlock()
	if b.life.Err() != nil {
		return errors.New("outbox: it is closed")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(b.life, stop)()

	jobs, err := b.start(ctx)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("outbox: starting: %w", err)
	}
	var chores sync.WaitGroup
	for _, chore := range b.chores() {
		chores.Go(func() { b.repeat(ctx, chore) })
	}
	chores.Wait()
	if err == nil {
		<-jobs.Stopped()
	}

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	b.report("calling back", b.notify(last))
	return nil
}

func (b *Box) start(ctx context.Context) (scheduler, error) {
	// Before River, which reports a locked database only as a timeout.
	if err := b.heal(ctx); err != nil {
		return nil, err
	}
	jobs, err := b.newRiver(b.riverConfig(ctx))
	if err != nil {
		return nil, err
	}
	return jobs, jobs.Start(ctx)
}

func (b *Box) riverConfig(run context.Context) river.Config {
	queues := map[string]river.QueueConfig{
		queueEmail: {MaxWorkers: b.config.workers}, queueBatch: {MaxWorkers: b.config.workers},
		queueOther: {MaxWorkers: b.config.workers}, queueLarge: {MaxWorkers: min(b.config.workers, 2)},
	}
	w := &worker{
		box: b, run: run, pausedUntil: map[string]*atomic.Int64{},
		claims:    newGroup(bounded(run, b.takeClaims)),
		decisions: newGroup(bounded(run, b.record)),
	}
	for name := range queues {
		w.pausedUntil[name] = new(atomic.Int64)
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	return river.Config{
		Queues: queues, Workers: workers, Logger: slog.New(warnings{b.config.logger.Handler()}),
		FetchCooldown: fetchCooldown, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: -1, SoftStopTimeout: grace,
		// The sweep does a leader's work, and sooner after a crash. On SQLite a leader
		// of ours would also discard the jobs of the application's own River client.
		LeaderElectionDisabled: true,
	}
}

// bounded lets a write outlive the run, so that a shutdown loses no result.
func bounded[T any](run context.Context, write func(context.Context, []T) error) func([]T) error {
	return func(items []T) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(run), writeTimeout)
		defer cancel()
		return write(ctx, items)
	}
}

type worker struct {
	river.WorkerDefaults[job]
	box         *Box
	run         context.Context
	claims      *group[*claim]
	decisions   *group[*decision]
	pausedUntil map[string]*atomic.Int64 // by queue, in Unix nanoseconds
}

// Work never fails a job. Whatever is left undone, the sweep finds in the ledger.
func (w *worker) Work(ctx context.Context, j *river.Job[job]) error {
	paused := w.pausedUntil[j.Queue]
	if !sleep(w.run, min(time.Until(time.Unix(0, paused.Load())), maxPause)) {
		return nil
	}
	c := &claim{request: request{wireKey: j.Args.WireKey}}
	if err := w.claims.do(c); err != nil || c.lease == "" {
		w.box.report("claiming an entry", err)
		return nil
	}
	held, stop := w.box.hold(ctx, c)
	d := w.box.attempt(held, c)
	stop()
	if d.untried && c.doubt.IsZero() {
		paused.Store(time.Now().Add(min(d.wait, maxPause)).UnixNano())
	}
	// A result is held through an outage of the database, because after a long one
	// Bird may no longer be asked. The lease still fences a late write.
	err := w.decisions.do(d)
	w.box.report("recording a result", err)
	for err != nil && sleep(w.run, time.Second) {
		err = w.decisions.do(d)
	}
	return nil
}

func (b *Box) report(doing string, err error) {
	if err != nil {
		b.config.logger.Error("bird outbox: "+doing+" failed, and will be tried again", "error", err)
	}
}

// warnings keeps River's progress reports out of the log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
