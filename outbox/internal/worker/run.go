package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// farOff is how far off a time has to be for a part to leave it to the polls.
const farOff = 10 * time.Second

// Go starts a goroutine that [Worker.Run] waits for.
func (w *Worker) Go(do func()) { w.running.Go(do) }

// Watch has wake told of all work, one call at a time. It must not wait.
func (w *Worker) Watch(wake func(ledger.Work)) { w.watchers = append(w.watchers, wake) }

// WakeFor returns a signal that is raised when there are tasks of some kinds.
func (w *Worker) WakeFor(kinds ...model.TaskKind) wait.Signal {
	wake := wait.NewSignal()
	w.Watch(func(work ledger.Work) {
		if slices.ContainsFunc(kinds, func(kind model.TaskKind) bool { return slices.Contains(work.Tasks, kind) }) {
			wake.Raise()
		}
	})
	return wake
}

// Finally has a step taken once all goroutines have ended.
func (w *Worker) Finally(step func()) { w.lastSteps = append(w.lastSteps, step) }

// Loop starts a goroutine that does some work each time that it is woken, until the worker stops. It also does
// it at the time that it last returned, unless that is zero. After an error it is tried again in a second.
func (w *Worker) Loop(wake wait.Signal, doing string, do func() (next time.Time, err error)) {
	w.Go(func() {
		var timer <-chan time.Time
		for wake.Wait(w.ctx, timer) {
			next, err := do()
			if err != nil {
				w.Report(doing, err)
				wait.Sleep(w.ctx, time.Second)
				next = time.Now()
			}
			timer = nil
			if !next.IsZero() && time.Until(next) < farOff {
				timer = time.After(time.Until(next))
			}
		}
	})
}

// Run works until the context ends, and returns once nothing of the worker is left running.
// Its error means that the outbox is not its own.
func (w *Worker) Run() error {
	stopWatching := w.Ledger.Watch(func(work ledger.Work) {
		for _, wake := range w.watchers {
			wake(work)
		}
		if work.Unknown {
			w.PollSoon()
		}
	})
	w.Go(func() { w.Ledger.Listen(w.ctx) })
	w.Go(w.keepCleaning)
	w.startPolling()

	<-w.ctx.Done()
	stopWatching() // so that no lane starts any more, and other processes are told of what this one leaves
	w.running.Wait()
	for _, step := range w.lastSteps {
		step()
	}
	if cause := context.Cause(w.ctx); IsFatal(cause) {
		return cause
	}
	return nil
}

// Drain is [Worker.Run] that also stops once nothing is left. It returns what is, if it was stopped sooner.
func (w *Worker) Drain() (left ledger.Left, err error) {
	var drained bool
	w.Go(func() {
		<-w.cleaned
		drained = w.awaitDrained()
		w.stop(nil)
	})
	if err := w.Run(); err != nil || drained {
		return left, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), AskTimeout)
	defer cancel()
	if left, err = w.left(ctx); err != nil {
		return left, fmt.Errorf("draining stopped (%w), and what is left could not be read: %w", context.Cause(w.ctx), err)
	}
	return left, nil
}

// awaitDrained returns false if the worker stops first.
func (w *Worker) awaitDrained() bool {
	// The time between two looks is ten times what one takes, within these bounds.
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	for w.ctx.Err() == nil {
		began := time.Now()
		drained, err := w.isDrained()
		if drained {
			return true
		}
		w.Report("looking for what is left", err)
		wait.Sleep(w.ctx, min(max(10*time.Since(began), shortest), longest))
	}
	return false
}

func (w *Worker) isDrained() (bool, error) {
	outlook, err := w.Ledger.Poll(w.ctx, false) // which is cheap, where counting what is left is not
	if err != nil || len(outlook.Due.Lanes) > 0 || outlook.MayBeSetBack {
		return false, err
	}
	left, err := w.left(w.ctx)
	return err == nil && left == ledger.Left{}, err
}

// left leaves out the calls that Bird does not let the worker read.
func (w *Worker) left(ctx context.Context) (ledger.Left, error) {
	return ledger.Query(ctx, w.Ledger, func(tx *ledger.Tx) ledger.Left {
		left := tx.Left(w.Moment(tx).WorkingSince, w.Callbacks)
		if left.Calls > 0 && left.Due+left.InDoubt == 0 {
			left.Calls -= len(slices.DeleteFunc(tx.FollowedCalls(), func(e model.Entry) bool { return !plan.IsUnreadable(e) }))
		}
		return left
	})
}
