package worker

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// The time between two looks at what is left is ten times what one takes, within these bounds.
const shortestDrainPoll, longestDrainPoll = 50 * time.Millisecond, 2 * time.Second

// aside counts the work that a lease hides from the ledger while it is being done: callbacks, and
// the reads that were due when the worker started.
type aside struct{ begun, ended atomic.Int64 }

// begin comes before the lease is committed, and end after its outcome is.
func (a *aside) begin(n int) { a.begun.Add(int64(n)) }
func (a *aside) end(n int)   { a.ended.Add(int64(n)) }

// Drain is [Worker.Run] that also stops once nothing is left. It returns what is, if it was stopped sooner.
func (w *Worker) Drain() (left ledger.Left, err error) {
	var drained bool
	err = w.runWith(func() {
		for w.run.Err() == nil {
			began := time.Now()
			if drained = w.isDrained(); drained {
				w.stop(nil)
			}
			schedule.Sleep(w.run, min(max(10*time.Since(began), shortestDrainPoll), longestDrainPoll))
		}
	})
	if err != nil || drained {
		return left, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.run), askTimeout)
	defer cancel()
	if left, err = w.left(ctx); err != nil {
		return left, fmt.Errorf("draining stopped (%w), and what is left could not be read: %w", context.Cause(w.run), err)
	}
	return left, nil
}

func (w *Worker) isDrained() bool {
	// It sweeps for itself, as a scheduler for many machines can take seconds to start.
	due := w.Sweep()
	if due.Give(w); len(due.Lanes) > 0 {
		return false
	}
	ended := w.aside.ended.Load()
	left, err := w.left(w.run)
	w.report("looking for what is left", err)
	return err == nil && left == ledger.Left{} && w.aside.begun.Load() == ended
}

// left leaves out the callbacks that the worker lacks, and the calls that Bird does not let it read.
func (w *Worker) left(ctx context.Context) (left ledger.Left, err error) {
	err = w.config.Ledger.Read(ctx, func(tx *ledger.Tx) (err error) {
		if left, err = tx.Left(MomentOf(tx, w.config.Rules).WorkingSince); err != nil || left.Calls == 0 || left.Due+left.InDoubt > 0 {
			return err
		}
		calls, err := tx.FollowedCalls()
		left.Calls -= len(slices.DeleteFunc(calls, func(e model.Entry) bool { return !plan.IsOutOfSight(e) }))
		return err
	})
	if w.config.Callback == nil {
		left.States = 0
	}
	if w.config.FateCallback == nil {
		left.Fates = 0
	}
	return left, err
}
