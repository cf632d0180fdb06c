package worker

import (
	"context"
	"errors"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// send makes one attempt. A lease that runs out meanwhile does not end it, since its answer
// is still worth having.
func (l *lane) send(held *lease, courier bridge.Courier) *result {
	trial, err := l.attempt(held, courier)
	room := courier.Room(l.name)
	a := plan.Attempt{
		Before: held.before, Made: trial.Made, Result: trial.Attempt, Status: trial.Status,
		AccountTrouble: trial.Made && trial.AccountTrouble(), Unsafe: trial.Unsafe, Failure: FailureOf(err), Told: trial.Told, Backoff: trial.Wait,
		LaneWaits: room.Left == 0 && time.Now().Before(room.ResetAt),
	}
	a.Result.Began, a.Result.Ended = held.clock.AtMost(trial.Began), held.clock.AtMost(trial.Ended)
	if l.worker.sending.Err() != nil { // it is for the next worker, at once
		a.Backoff = 0
	} else if a.Backoff == 0 {
		a.Backoff = courier.Backoff(held.parcel.Request.Attempts)
	}

	l.locked(func() {
		now := held.clock.AtLeast(time.Now())
		a.SplitOnAGuess = a.MayBeAboutOneMessage() && l.gate.MaySplit(a.Before.Members, now)
		l.gate.Observe(a, held.probe, now)
		l.quick = a.Signal() == plan.Works && trial.Ended.Sub(trial.Began) < quickAnswer
		n := news{answered: true, worked: a.Signal() == plan.Works, signaled: a.Signal() != plan.NoSignal}
		if !a.Made || a.Status == 0 && a.Result.Effect == verdict.Nothing {
			n.unspent = 1
		}
		l.news = l.news.then(n)
	})

	r := held.result()
	if trial.Made && trial.Effect == verdict.Accepted {
		r.accepted = a.Acceptances(held.parcel, trial.Receipts)
	} else {
		r.ifHeld = func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Attempted(p, a, m) }
	}
	return r
}

func (l *lane) attempt(held *lease, courier bridge.Courier) (bridge.Trial, error) {
	request, err := held.parcel.Wire()
	if err != nil {
		return bridge.Trial{}, err
	}
	if plan.HasWaited(held.before, held.moment) && !l.isStillMissing(held, courier) {
		held.before.Doubt = held.before.Doubt.HeldUp() // so its next step is a look
		return bridge.Trial{}, nil
	}
	if err := held.check(); err != nil {
		return bridge.Trial{}, err
	}
	known := held.before.Doubt.Retimed(held.clock.NotBefore, held.clock.By) // which is, if anything, longer
	ctx := l.worker.traced(l.worker.sending, held.parcel)
	return courier.Attempt(ctx, bridge.Errand{Request: request, Known: known, Earlier: held.before.Attempts, Permit: held.check})
}

// traced returns the context for work on a parcel, with what the tracer kept of each entry.
func (w *Worker) traced(ctx context.Context, p model.Parcel) context.Context {
	traces := make([]string, len(p.Entries))
	for i, e := range p.Entries {
		traces[i] = e.Trace
	}
	return w.config.Traced(ctx, traces)
}

// FailureOf returns what the ledger keeps of an error, which can be nil.
func FailureOf(err error) *model.Failure {
	if err == nil {
		return nil
	}
	f := &model.Failure{Message: err.Error()}
	if answer, ok := errors.AsType[*bird.APIError](err); ok {
		f.StatusCode, f.Code, f.RequestID = answer.StatusCode, answer.Code, answer.RequestID
		for _, detail := range answer.Details {
			f.Details = append(f.Details, model.Detail(detail))
		}
	}
	return f
}
