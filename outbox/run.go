package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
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

	w := newWorker(ctx, b)
	jobs, err := b.start(ctx, w)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("outbox: starting: %w", err)
	}
	var background sync.WaitGroup
	background.Go(w.recordAll)
	for _, chore := range b.chores() {
		background.Go(func() { b.repeat(ctx, chore) })
	}
	if err == nil {
		<-jobs.Stopped()
	}
	close(w.decisions)
	background.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	b.report("calling back", b.notify(last))
	return nil
}

func (b *Box) start(ctx context.Context, w *worker) (scheduler, error) {
	// Before River, which reports a locked database only as a timeout.
	if err := b.heal(ctx); err != nil {
		return nil, err
	}
	jobs, err := b.newRiver(b.riverConfig(w))
	if err != nil {
		return nil, err
	}
	return jobs, jobs.Start(ctx)
}

func (b *Box) riverConfig(w *worker) river.Config {
	limits := map[string]river.QueueConfig{}
	for _, queue := range queues {
		limits[queue] = river.QueueConfig{MaxWorkers: b.config.workers}
	}
	limits[queueLarge] = river.QueueConfig{MaxWorkers: min(b.config.workers, 2)}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	return river.Config{
		Queues: limits, Workers: workers, Logger: slog.New(warnings{b.config.logger.Handler()}),
		FetchCooldown: fetchCooldown, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: -1, SoftStopTimeout: grace,
		// The sweep does a leader's work, and sooner after a crash. On SQLite a leader
		// of ours would also discard the jobs of the application's own River client.
		LeaderElectionDisabled: true,
	}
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
