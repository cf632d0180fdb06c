package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

const (
	// lastCalls is how long callbacks get when a worker stops. The rest are made by the next.
	lastCalls = 2 * time.Second
	// callsPerLease is how many are leased at once.
	callsPerLease = 100
)

var errCallbackLate = errors.New("it did not return by its deadline")

// CallsBack is that of [schedule.Work].
func (w *Worker) CallsBack() bool { return w.config.Callback != nil }

// CallBack is that of [schedule.Work].
func (w *Worker) CallBack() {
	if w.CallsBack() {
		w.callbacksDue.Raise()
	}
}

func (w *Worker) callBackAll() {
	ctx, cancel := schedule.Lingering(w.run, lastCalls)
	defer cancel()
	w.onSignal(w.callbacksDue, "calling back", func() error { return w.callBackDue(ctx) })
}

// callBackLast makes the calls for what was settled as the worker stopped.
func (w *Worker) callBackLast() {
	if w.CallsBack() {
		ctx, cancel := schedule.Lingering(w.run, lastCalls)
		defer cancel()
		w.report("calling back", w.callBackDue(ctx))
	}
}

// callBackDue makes the calls that are due, some at a time. They are leased by moving their
// time two leases ahead. Calls start in the first half lease of that, and each gets one lease,
// so no other worker takes them meanwhile.
func (w *Worker) callBackDue(ctx context.Context) error {
	for lease := w.config.Rules.Lease; ctx.Err() == nil; {
		var (
			due         []model.Standing
			leasedUntil time.Time
		)
		lastStart := time.Now().Add(lease / 2)
		err := w.write(func(tx *ledger.Tx, m plan.Moment) (err error) {
			leasedUntil = m.Now.Add(2 * lease)
			due, err = tx.LeaseCallbacks(callsPerLease, leasedUntil)
			return err
		})
		if err != nil || len(due) == 0 {
			return err
		}

		var done []string
		again := map[time.Duration][]string{}
		for _, s := range due {
			if ctx.Err() != nil || !time.Now().Before(lastStart) {
				again[0] = append(again[0], s.Entry.Key)
			} else if wait, ok := w.callBack(ctx, s); ok {
				done = append(done, s.Entry.Key)
			} else {
				again[wait] = append(again[wait], s.Entry.Key)
			}
		}
		err = w.write(func(tx *ledger.Tx, m plan.Moment) error {
			for wait, keys := range again {
				if err := tx.ReleaseCallbacks(keys, leasedUntil, m.Now.Add(wait)); err != nil {
					return err
				}
			}
			return tx.ReleaseCallbacks(done, leasedUntil, time.Time{})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// callBack makes one call. If that fails, it returns the wait before the next.
func (w *Worker) callBack(ctx context.Context, s model.Standing) (wait time.Duration, ok bool) {
	wait = w.config.Rules.Lease
	call, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	result := make(chan error, 1)
	go func() { // so that one that ignores its deadline can be left behind
		err := errors.New("it ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			result <- err
		}()
		err = w.config.Callback(call, s)
	}()

	err := errCallbackLate
	select {
	case err = <-result:
	case <-call.Done():
	}
	switch {
	case err == nil:
		return 0, true
	case ctx.Err() != nil:
		return 0, false
	case call.Err() != nil:
		wait *= 10 // it would hold up the others again
	}
	w.config.Logger.Error(fmt.Sprintf("bird outbox: the callback for %q failed, and will be tried again", redact.Key(s.Entry.Key)), "error", err)
	return wait, false
}
