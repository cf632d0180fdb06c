package send

import (
	"context"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// send makes one attempt, under a context that outlasts a stop by the grace. A lease that runs out
// meanwhile does not end it, since its answer is still worth having.
func (l *lease) send(ctx context.Context) *result {
	if !l.lane.slots.take(l.ahead) {
		return l.notAccepted(plan.Attempt{Before: l.before, LaneWaits: true}) // so it keeps its place in line
	}
	answer, err := l.attempt(ctx)
	took := answer.Ended.Sub(answer.Began)
	answer.Began, answer.Ended = l.clock.AtMost(answer.Began), l.clock.AtMost(answer.Ended)

	if answer.Made && answer.Effect == verdict.Accepted {
		l.lane.sawAttempt(plan.Attempt{Made: true, Result: answer.Attempt}, l.probe, l.clock.AtLeast(time.Now()))
		l.lane.slots.free(true, took)
		r := l.result(nil)
		r.accepted = plan.Accepted(l.parcel, l.before.Doubt, answer.Attempt, answer.Receipts)
		return r
	}

	quota := l.sender.Room(l.lane.name)
	a := plan.Attempt{
		Before: l.before, Made: answer.Made, Result: answer.Attempt, Status: answer.Status,
		AccountTrouble: answer.Made && answer.AccountTrouble(), Unsafe: answer.Unsafe, Failure: worker.FailureOf(err),
		Told: answer.Told, Backoff: answer.Wait, LaneWaits: quota.Left == 0 && time.Now().Before(quota.ResetAt),
	}
	if ctx.Err() != nil { // it is for the next worker, at once
		a.Backoff = 0
	} else if a.Backoff == 0 {
		a.Backoff = l.sender.Backoff(l.parcel.Request.Attempts)
	}
	defer l.lane.slots.free(a.Signal() == plan.Works, took)
	return l.notAccepted(a)
}

func (l *lease) notAccepted(a plan.Attempt) *result {
	a = l.lane.sawAttempt(a, l.probe, l.clock.AtLeast(time.Now()))
	return l.result(func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Attempted(p, a, m) })
}

func (l *lease) attempt(ctx context.Context) (bridge.Trial, error) {
	request, err := l.parcel.Wire()
	if err != nil {
		return bridge.Trial{}, err
	}
	if plan.HasWaited(l.before, l.moment) && !l.isStillMissing() {
		l.before.Doubt = l.before.Doubt.HeldUp() // so its next step is a look
		return bridge.Trial{}, nil
	}
	if err := l.check(); err != nil {
		return bridge.Trial{}, err
	}
	// A resend goes first, so one that stalls could take all of every short run. To cut it off adds no entry to those in doubt.
	if stop := l.worker.Limit.Stop; l.before.InDoubt() && !stop.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(stop)/2)
		defer cancel()
	}
	known := l.before.Doubt.Retimed(l.clock.NotBefore, l.clock.By) // which is, if anything, longer
	order := bridge.Order{Request: request, Known: known, Earlier: l.before.Attempts, Permit: l.check}
	return l.sender.Attempt(l.worker.Traced(ctx, l.parcel.Entries...), order)
}
