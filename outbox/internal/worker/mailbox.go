package worker

import (
	"context"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// notice is one call that is due.
type notice struct {
	key  string
	call func(context.Context) error
	// news is what a delivery callback is told, in the form of model.Entry.Told.
	news string
}

// mailbox is where the calls of one callback wait.
type mailbox struct {
	// lease returns some that are due, and makes them due at a later time. more is set if it found any entry.
	lease func(tx *ledger.Tx, until time.Time) (due []notice, more bool, err error)
	// release says when leased calls are due again, which is zero for those that were made.
	release func(tx *ledger.Tx, notices []notice, leasedUntil, next time.Time) error
}

// mailboxes has one for each callback that the worker has.
func (w *Worker) mailboxes() map[schedule.Callback]mailbox {
	all := map[schedule.Callback]mailbox{}
	if w.config.Callback != nil {
		all[schedule.States] = mailbox{w.leaseStates, releaseStates}
	}
	if w.config.FateCallback != nil {
		all[schedule.Fates] = mailbox{w.leaseFates, releaseFates}
	}
	return all
}

func (w *Worker) leaseStates(tx *ledger.Tx, until time.Time) (due []notice, more bool, err error) {
	standings, err := tx.LeaseCallbacks(callsPerLease, until)
	for _, s := range standings {
		due = append(due, notice{key: s.Entry.Key, call: func(ctx context.Context) error { return w.config.Callback(ctx, s) }})
	}
	return due, len(due) > 0, err
}

func releaseStates(tx *ledger.Tx, notices []notice, leasedUntil, next time.Time) error {
	return tx.ReleaseCallbacks(keysOfNotices(notices), leasedUntil, next)
}

// leaseFates is done at once with the entries that turn out to have no news.
func (w *Worker) leaseFates(tx *ledger.Tx, until time.Time) (due []notice, more bool, err error) {
	before, err := tx.LockUntold(callsPerLease)
	if err != nil {
		return nil, false, err
	}
	reports, err := tx.Reports(before)
	if err != nil {
		return nil, false, err
	}
	after := slices.Clone(before)
	for i, e := range before {
		d := plan.Reports(reports).DeliveryOf(e)
		if after[i] = plan.Telling(e, d, until); d.News(e) != "" {
			due = append(due, notice{key: e.Key, news: d.News(e), call: func(ctx context.Context) error { return w.config.FateCallback(ctx, e, d) }})
		}
	}
	return due, len(before) > 0, tx.SaveSettled(before, after)
}

func releaseFates(tx *ledger.Tx, notices []notice, leasedUntil, next time.Time) error {
	heard := map[string]string{}
	for _, n := range notices {
		if next.IsZero() {
			heard[n.key] = n.news
		}
	}
	return tx.ChangeEach(keysOfNotices(notices), func(e model.Entry) model.Entry { return plan.Told(e, heard[e.Key], leasedUntil, next, tx.Now()) })
}

func keysOfNotices(notices []notice) []string {
	keys := make([]string, len(notices))
	for i, n := range notices {
		keys[i] = n.key
	}
	return keys
}
