package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
)

// maxToldWait bounds a Retry-After, so that one wrong header cannot strand an entry.
const maxToldWait = 24 * time.Hour

var errDamaged = errors.New("the entry is damaged: its stored request is not what was enqueued")

// step takes a claimed request one step further: it looks for one that is in doubt,
// and sends it if that is safe.
func (l *lane) step(held *lease, c *claim) *decision {
	op, err := c.operation()
	if err != nil || len(c.members) != max(c.batchSize, 1) || slices.ContainsFunc(c.members, member.damaged) {
		return l.salvage(held, c)
	}
	if !c.inDoubt() && slices.ContainsFunc(c.members, func(m member) bool { return m.unwanted || m.paused }) {
		return c.setAside()
	}
	var known doubt.State
	if c.inDoubt() {
		d, cleared := l.lookUp(held, c, op)
		if d != nil {
			return d
		}
		if d := l.unlessWanted(held, c, op); d != nil {
			return d
		}
		known.Since, known.Runs, known.Cleared = c.earliestLocal(c.doubtSince), c.doubts, cleared
	}

	select {
	case l.sends <- struct{}{}:
		defer func() { <-l.sends }()
	case <-held.Done():
		return c.keep(0, nil)
	}
	if c.inDoubt() { // the look-up took time, which the ledger has to know of if this worker dies
		if err := held.renew(c.ledgerTime(time.Now().Add(runTime))); err != nil {
			return c.keep(l.courier.Backoff(c.attempts), err)
		}
	}
	return l.send(l.config.tracer.Restore(held, pluck(c.members, func(m member) string { return m.trace })), c, op, known)
}

// setAside puts back, untried, a request with a member that is not to go now. Recording
// that ends the members that are unwanted, and parks those that are paused.
func (c *claim) setAside() *decision {
	d := c.keep(0, nil)
	d.nextAt, d.paused = c.nextAt, c.members[0].paused && !c.batch
	return d.unpack()
}

// send makes one attempt, and decides on its result.
func (l *lane) send(ctx context.Context, c *claim, op wire.Request, known doubt.State) *decision {
	trial, err := l.courier.Attempt(ctx, op, known, c.attempts)
	var d *decision
	switch bird.OutcomeOf(err) {
	case bird.OutcomeAccepted:
		d = c.end(StateAccepted, nil).withIDs(pluck(trial.Receipts, func(r channel.Receipt) string { return r.ID })).signaling(signalWorks)
		if len(trial.Receipts) > 0 {
			d.results[0].LegID = trial.Receipts[0].LegID
		}
	case bird.OutcomeConflict:
		d = c.end(StateUnresolved, err).signaling(signalWorks)
		for i := range d.results {
			d.results[i].Conflicted = 1
		}
	case bird.OutcomeRejected:
		d = reject(c, failureOf(err)).signaling(signalWorks)
	case bird.OutcomeNotExecuted, bird.OutcomeUnknown:
		d = l.postpone(c, trial, err)
	}
	if trial.Made {
		d.attempts++
	}
	return d
}

// postpone keeps a request whose attempt did not settle it.
func (l *lane) postpone(c *claim, trial bridge.Trial, err error) *decision {
	d := c.keep(min(trial.Wait, maxToldWait), err)
	switch {
	case !trial.InDoubt: // there was none, or a stored refusal has settled it
		d.doubtSince, d.doubtUntil, d.doubts, d.listDownSince = 0, 0, 0, 0
	case !trial.InDoubtUntil.IsZero():
		d.doubtSince, d.doubtUntil, d.doubts = c.doubtStart(), c.ledgerTime(trial.InDoubtUntil), d.doubts+1
		return d.signaling(signalUnknown)
	case trial.Refusal != nil:
		d.doubts++
	}

	room, _, limited := l.courier.Room(l.name)
	switch {
	case errors.Is(err, bird.ErrRateLimited) && limited && room == 0 && (trial.Refusal == nil || !trial.Refusal.Replayed):
		d.nextAt = c.nextAt // the lane does the waiting, and the request keeps its place
	case !trial.Made:
	case trial.Refusal == nil:
		d.signal = signalDown
	case trial.Refusal.AccountTrouble():
		l.afterAccountTrouble(c, d, trial.Refusal)
		return d
	default: // a refusal of the message, which cannot end the doubt by itself
		d.signal = signalWorks
	}
	return d.unpack()
}
