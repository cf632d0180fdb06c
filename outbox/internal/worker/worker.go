// Package worker sends what a ledger says is due. It has the goroutines, the leases and the
// calls to Bird. What follows from each is decided in package plan.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

const (
	// writeTimeout bounds a worker's write to the ledger.
	writeTimeout = 30 * time.Second
	// resultsPatience is how long results wait for others to share their commit.
	resultsPatience = 15 * time.Millisecond
)

// Config is what a worker works with.
type Config struct {
	Ledger    *ledger.Ledger
	Scheduler schedule.Scheduler
	Courier   bridge.Courier
	Keys      *APIKeys
	// Client is the courier's, and Recorder takes in what it reads of fates.
	Client   *bird.Client
	Recorder *Recorder
	Rules    plan.Rules
	Logger   *slog.Logger
	// Sends is how many a lane makes at once, and Grace is their time after a stop.
	Sends int
	Grace time.Duration
	// These can be nil.
	Callback     func(context.Context, model.Standing) error
	FateCallback func(context.Context, model.Entry, plan.Delivery) error
	// Traced returns the context for an attempt or a look, given the tracer's text of each entry.
	Traced func(ctx context.Context, traces []string) context.Context
}

// Worker is one run of an outbox.
type Worker struct {
	config Config
	// run ends when the worker is to stop, and sending when its grace is over.
	run, sending context.Context
	stop         context.CancelCauseFunc
	endGrace     context.CancelFunc

	results   *sharedCommit[*result]
	restores  *restoreWatch
	follower  *follower
	callbacks map[schedule.Callback]mailbox
	aside     aside
	// checkedKey is the one that was last put before the ledger.
	checkedKey atomic.Pointer[APIKey]
	// Each of these wakes the goroutine of one chore.
	callbacksDue, deadlinePassed, keyUnconfirmed schedule.Signal

	mu    sync.Mutex
	lanes map[string]*lane
	// busy counts the goroutines of the lanes and of their claims.
	busy sync.WaitGroup
}

// New returns a worker that stops when ctx ends. The caller has to [Worker.Run] it.
func New(ctx context.Context, config Config) *Worker {
	config.Rules.StartedAt, config.Rules.CallsBack = time.Now(), config.Callback != nil
	w := &Worker{
		config: config, lanes: map[string]*lane{}, restores: newRestoreWatch(),
		callbacksDue: schedule.NewSignal(), deadlinePassed: schedule.NewSignal(), keyUnconfirmed: schedule.NewSignal(),
	}
	w.follower, w.callbacks = newFollower(w), w.mailboxes()
	w.checkedKey.Store(new(APIKey))
	w.run, w.stop = context.WithCancelCause(ctx)
	w.sending, w.endGrace = schedule.Lingering(w.run, config.Grace)
	w.results = &sharedCommit[*result]{write: w.record, weight: func(r *result) int { return r.members }, patience: resultsPatience}
	return w
}

// Run works until the context ends, and returns once nothing of the worker is left running.
// Its error means that it could not start, or that the outbox is not its own.
func (w *Worker) Run() error { return w.runWith(func() {}) }

// runWith also runs a chore, which has to return once the worker stops.
func (w *Worker) runWith(chore func()) error {
	defer w.endGrace()
	var chores sync.WaitGroup
	unconfirmed := w.confirmKey()
	if isFatal(unconfirmed) {
		w.stop(unconfirmed)
	}
	chores.Go(func() { w.watchKey(unconfirmed) })
	chores.Go(func() { w.onSignal(w.deadlinePassed, "expiring entries", w.expire) })
	chores.Go(w.callBackAll)
	chores.Go(w.follower.work)
	chores.Go(chore)

	var err error
	if w.run.Err() == nil {
		err = w.config.Scheduler.Run(w.run, w)
	}
	if w.run.Err() != nil {
		err = nil
	}
	w.stop(nil)

	w.mu.Lock() // so that no lane is being started
	clear(w.lanes)
	w.mu.Unlock()
	w.busy.Wait()
	w.results.wait()
	chores.Wait()
	if cause := context.Cause(w.run); isFatal(cause) {
		return cause
	}
	w.callBackLast()
	return err
}

// Turn is that of [schedule.Work].
func (w *Worker) Turn(name string) {
	if l := w.lane(name); l != nil {
		l.turn()
	}
}

// Heed takes up at once what a write of this process has left to do.
func (w *Worker) Heed(changes ledger.Changes) {
	for _, lane := range changes.Lanes {
		w.Turn(lane)
	}
	if len(changes.Ended) > 0 {
		w.CallBack(schedule.States)
	}
	if changes.Fates {
		w.CallBack(schedule.Fates)
	}
	if changes.Errands {
		w.follower.wake.Raise()
	}
}

// lane returns nil once the worker has stopped.
func (w *Worker) lane(name string) *lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.run.Err() != nil {
		return nil
	}
	if w.lanes[name] == nil {
		w.lanes[name] = newLane(w, name)
		w.busy.Go(w.lanes[name].work)
	}
	return w.lanes[name]
}

func (w *Worker) wakeAllLanes() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.lanes {
		l.wake.Raise()
	}
}

// MomentOf returns that of a transaction.
func MomentOf(tx *ledger.Tx, rules plan.Rules) plan.Moment {
	return plan.Moment{Rules: rules, Now: tx.Now(), Paused: tx.Header.Paused, WorkingSince: tx.Header.Clock.AtLeast(rules.StartedAt)}
}

// write makes one that a stop does not cut off.
func (w *Worker) write(do func(*ledger.Tx, plan.Moment) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.run), writeTimeout)
	defer cancel()
	return w.config.Ledger.Write(ctx, func(tx *ledger.Tx) error { return do(tx, MomentOf(tx, w.config.Rules)) })
}

// mayTrust refuses to act on a ledger that may be another workspace's, or behind.
func (w *Worker) mayTrust(tx *ledger.Tx, key APIKey) error {
	return cmp.Or(w.admit(tx, key), w.restores.check(tx.Header))
}

// isFatal reports whether an error means that this process must leave the outbox alone.
func isFatal(err error) bool {
	return errors.Is(err, model.ErrSchemaTooNew) || errors.Is(err, model.ErrWrongWorkspace)
}

// report logs an error of the ledger's that the worker rides out, or stops it for a fatal one.
func (w *Worker) report(doing string, err error) {
	switch {
	case isFatal(err):
		w.stop(err)
	case err != nil && (w.run.Err() == nil || !errors.Is(err, w.run.Err())):
		w.restores.suspect() // the database may come back as another
		w.config.Logger.Error("bird outbox: "+doing+" failed, and will be tried again", "error", err)
	}
}

// onSignal does a chore each time that it is asked for.
func (w *Worker) onSignal(signal schedule.Signal, doing string, do func() error) {
	for {
		select {
		case <-signal:
			w.report(doing, do())
		case <-w.run.Done():
			return
		}
	}
}

// whenWoken does some work each time that it is asked for, and at the time that it last returned,
// unless that is zero. After an error it is tried again in a second.
func (w *Worker) whenWoken(wake schedule.Signal, doing string, do func() (next time.Time, err error)) {
	for timer := (<-chan time.Time)(nil); ; {
		select {
		case <-wake:
		case <-timer:
		case <-w.run.Done():
		}
		if w.run.Err() != nil {
			return
		}
		next, err := do()
		if err != nil {
			w.report(doing, err)
			schedule.Sleep(w.run, time.Second)
			next = time.Now()
		}
		if timer = nil; !next.IsZero() {
			timer = time.After(time.Until(next))
		}
	}
}
