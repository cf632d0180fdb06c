package plan

import (
	"time"

	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// This file has what follows from the answers of the application's guards.

// shortestPostponement keeps a guard that names a time in the past from being asked without a break.
const shortestPostponement = time.Second

// Objection is a guard's to one entry.
type Objection struct {
	Ruling screen.Ruling
	// Until is set for a postponement.
	Until time.Time
	Text  string
}

var kindsOfRuling = map[screen.Ruling]model.FailureKind{
	screen.Refused: model.FailureGuardRefused, screen.Postponed: model.FailureGuardPostponed, screen.Failed: model.FailureGuardFailed,
}

func (o Objection) failure() *model.Failure {
	return &model.Failure{Message: o.Text, Kind: kindsOfRuling[o.Ruling]}
}

// LeaseToAsk gives a parcel to a worker that is to ask the guards about it. That adds no doubt, so
// it can still be canceled, and is untried if the worker dies.
func LeaseToAsk(p model.Parcel, token string, m Moment) model.Parcel {
	p.Request.Lease, p.Request.DueAt = token, m.Now.Add(m.Rules.Lease)
	return scheduled(p, m)
}

// Unasked ends such a lease, and gives the parcel back the place in line that it had before. It has yet to be tidied.
func Unasked(p model.Parcel, before model.Request, m Moment) model.Parcel {
	r := &p.Request
	r.Lease, r.Step, r.DueAt = "", before.Step, notAfter(before.DueAt, m.Now)
	return p
}

// Allowed is [Unasked] for a parcel that the guards have no objection to.
func Allowed(p model.Parcel, before model.Request, m Moment) model.Parcel {
	p.Request = withoutObjection(p.Request)
	return Unasked(p, before, m)
}

func withoutObjection(r model.Request) model.Request {
	r.Ruling, r.Objections = screen.Allowed, 0
	if r.Failure != nil && r.Failure.Kind.IsByGuard() {
		r.Failure = nil
	}
	return r
}

// Withheld ends such a lease, given the objections by key. backoff is the wait for a guard that has named none.
func Withheld(p model.Parcel, before model.Request, objections map[string]Objection, backoff time.Duration, m Moment) []model.Parcel {
	p = Unasked(p, before, m).Clone()
	var gravest Objection
	for _, e := range p.Entries {
		if o := objections[e.Key]; o.Ruling > gravest.Ruling {
			gravest = o
		}
	}
	if p.Request.InDoubt() {
		return heldInDoubt(p, gravest, backoff, m)
	}
	if len(p.Entries) == 1 && gravest.Ruling != screen.Refused {
		return Tidy(waiting(p, gravest, backoff, m), m)
	}

	anyWaits := false
	for i, e := range p.Entries {
		switch o := objections[e.Key]; o.Ruling {
		case screen.Refused:
			p.Entries[i] = end(e, p.Request, model.Rejected, o.failure(), m)
		case screen.Postponed, screen.Failed:
			anyWaits = true
		case screen.Allowed:
		}
	}
	if anyWaits { // so the batch comes apart, and each entry is asked about by itself
		p.Request.Form = model.Packed
	}
	return Tidy(p, m)
}

func waiting(p model.Parcel, o Objection, backoff time.Duration, m Moment) model.Parcel {
	r := &p.Request
	r.Ruling, r.Objections, r.Failure = o.Ruling, r.Objections+1, o.failure()
	r.DueAt = nextAttempt(p, Attempt{Backoff: backoff}, m)
	if o.Ruling == screen.Postponed {
		r.DueAt = wire.Latest(o.Until, m.Now.Add(shortestPostponement))
	}
	return p
}

// heldInDoubt only stops the resend, of all of a batch. It is still looked for, and after a refusal it is never resent.
func heldInDoubt(p model.Parcel, o Objection, backoff time.Duration, m Moment) []model.Parcel {
	if len(p.Entries) > 1 { // the guard's own words may quote another entry's address
		o.Text = "a guard has objected to a message of its batch, so that is not resent"
	}
	p = waiting(p, o, backoff, m)
	r := &p.Request
	r.Doubt = r.Doubt.HeldUp()
	r.DueAt = wire.Earliest(dueInWindow(*r, m), m.Now.Add(backoff))
	if o.Ruling == screen.Refused {
		r.DueAt = m.Now
	}
	return Tidy(p, m)
}
