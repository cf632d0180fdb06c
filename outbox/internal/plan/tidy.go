// Package plan decides what follows an attempt, a look at Bird's list, an event, a cancel
// or a restore. It does no I/O, and is given the time.
//
// Most of it takes a parcel that is locked, and returns the parcels that it becomes.
// Each such function ends in [Tidy].
package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Rules are the settings that decisions depend on.
type Rules struct {
	// NoLookup is set for a client that never reads Bird's list.
	NoLookup bool
	ListLag  time.Duration
	Lease    time.Duration
	// LongestBackoff is the longest wait between attempts.
	LongestBackoff time.Duration
	// NewKey returns a wire key that Bird has never seen.
	NewKey func() string

	// CallsBack is set for a worker that has a callback for states.
	CallsBack bool
}

// Moment is what a decision is made in.
type Moment struct {
	Rules Rules
	Now   time.Time
	// BirdsNow is the same by Bird's clock, and zero if that is not known.
	BirdsNow time.Time
	// WorkingSince is when the worker started.
	WorkingSince time.Time
}

// listing is what a parcel can be found by.
func (m Moment) listing(p model.Parcel) doubt.Trace {
	if m.Rules.NoLookup {
		return doubt.Unlisted
	}
	return p.Listing()
}

func anyPaused(entries []model.Entry) bool {
	return slices.ContainsFunc(entries, func(e model.Entry) bool { return e.Paused })
}

// Tidy brings a parcel in line with its entries, the clock and the pauses. It sets apart the
// entries that have settled, ends those that are unwanted and free of doubt, and gives what
// is left its next step.
func Tidy(p model.Parcel, m Moment) []model.Parcel {
	if !p.HasRequest() {
		return []model.Parcel{p}
	}
	r := p.Request
	var settled, pending []model.Entry // an entry is a kilobyte, so each of these grows only once
	for i, e := range p.Entries {
		switch {
		case e.State != model.Pending || r.InDoubt():
		case e.CancelWanted:
			e = end(e, r, model.Canceled, nil, m)
		case e.Fallback.Stage == model.Needless:
			e = end(e, r, model.Skipped, nil, m)
		case e.HasExpired(m.Now):
			e = end(e, r, model.Expired, nil, m)
		}
		if e.State == model.Pending {
			pending = append(slices.Grow(pending, len(p.Entries)-i), e)
		} else {
			settled = append(slices.Grow(settled, len(p.Entries)-i), e)
		}
		if e.Erased { // the error may quote it
			r.Failure = nil
		}
	}

	var parcels []model.Parcel
	if len(settled) > 0 {
		parcels = append(parcels, model.Parcel{Entries: settled})
	}
	for _, rest := range regroup(r, pending, m) {
		parcels = append(parcels, scheduled(rest, m))
	}
	return parcels
}

// regroup returns the parcels that carry what is still pending of a request.
func regroup(r model.Request, pending []model.Entry, m Moment) []model.Parcel {
	whole := len(pending) == r.Members
	switch {
	case len(pending) == 0:
		return nil
	case r.InDoubt():
		if !whole { // its bytes cannot be made again, so the rest can only be looked for
			r.Doubt = r.Doubt.Went()
		}
	case r.Form == model.Packed, len(pending) > 1 && anyPaused(pending):
		return apart(r, pending)
	case !whole:
		return []model.Parcel{anew(r, pending, m)}
	}
	return []model.Parcel{model.Parcel{Request: r, Entries: pending}.Summarized()}
}

// apart gives each entry a request of its own, to be packed again by what is most urgent then.
func apart(r model.Request, entries []model.Entry) []model.Parcel {
	return slice.Map(withHistory(entries, r), func(e model.Entry) model.Parcel {
		p := model.Alone(e, e.Key, r.DueAt)
		p.Request.Attempts, p.Request.Failure = r.Attempts, r.Failure
		return p
	})
}

// anew moves entries to a new wire key, since Bird may have stored a refusal under the old one.
func anew(r model.Request, entries []model.Entry, m Moment) model.Parcel {
	next := model.Request{WireKey: m.Rules.NewKey(), Form: r.Form, DueAt: r.DueAt, Attempts: r.Attempts, Failure: r.Failure}
	if next.Form == model.Packed {
		next.Form = model.Joined
	}
	return model.Gather(next, withHistory(entries, r))
}

// withHistory returns entries that take with them the attempts of the request that they leave.
func withHistory(entries []model.Entry, r model.Request) []model.Entry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		entries[i].History = e.History.Then(r.History)
	}
	return entries
}

// scheduled sets a request's step, its pause and its deadline.
func scheduled(p model.Parcel, m Moment) model.Parcel {
	r := &p.Request
	r.Step, r.Paused, r.Deadline = stepOf(p, m), false, time.Time{}
	switch r.Step {
	case model.First:
		r.Paused, r.Deadline = anyPaused(p.Entries), p.FirstExpiry()
	case model.Resend:
		r.Paused, r.Deadline = r.Assumed && anyPaused(p.Entries), wire.Earliest(p.FirstExpiry(), windowEnd(*r))
	case model.Look, model.Wait:
	}
	if r.Step != model.Look && p.Entries[0].Fallback.Stage == model.Waiting { // such a one is alone
		r.Step = model.Wait
	}
	return p
}

func stepOf(p model.Parcel, m Moment) model.Step {
	switch r := p.Request; {
	case r.Lease != "", r.Recheck: // whoever finds a lease run out begins with a look
		return model.Look
	case !r.InDoubt():
		return model.First
	case bar(p, m) != nil, r.Doubt.Next(m.standing(p)) != doubt.Send:
		return model.Look
	}
	return model.Resend
}

// windowEnd is when Bird can no longer be trusted to know the request's key.
func windowEnd(r model.Request) time.Time { return r.Doubt.Since.Add(wire.ResendWindow) }

// dueInWindow is when a request in doubt is due: at the end of its window at the latest, or now if that is past.
func dueInWindow(r model.Request, m Moment) time.Time {
	return wire.Earliest(r.DueAt, wire.Latest(windowEnd(r), m.Now))
}

// Why a request in doubt is not resent. Its entry's failure starts with that.
var (
	barExpiredKey = &model.Failure{Kind: model.FailureKeyExpired, Message: "idempotency key has expired, or is about to"}
	barListed     = &model.Failure{Kind: model.FailureLookAlike, Message: "it is not resent, as Bird lists what may be it, or part of its batch has settled"}
	barUnwanted   = &model.Failure{Kind: model.FailureNotResent, Message: "it was no longer needed, was canceled or expired while in doubt, so it is not resent"}
	barAtMostOnce = &model.Failure{Kind: model.FailureNotResent, Message: "it is to go at most once, so it is not resent"}
	barRefused    = &model.Failure{Kind: model.FailureNotResent, Message: "a guard has refused it, or a message of its batch, while it was in doubt, so it is not resent"}
	barMoved      = &model.Failure{Kind: model.FailureRestored, Message: "it was restored from a backup, and may have gone under another wire key"}
)

// bar says why a request in doubt must never be resent, and is nil if it may be.
func bar(p model.Parcel, m Moment) *model.Failure {
	r := p.Request
	wanted := slices.ContainsFunc(p.Entries, func(e model.Entry) bool { return !e.CancelWanted && e.Fallback.Stage != model.Needless })
	expired := slices.ContainsFunc(p.Entries, func(e model.Entry) bool { return e.HasExpired(m.Now) })
	switch {
	case r.Doubt.Listed:
		return barListed
	case p.Entries[0].Terms.AtMostOnce:
		return barAtMostOnce
	case r.Ruling == screen.Refused:
		return barRefused
	case r.Assumed && r.Form == model.Loose:
		return barMoved
	case !m.Now.Before(windowEnd(r)):
		return barExpiredKey
	case !wanted || expired:
		return barUnwanted
	}
	return nil
}

// leaving returns a pending entry with what its request knows of it.
func leaving(e model.Entry, r model.Request) model.Entry {
	if e.State == model.Pending {
		e = e.With(r)
		e.Doubt, e.DoubtByBird = e.Doubt.With(r.Span()), e.DoubtByBird.With(r.Doubt.ByBird)
	}
	return e
}

func end(e model.Entry, r model.Request, state model.State, why *model.Failure, m Moment) model.Entry {
	return leaving(e, r).End(state, why, m.Now)
}

// endAll ends every entry of a parcel that is still pending.
func endAll(p model.Parcel, state model.State, why *model.Failure, m Moment) []model.Parcel {
	p = p.Clone()
	for i, e := range p.Entries {
		if e.State == model.Pending {
			p.Entries[i] = end(e, p.Request, state, why, m)
		}
	}
	return Tidy(p, m)
}

// pendingOf returns the entries of a parcel that have not settled.
func pendingOf(p model.Parcel) []model.Entry {
	return slice.Filter(p.Entries, func(e model.Entry) bool { return e.State == model.Pending })
}

// TidyAll is [Tidy] for each parcel.
func TidyAll(parcels []model.Parcel, m Moment) (all []model.Parcel) {
	for _, p := range parcels {
		all = append(all, Tidy(p, m)...)
	}
	return all
}
