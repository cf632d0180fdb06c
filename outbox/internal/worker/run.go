package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// Part is one of the things that a worker does.
type Part interface {
	// Wake is told of all work, and takes up what is its own. It does not wait.
	Wake(ledger.Work)
	// Run returns once the worker has stopped, and nothing of the part is left running.
	Run()
}

// Run works until the context ends, and returns once nothing of the worker is left running.
// Its error means that the outbox is not its own.
func (w *Worker) Run(parts ...Part) error { return w.run(parts, func() {}) }

// run calls afterCleaning once the ledger has had its first cleaning.
func (w *Worker) run(parts []Part, afterCleaning func()) error {
	stopWatching := w.Ledger.Watch(func(work ledger.Work) {
		if work.Unknown {
			w.PollSoon()
		}
		for _, part := range parts {
			part.Wake(work)
		}
	})
	var running sync.WaitGroup
	for _, part := range parts {
		running.Go(part.Run)
	}
	running.Go(func() { w.Ledger.Listen(w.ctx) })
	running.Go(w.keepPolling)
	running.Go(func() {
		w.clean()
		running.Go(afterCleaning)
		for wait.Sleep(w.ctx, cleanInterval) {
			w.clean()
		}
	})

	<-w.ctx.Done()
	stopWatching() // so that other processes are told of what this one leaves
	running.Wait()
	if cause := context.Cause(w.ctx); IsFatal(cause) {
		return cause
	}
	return nil
}

// Drain is [Worker.Run] that also stops once nothing is left. It returns what is, if it was stopped sooner.
func (w *Worker) Drain(parts ...Part) (left ledger.Left, err error) {
	var drained bool
	err = w.run(parts, func() {
		drained = w.awaitDrained()
		w.stop(nil)
	})
	if err != nil || drained {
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
	if err != nil || len(outlook.Due.Lanes) > 0 {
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
			left.Calls -= len(slices.DeleteFunc(tx.FollowedCalls(""), func(e model.Entry) bool { return !plan.IsUnreadable(e) }))
		}
		return left
	})
}
