package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

const (
	// Heartbeat is the longest between two signs of life from a worker.
	Heartbeat = 10 * time.Second
	// defaultRetention holds until someone names another.
	defaultRetention = 30 * 24 * time.Hour
)

// Sweep is that of [schedule.Work].
func (w *Worker) Sweep() (due schedule.Due) {
	var beat bool
	err := w.config.Ledger.Read(w.run, func(tx *ledger.Tx) error {
		queues, err := tx.Queues()
		if err != nil {
			return err
		}
		reached := func(t time.Time) bool { return !t.IsZero() && !t.After(tx.Now()) }
		for _, q := range queues {
			if q.Step != model.Wait && !q.DueAt.After(tx.Now()) && !slices.Contains(due.Lanes, q.Lane) {
				due.Lanes = append(due.Lanes, q.Lane)
			}
		}
		outlook, err := tx.Outlook()
		if reached(outlook.FirstDeadline) {
			w.deadlinePassed.Raise()
		}
		if outlook.HasErrands {
			w.follower.wake.Raise()
		}
		if reached(outlook.FirstCallback) {
			due.Callbacks = append(due.Callbacks, schedule.States)
		}
		if reached(outlook.FirstFate) {
			due.Callbacks = append(due.Callbacks, schedule.Fates)
		}
		beat = tx.Now().Sub(outlook.WorkerSeenAt).Abs() >= Heartbeat*3/4
		return err
	})
	if err == nil && beat {
		err = w.beat()
	}
	w.report("looking for what is due", err)
	return due
}

// beat says that a worker is alive. It also frees what was added to a group while that was resumed.
func (w *Worker) beat() error {
	var stragglers []string
	err := w.write(func(tx *ledger.Tx, _ plan.Moment) (err error) {
		if stragglers, err = tx.Stragglers(); err != nil {
			return err
		}
		return cmp.Or(w.config.Keys.Bind(tx), tx.Beat())
	})
	for _, group := range stragglers {
		err = cmp.Or(err, Unpark(w.run, w.config.Ledger, group, w.config.Rules))
	}
	return err
}

// Unpark puts the requests of a group that is no longer paused back in their queues.
func Unpark(ctx context.Context, l *ledger.Ledger, group string, rules plan.Rules) error {
	return l.InChunks(ctx, func(tx *ledger.Tx) (more bool, err error) {
		if tx.Header.Paused[group] {
			return false, nil
		}
		parked, err := tx.LockPaused(group)
		if err != nil {
			return false, err
		}
		return len(parked) > 0, tx.Save(parked, plan.TidyAll(parked, MomentOf(tx, rules)))
	})
}

// expire deals with the requests that are past their deadlines, wherever they are in line.
// It waits while the API key is in question, as one that looks untried may have gone before
// a restore, and only Bird's list shows that.
func (w *Worker) expire() error {
	for w.run.Err() == nil {
		var overdue []string
		err := w.config.Ledger.Read(w.run, func(tx *ledger.Tx) (err error) {
			overdue, err = tx.Overdue()
			return err
		})
		if err != nil || len(overdue) == 0 {
			return err
		}
		key, err := w.config.Keys.Current(w.run, w.config.Courier)
		if err != nil {
			return nil //nolint:nilerr // The lanes report it.
		}
		switch err := cmp.Or(eachOrAll(overdue, func(wireKeys []string) error { return w.tidy(wireKeys, key) })...); {
		case errors.Is(err, errUnconfirmed):
			return nil
		case errors.Is(err, errMayBeRestored):
			if err := w.checkForRestore(key.courier); err != nil {
				return err
			}
		case err != nil || len(overdue) < ledger.Chunk:
			return err
		}
	}
	return nil
}

func (w *Worker) tidy(wireKeys []string, key APIKey) error {
	return w.write(func(tx *ledger.Tx, m plan.Moment) error {
		if err := w.mayTrust(tx, key); err != nil {
			return err
		}
		before, err := tx.LockRequests(wireKeys)
		if err != nil {
			return err
		}
		return tx.Save(before, plan.TidyAll(before, m))
	})
}

// Clean is that of [schedule.Work].
func (w *Worker) Clean() {
	w.report("cleaning up", errors.Join(w.deleteSettled(), w.deleteUnmatched(), w.exposeOrphans()))
}

// deleteSettled deletes the entries that are past the retention.
func (w *Worker) deleteSettled() (err error) {
	for _, state := range []model.State{model.Accepted, model.Rejected, model.Expired, model.Canceled, model.Skipped, model.Abandoned} {
		err = cmp.Or(err, w.config.Ledger.InChunks(w.run, func(tx *ledger.Tx) (bool, error) {
			n, err := tx.DeleteSettled(state, tx.Now().Add(-cmp.Or(tx.Header.Retention, defaultRetention)))
			return n == ledger.Chunk, err
		}))
	}
	return err
}

// deleteUnmatched deletes the reports whose id no entry has got in the 3 hours.
func (w *Worker) deleteUnmatched() error {
	return w.config.Ledger.InChunks(w.run, func(tx *ledger.Tx) (bool, error) {
		n, err := tx.DeleteUnmatched(tx.Now().Add(-wire.KeyLifetime))
		return n == ledger.Chunk, err
	})
}

// exposeOrphans reads the whole backlog, so it does that outside a write.
func (w *Worker) exposeOrphans() error {
	var keys []string
	err := w.config.Ledger.Read(w.run, func(tx *ledger.Tx) (err error) {
		keys, err = tx.Orphans()
		return err
	})
	if err != nil || len(keys) == 0 {
		return err
	}
	return w.write(func(tx *ledger.Tx, m plan.Moment) error {
		_, err := tx.Change(keys, func(p model.Parcel) []model.Parcel { return plan.Expose(p, m) })
		return err
	})
}
