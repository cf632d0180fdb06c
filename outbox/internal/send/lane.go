package send

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// claimGap is the least time between two claims of a lane that has no backlog. A stream of messages
// then shares its claims, and a lone one does not wait.
const claimGap = 20 * time.Millisecond

// lane is a worker's side of one rate limit. It has one goroutine that claims, and one for each lease.
type lane struct {
	common    *common
	state     *laneState
	wake      wait.Signal
	badRows   badRows
	inquiries *inquiries
}

func startLane(c *common, name string) *lane {
	l := &lane{common: c, state: newLaneState(name, c.sends, c.worker.Sender), wake: wait.NewSignal()}
	l.badRows = badRows{limit: noLimit, avoided: map[string]avoidance{}}
	l.inquiries = newInquiries(c.worker.Sender.Guards(), c.sends)
	c.worker.Loop(l.wake, "claiming entries", l.claimAndStart)
	return l
}

// claimAndStart claims what there is room for, and starts on it. It returns when to look again, if
// nothing wakes the lane before.
func (l *lane) claimAndStart() (next time.Time, err error) {
	w, began := l.common.worker, time.Now()
	if !l.state.beginClaim() {
		return next, nil
	}
	c := new(claim)
	sender, err := l.common.trust.Write(func(tx *ledger.Tx) {
		c = &claim{tx: tx, moment: w.Moment(tx), clock: tx.Header().Clock, state: l.state, badRows: &l.badRows}
		c.isGuarded, c.open = len(l.inquiries.guards) > 0, l.inquiries.list()
		c.run()
	})
	if err != nil {
		return l.afterFailedClaim(c, err)
	}
	l.badRows.claimed()
	l.state.endClaim(c.toldNews, c.row, c.leases, c.hasBacklog())

	for _, held := range c.leases {
		held.worker, held.lane, held.sender, held.ahead = w, l.state, sender, c.isAhead
		w.Go(func() { l.work(held) })
	}
	for _, q := range c.closed {
		l.inquiries.remove(q)
		q.claimed <- slices.Contains(c.touched, q.before.WireKey)
	}
	for _, q := range c.opened {
		q.worker, q.sender = w, sender
		l.inquiries.put(q)
	}
	for _, q := range c.opened { // only now, so that the first answer for a batch is not taken for the last
		w.Go(func() { l.inquire(q) })
	}
	if l.state.takeRead(c.moment.Now) {
		w.Go(func() { l.readForRecovery(sender, c.clock) })
	}
	if len(c.leases) > 0 && !c.hasBacklog() {
		wait.Sleep(w.Context(), claimGap-time.Since(began))
	}
	return c.clock.By(c.next), nil
}

func (l *lane) afterFailedClaim(c *claim, err error) (next time.Time, _ error) {
	if held, ok := errors.AsType[*model.Held](err); ok {
		return time.Now().Add(time.Second), l.publishHold(held)
	}
	if l.badRows.failed(c.touched) {
		l.common.worker.Report("claiming entries", err)
		return time.Now(), nil
	}
	return next, err
}

// work takes a leased request one step further, and records the result.
func (l *lane) work(held *lease) {
	step := held.before.Step
	stopRenewing := held.renew(l.common.recorder)
	var r *result
	if step == model.Look {
		r = held.look()
	} else {
		r = held.send(l.common.sending)
	}
	stopRenewing()
	held.parcel.Entries = nil // so that no body waits in memory for the commit

	if l.state.end(step, held.parcel.Request.Size) {
		l.wake.Raise()
	}
	err := l.common.recorder.record(r)
	if l.state.recorded() {
		l.wake.Raise()
	}
	if err != nil {
		l.common.recorder.keepTrying(r, err)
	}
}

// publishHold writes why this worker cannot work the lane, and logs it when that is new.
func (l *lane) publishHold(held *model.Held) error {
	w := l.common.worker
	var row model.Lane
	err := w.Write(func(tx *ledger.Tx) {
		stored := tx.LockLane(l.state.name)
		row = stored
		if stored.Trouble != held.Trouble {
			row.Trouble, row.TroubleAt = held.Trouble, tx.Now()
		}
		tx.SaveLane(stored, row)
	})
	if err != nil {
		return err
	}
	last := l.state.sawKeyTrouble(row)
	if held.Err != nil && held.Trouble != last.Trouble && w.Context().Err() == nil {
		w.Logger.Error("bird outbox: "+held.Trouble.Cause, "error", held.Err)
	}
	return nil
}

// readForRecovery reads from Bird for a lane that an outage holds, to learn when it is over.
func (l *lane) readForRecovery(sender bridge.Sender, clock ledger.Clock) {
	ctx, cancel := context.WithTimeout(l.common.worker.Context(), worker.AskTimeout)
	defer cancel()
	var answered bool
	if list := channel.RouteOf(model.RouteOfLane(l.state.name)).List(); list != nil && sender.Looks() {
		_, found := sender.LastPage(ctx, list, wire.Span{})
		if found == doubt.OutOfQuota {
			return
		}
		answered = found != doubt.Failing
	} else {
		_, err := sender.Aside().Workspace(ctx)
		refusal, refused := errors.AsType[*bird.APIError](err)
		answered = err == nil || refused && refusal.StatusCode < http.StatusInternalServerError
	}
	l.state.sawRead(answered, clock.AtLeast(time.Now()))
	l.wake.Raise()
}
