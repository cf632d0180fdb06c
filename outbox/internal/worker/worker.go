// Package worker is one run of an outbox. The parts that do the work are in packages send, follow and
// trust. The worker gives them what they share: a context, goroutines that it waits for, a way to write,
// and a way to ride out errors.
//
// The ledger wakes the parts. It does so after each write of this process, and after each poll. A worker
// polls when the ledger has named a time, when another process sends a notice, and now and then besides.
// A worker also cleans the ledger. No worker leads the others.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// WriteTimeout bounds a worker's write to the ledger.
	WriteTimeout = 30 * time.Second
	// AskTimeout bounds the outbox's own questions to Bird, which must not hold up a start for long.
	AskTimeout = 3 * time.Second
)

// Config is what a worker works with.
type Config struct {
	Ledger *ledger.Ledger
	Rules  plan.Rules
	Logger *slog.Logger
	// Limit is zero for a run with no deadline.
	Limit Limit
	// Sender is asked what it knows of the quotas. A claim gets its own from [Trust].
	Sender bridge.Sender
	// BirdsTime returns what Bird's clock reads at a time of ours, and zero if that is not known.
	BirdsTime func(time.Time) time.Time
	// Callbacks are the kinds that it makes.
	Callbacks []model.TaskKind
	// RestoreTraces returns the context for a request to Bird, given the tracer's text of each entry.
	RestoreTraces func(ctx context.Context, traces []string) context.Context
}

// Trust is how the parts act on the ledger, where that is only safe if it is their workspace's and up to date.
type Trust interface {
	// Write is [Worker.Write] once that is so. It returns a sender that keeps to the API key which
	// was checked. Its error is a *model.Held if the key is in question.
	Write(do func(*ledger.Tx)) (bridge.Sender, error)
}

// Worker is what the parts of one run share.
type Worker struct {
	Config

	ctx       context.Context
	stop      context.CancelCauseFunc
	startedAt time.Time
	// jumpsAskedAbout counts those of the ledger's clock after which it has asked for Bird's time.
	jumpsAskedAbout atomic.Int64
	pollDue         wait.Signal
	running         sync.WaitGroup
	// cleaned is closed once the ledger has had its first cleaning.
	cleaned chan struct{}
	// The parts add to these before the worker runs.
	watchers                []func(ledger.Work)
	afterFailure, lastSteps []func()
}

// New returns a worker that stops when ctx ends. The caller starts its parts, and then has to run it.
func New(ctx context.Context, config Config) *Worker {
	w := &Worker{Config: config, startedAt: time.Now(), pollDue: wait.NewSignal(), cleaned: make(chan struct{})}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	return w
}

// Context ends when the worker is to stop.
func (w *Worker) Context() context.Context { return w.ctx }

// Lingering returns a context that ends some time after the worker stops, or else at its cut-off.
func (w *Worker) Lingering(d time.Duration) context.Context {
	longer, stop := wait.Lingering(w.ctx, d)
	bounded, release := w.Limit.Bound(longer)
	w.Finally(release)
	w.Finally(stop)
	return bounded
}

// PollSoon has the parts woken for whatever is due.
func (w *Worker) PollSoon() { w.pollDue.Raise() }

// Moment returns that of a transaction.
func (w *Worker) Moment(tx *ledger.Tx) plan.Moment {
	clock := tx.Header().Clock
	return plan.Moment{Rules: w.Rules, Now: clock.Now, BirdsNow: w.BirdsTime(clock.NotBefore(clock.Now)), WorkingSince: clock.AtLeast(w.startedAt)}
}

// Write makes one that a stop does not cut off.
func (w *Worker) Write(do func(*ledger.Tx)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), WriteTimeout)
	defer cancel()
	return w.Ledger.Write(ctx, do)
}

// Traced returns the context for a request to Bird about some entries, with what the tracer kept of each.
func (w *Worker) Traced(ctx context.Context, entries ...model.Entry) context.Context {
	return w.RestoreTraces(ctx, slice.Map(entries, func(e model.Entry) string { return e.Trace }))
}

// IsFatal reports whether an error means that this process must leave the outbox alone.
func IsFatal(err error) bool {
	return errors.Is(err, model.ErrSchemaTooNew) || errors.Is(err, model.ErrWrongWorkspace)
}

// Report logs an error of the ledger's that the worker rides out, or stops it for a fatal one. The error can be nil.
func (w *Worker) Report(doing string, err error) {
	_, isHeld := errors.AsType[*model.Held](err)
	switch {
	case err == nil, isHeld: // the lanes tell of a hold
	case IsFatal(err):
		w.stop(err)
	case w.ctx.Err() == nil || !errors.Is(err, w.ctx.Err()):
		for _, step := range w.afterFailure {
			step()
		}
		w.Logger.Error("bird outbox: "+doing+" failed, and will be tried again", "error", err)
	}
}

// AfterFailure has a step taken at each error that the worker rides out.
func (w *Worker) AfterFailure(step func()) { w.afterFailure = append(w.afterFailure, step) }
