package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Damage is the failure of an entry whose rows are not what the outbox wrote.
var Damage = &model.Failure{Message: "the entry is damaged: its stored request is not what was enqueued", Kind: model.FailureDamaged}

// Review checks a parcel that is due, with its bodies, before a worker takes its step. It
// returns the parcel if that step still stands, and apart from it whatever else it has become.
// chains are those of the entries that can be stopped.
func Review(p model.Parcel, chains Chains, m Moment) (ready model.Parcel, others []model.Parcel) {
	step, wireKey := p.Request.Step, p.Request.WireKey
	p = p.Clone()
	p.Request = m.aged(takenOver(p.Request))
	for i, e := range p.Entries {
		if e.Damaged() {
			p.Entries[i] = end(e, p.Request, model.Unresolved, Damage, m)
		} else if e.Awaits() {
			p.Entries[i] = chains.beforeSending(e, p.Request, m)
		}
	}
	others = Tidy(p, m)
	i := slices.IndexFunc(others, func(next model.Parcel) bool {
		return next.Request.WireKey == wireKey && next.Request.Step == step && !next.Request.Paused
	})
	if i < 0 {
		return model.Parcel{}, others
	}
	ready = others[i]
	return ready, slices.Delete(others, i, i+1)
}

// takenOver ends a lease whose worker has not reported. It may have sent until the lease's end.
func takenOver(r model.Request) model.Request {
	if r.Lease != "" && r.InDoubt() {
		r.Doubt = r.Doubt.Spanning(r.Doubt.Since, r.DueAt)
	}
	if !r.TriedAt.IsZero() {
		r.History = r.History.With(model.Try{At: r.TriedAt, Effect: model.MayHaveRun, Cause: "its worker stopped before it had recorded an answer"})
	}
	r.Lease, r.TriedAt = "", time.Time{}
	return r
}

// Lease gives a parcel to a worker for its step. For an attempt it writes ahead the worst
// that can follow: the request has left, and no answer ever comes.
func Lease(p model.Parcel, token string, m Moment) model.Parcel {
	r := &p.Request
	if r.Step != model.Look {
		*r = withoutObjection(*r) // this worker may have no guards
		lost := doubt.Attempt{Verdict: verdict.Verdict{Effect: verdict.Maybe, MayStillRun: true}, Began: m.Now, Ended: m.Now, BeganByBird: m.BirdsNow}
		r.Doubt, r.Assumed = r.Doubt.After(lost), false
		r.Attempts, r.TriedAt = r.Attempts+1, m.Now
	}
	r.Lease, r.DueAt = token, m.Now.Add(m.Rules.Lease)
	return scheduled(p, m)
}

// Renew extends a lease that still holds.
func Renew(p model.Parcel, m Moment) []model.Parcel {
	p.Request.DueAt = m.Now.Add(m.Rules.Lease)
	return []model.Parcel{p}
}

// Accept settles the entries of a parcel that are known to have taken effect. No lease
// fences that. The parcel has yet to be tidied.
func Accept(p model.Parcel, acceptances map[string][]model.Acceptance, m Moment) model.Parcel {
	p = p.Clone()
	for i, e := range p.Entries {
		for _, a := range acceptances[e.Key] {
			if a.Digest != "" && a.Digest != e.Content.Digest {
				continue
			}
			if after := leaving(e, p.Request).Accept(a, m.Now); after.State != model.Pending { // else it has not left its request
				e = after
			}
		}
		p.Entries[i] = e
	}
	return p
}
