package worker

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// This file has what a lane tells the other workers, and Stats, through its row.

// then returns the news with later news added.
func (n news) then(later news) news {
	return news{
		answered: n.answered || later.answered, worked: n.worked || later.worked, unspent: n.unspent + later.unspent,
		signaled: n.signaled || later.signaled, listTrouble: cmp.Or(later.listTrouble, n.listTrouble),
	}
}

// hasTroubleToTell reports whether the row is to be written although nothing is due. Word of
// the quota can wait until something is.
func (l *lane) hasTroubleToTell(n news, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	gate := l.gate
	return n.signaled && gate.Publish(l.shared, now).Trouble != l.shared.Trouble || n.listTrouble != nil && *n.listTrouble != l.shared.ListTrouble
}

// tell returns the lane's row with the news, and has the gate heed that of others.
func (l *lane) tell(shared model.Lane, n news, clock ledger.Clock) model.Lane {
	shared.Quota, shared.Pace = plan.QuotaAt(shared, clock.Now), plan.PaceAt(shared.Pace, clock.Now)
	shared.Quota.Spent = max(shared.Quota.Spent-n.unspent, 0)
	// The client can also know of a window from before this worker ran.
	if room := l.worker.config.Courier.Room(l.name); n.worked || n.answered && !room.ResetAt.IsZero() || time.Now().Before(room.ResetAt) {
		shared.Quota = plan.Stated(shared.Quota, plan.Statement{Size: room.Quota, Left: room.Left, ResetAt: clock.AtMost(room.ResetAt)}, clock.Now)
	}
	if n.listTrouble != nil {
		shared.ListTrouble = *n.listTrouble
	}
	if shared.Trouble.Hold == model.HoldWorkspace { // this worker's key is good
		shared.Trouble = model.Trouble{}
	}
	l.locked(func() {
		if l.gate.Heed(shared, clock.Now); n.signaled {
			shared = l.gate.Publish(shared, clock.Now)
		}
	})
	return shared
}

// publishHold writes why this worker cannot work the lane, and logs it when that is new.
func (l *lane) publishHold(trouble model.Trouble, cause error) error {
	if cause != nil && l.shared.Trouble != trouble && l.worker.run.Err() == nil {
		l.worker.config.Logger.Error("bird outbox: "+trouble.Cause, "error", cause)
	}
	return l.worker.write(func(tx *ledger.Tx, m plan.Moment) error {
		stored, err := tx.LockLane(l.name)
		if l.shared = stored; err != nil || stored.Trouble == trouble {
			return err
		}
		l.shared.Trouble, l.shared.TroubleAt = trouble, m.Now
		return tx.SaveLane(stored, l.shared)
	})
}

// readIfClosed has a lane that an outage holds read from Bird now and then.
func (l *lane) readIfClosed(key APIKey, clock ledger.Clock) {
	var due bool
	if l.locked(func() { due = l.gate.TakeRead(clock.Now) }); !due {
		return
	}
	l.worker.busy.Go(func() {
		if sight := l.tryRead(key); sight != doubt.OutOfQuota {
			l.locked(func() { l.gate.ObserveRead(sight != doubt.Failing, clock.AtLeast(time.Now())) })
			l.wake.Raise()
		}
	})
}

// tryRead reads the lane's list, or else the workspace.
func (l *lane) tryRead(key APIKey) doubt.Sight {
	ctx, cancel := context.WithTimeout(l.worker.run, askTimeout)
	defer cancel()
	if list := channel.RouteOf(model.RouteOfLane(l.name)).List(); list != nil && key.courier.Looks() {
		_, sight := key.courier.NewestMarks(ctx, list)
		return sight
	}
	_, err := key.courier.Aside().Workspace(ctx)
	if answer, ok := errors.AsType[*bird.APIError](err); err == nil || ok && answer.StatusCode < http.StatusInternalServerError {
		return doubt.Nothing
	}
	return doubt.Failing
}
