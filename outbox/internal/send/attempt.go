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
func (j job) send(ctx context.Context) *result {
	held := j.lease
	if !j.state.slots.take(held.ahead) {
		return j.notAccepted(plan.Attempt{Before: held.before, LaneWaits: true}) // so it keeps its place in line
	}
	answer, err := j.attempt(ctx)
	took := answer.Ended.Sub(answer.Began)
	answer.Began, answer.Ended = held.clock.AtMost(answer.Began), held.clock.AtMost(answer.Ended)

	if answer.Made && answer.Effect == verdict.Accepted {
		j.state.sawAttempt(plan.Attempt{Made: true, Result: answer.Attempt}, held.probe, held.clock.AtLeast(time.Now()))
		j.state.slots.free(true, took)
		r := held.result(nil)
		r.accepted = plan.Accepted(held.parcel, held.before.Doubt, answer.Attempt, answer.Receipts)
		return r
	}

	quota := j.sender.Room(j.state.name)
	a := plan.Attempt{
		Before: held.before, Made: answer.Made, Result: answer.Attempt, Status: answer.Status,
		AccountTrouble: answer.Made && answer.AccountTrouble(), Unsafe: answer.Unsafe, Failure: worker.FailureOf(err),
		Told: answer.Told, Backoff: answer.Wait, LaneWaits: quota.Left == 0 && time.Now().Before(quota.ResetAt),
	}
	if ctx.Err() != nil { // it is for the next worker, at once
		a.Backoff = 0
	} else if a.Backoff == 0 {
		a.Backoff = j.sender.Backoff(held.parcel.Request.Attempts)
	}
	defer j.state.slots.free(a.Signal() == plan.Works, took)
	return j.notAccepted(a)
}

func (j job) notAccepted(a plan.Attempt) *result {
	a = j.state.sawAttempt(a, j.lease.probe, j.lease.clock.AtLeast(time.Now()))
	return j.lease.result(func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Attempted(p, a, m) })
}

func (j job) attempt(ctx context.Context) (bridge.Trial, error) {
	held := j.lease
	request, err := held.parcel.Wire()
	if err != nil {
		return bridge.Trial{}, err
	}
	if plan.HasWaited(held.before, held.moment) && !j.isStillMissing() {
		held.before.Doubt = held.before.Doubt.HeldUp() // so its next step is a look
		return bridge.Trial{}, nil
	}
	if err := held.check(); err != nil {
		return bridge.Trial{}, err
	}
	known := held.before.Doubt.Retimed(held.clock.NotBefore, held.clock.By) // which is, if anything, longer
	order := bridge.Order{Request: request, Known: known, Earlier: held.before.Attempts, Permit: held.check}
	return j.sender.Attempt(j.worker.Traced(ctx, held.parcel.Entries...), order)
}
