package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/outbox/internal/ledger"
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

// Callbacks is that of [schedule.Work].
func (w *Worker) Callbacks() []schedule.Callback { return slices.Sorted(maps.Keys(w.callbacks)) }

// CallBack is that of [schedule.Work].
func (w *Worker) CallBack(callback schedule.Callback) {
	if _, has := w.callbacks[callback]; has {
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
	if len(w.callbacks) > 0 {
		ctx, cancel := schedule.Lingering(w.run, lastCalls)
		defer cancel()
		w.report("calling back", w.callBackDue(ctx))
	}
}

// callBackDue makes the calls that are due. The callbacks take turns, so that no two run at once.
func (w *Worker) callBackDue(ctx context.Context) error {
	for more := true; more && ctx.Err() == nil; {
		more = false
		for _, callback := range w.Callbacks() {
			found, err := w.callBackSome(ctx, w.callbacks[callback])
			if err != nil {
				return err
			}
			more = more || found
		}
	}
	return nil
}

// callBackSome leases calls by moving their time two leases ahead. Calls start in the first half
// lease of that, and each gets one lease, so no other worker takes them meanwhile.
func (w *Worker) callBackSome(ctx context.Context, box mailbox) (more bool, err error) {
	var (
		due         []notice
		leasedUntil time.Time
	)
	w.aside.begin(1)
	defer w.aside.end(1)
	lease := w.config.Rules.Lease
	lastStart := time.Now().Add(lease / 2)
	err = w.write(func(tx *ledger.Tx, m plan.Moment) (err error) {
		leasedUntil = m.Now.Add(2 * lease).Truncate(time.Millisecond)
		due, more, err = box.lease(tx, leasedUntil)
		return err
	})
	if err != nil || len(due) == 0 {
		return more, err
	}

	var done []notice
	again := map[time.Duration][]notice{}
	for _, n := range due {
		if ctx.Err() != nil || !time.Now().Before(lastStart) {
			again[0] = append(again[0], n)
		} else if wait, ok := w.callBack(ctx, n); ok {
			done = append(done, n)
		} else {
			again[wait] = append(again[wait], n)
		}
	}
	return true, w.write(func(tx *ledger.Tx, m plan.Moment) error {
		for wait, notices := range again {
			if err := box.release(tx, notices, leasedUntil, m.Now.Add(wait)); err != nil {
				return err
			}
		}
		return box.release(tx, done, leasedUntil, time.Time{})
	})
}

// callBack makes one call. If that fails, it returns the wait before the next.
func (w *Worker) callBack(ctx context.Context, n notice) (wait time.Duration, ok bool) {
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
		err = n.call(call)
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
	w.config.Logger.Error(fmt.Sprintf("bird outbox: the callback for %q failed, and will be tried again", redact.Key(n.key)), "error", err)
	return wait, false
}
