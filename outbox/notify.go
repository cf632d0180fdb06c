package outbox

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// lastCalls is how long callbacks get when Run stops. The rest are made by the next Run.
const lastCalls = 2 * time.Second

var errCallbackLate = errors.New("it did not return by its deadline")

// notifyAll makes the callbacks, whenever the sweep finds that some are due.
func (w *worker) notifyAll() {
	ctx, cancel := lingering(w.run, lastCalls)
	defer cancel()
	for {
		select {
		case <-w.callbacksDue:
			w.report("calling back", w.notify(ctx))
		case <-w.run.Done():
			return
		}
	}
}

// notifyLast makes the callbacks for what was settled as the worker stopped.
func (w *worker) notifyLast() {
	if w.config.callback != nil && !fatal(context.Cause(w.run)) {
		ctx, cancel := lingering(w.run, lastCalls)
		defer cancel()
		w.report("calling back", w.notify(ctx))
	}
}

// notify makes the callbacks that are due, some at a time. They are leased by moving
// their time two leases ahead. Calls start in the first half lease of that, and each
// gets one lease, so no other worker takes them meanwhile.
func (w *worker) notify(ctx context.Context) error {
	for ctx.Err() == nil {
		lastStart := time.Now().Add(w.config.lease / 2)
		entries, leasedUntil, err := w.leaseCallbacks(ctx)
		if err != nil || len(entries) == 0 {
			return err
		}
		// What becomes of each key's notify_at.
		next := map[string][]string{}
		for _, entry := range entries {
			when := "{now}"
			if ctx.Err() == nil && time.Now().Before(lastStart) {
				when = w.callBack(ctx, entry)
			}
			next[when] = append(next[when], entry.Key)
		}
		write, cancel := outliving(ctx)
		for when, keys := range next {
			_, failed := w.db.exec(write, `UPDATE {entries} SET notify_at = `+when+` WHERE notify_at = $1 AND key {in}$2{end}`, leasedUntil, keys)
			err = errors.Join(err, failed)
		}
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) leaseCallbacks(ctx context.Context) (entries []*Entry, leasedUntil int64, err error) {
	ctx, cancel := outliving(ctx)
	defer cancel()
	err = w.transact(ctx, func(tx session) error {
		keys, err := query(ctx, tx, func(rows database.Rows) (key string, err error) {
			err = rows.Scan(&key, &leasedUntil) // the same for all rows of one statement
			return key, err
		}, `UPDATE {entries} SET notify_at = {now} + $1 WHERE key IN (
				SELECT key FROM {entries} WHERE notify_at > 0 AND notify_at <= {now} ORDER BY notify_at LIMIT $2 {skip_locked})
			RETURNING key, notify_at`, 2*w.config.lease.Milliseconds(), rowsPerStatement)
		if err != nil || len(keys) == 0 {
			return err
		}
		entries, err = query(ctx, tx, scanEntry, selectEntries+`WHERE e.key {in}$1{end}`, keys)
		return err
	})
	return entries, leasedUntil, err
}

// callBack makes one call, and returns the SQL for when it is due again.
func (w *worker) callBack(ctx context.Context, entry *Entry) (when string) {
	call, cancel := context.WithTimeout(ctx, w.config.lease)
	defer cancel()
	result, own := make(chan error, 1), *entry
	go func() { // so that one that ignores its deadline can be left behind
		err := errors.New("it ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			result <- err
		}()
		err = w.config.callback(call, &own)
	}()

	err, leases := errCallbackLate, int64(1)
	select {
	case err = <-result:
	case <-call.Done():
	}
	switch {
	case err == nil:
		return "0"
	case ctx.Err() != nil:
		return "{now}"
	case call.Err() != nil:
		leases = 10 // it would hold up the others again
	}
	w.report(fmt.Sprintf("the callback for %q", entry.Key), errors.New(err.Error()))
	return fmt.Sprint("{now} + ", leases*w.config.lease.Milliseconds())
}
