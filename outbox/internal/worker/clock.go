package worker

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// CheckClock takes back the waits that reach too far, if the ledger's clock has been set back. If that is cut
// short, the next check starts again.
func (w *Worker) CheckClock() error {
	wasSetBack, err := ledger.Query(w.ctx, w.Ledger, (*ledger.Tx).WasSetBack)
	if !wasSetBack {
		return err
	}
	for after, more := "", true; more; more = after != "" {
		if after, err = w.setBackPage(after); err != nil {
			return err
		}
	}
	err = w.Write(func(tx *ledger.Tx) {
		for _, seen := range tx.Lanes() {
			lane := tx.LockLane(seen.Name)
			tx.SaveLane(lane, plan.LaneSetBack(lane, tx.Now()))
			tx.Wake(lane.Name)
		}
		tx.EndSetBack(2 * w.Rules.Lease) // which is that of a callback
	})
	if err == nil {
		w.Logger.Warn("bird outbox: the database's clock has been set back, so the outbox's own waits end or start again")
		w.PollSoon()
	}
	return err
}

// setBackPage returns the last wire key that it has seen to, and nothing if none comes after one.
func (w *Worker) setBackPage(after string) (last string, err error) {
	err = w.Ledger.Write(w.ctx, func(tx *ledger.Tx) {
		last = ""
		tx.Change(tx.LockPage(after), func(p model.Parcel) []model.Parcel {
			last = p.Request.WireKey
			return []model.Parcel{plan.SetBack(p, w.Moment(tx))}
		})
	})
	return last, err
}

// RelearnTime asks Bird what time it is, once after each jump of the ledger's clock. jumps is as in a header.
func (w *Worker) RelearnTime(jumps int) {
	if w.jumpsAskedAbout.Load() >= int64(jumps) || !w.BirdsTime(time.Now()).IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, w.Limit.Patience())
	defer cancel()
	_, _ = w.Sender.Aside().Workspace(ctx) // any answer has a Date
	w.jumpsAskedAbout.Store(int64(jumps))
}
