// Package doubt is the state machine of a request: what is known of it, and what follows
// an answer or a look at Bird's list. It does no I/O, and is given the time.
//
// A request is in doubt from the first attempt that may have taken effect without our being
// told. [State.After] and [State.Saw] take in what happens, and [State.Next] says what to do.
// The fields are exported to be stored. Only this package's methods change them.
package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// Ending is how an attempt that left the request in doubt ended. The outbox stores these numbers.
type Ending int

// The endings.
const (
	Unrecorded    Ending = iota // no attempt is on record, but there may have been one
	LostAnswer                  // any ending but the others
	ServerError                 // a 5xx, after which Bird may have forgotten the key
	InProgress                  // E01004, or what may stand for it
	StoredRefusal               // a replayed refusal, which may be that of a second run
)

// Record is the part of the state that an operation keeps between calls.
type Record struct {
	// Since is the earliest time at which the request may have taken effect, and zero if it cannot have.
	Since time.Time
	// OtherClock is set if another process timed the doubt.
	OtherClock bool
	// Ending and Ended are those of the last attempt. Until is when Bird must have finished it.
	Ending       Ending
	Ended, Until time.Time
	// ByBird has Since and Until by Bird's clock, for the attempts at which that was known.
	ByBird wire.Span
	// Listed is set once Bird's list has shown what may be the request. It is then never resent.
	Listed bool
	// Conflict is set if Bird has said that the key belongs to another request.
	Conflict bool
	// MayBeDouble is set once it may have run a second time.
	MayBeDouble bool
}

// InDoubt reports whether the request may have taken effect.
func (r Record) InDoubt() bool { return !r.Since.IsZero() }

// State is what is known of a request within one call, or in the outbox, which goes on as one long call.
type State struct {
	Record
	// Runs counts the attempts that Bird may have run.
	Runs int
	// RefusedSince is set once a refusal that was no replay has followed the doubt.
	RefusedSince bool
	// Cleared is set if the last thing to happen was a reading, after a full wait, that lacked the request.
	Cleared bool
	// Lag is the most that the list has been seen to lag. UnreadSince is set while it cannot be read.
	Lag         time.Duration
	UnreadSince time.Time

	lockedAt time.Time // when the run began that may still hold the key's lock
	last     Finding   // the last look since the last attempt
	failures int       // of looks, in a row
	noList   bool      // there is none to go by
}

// Attempt is one that has ended.
type Attempt struct {
	verdict.Verdict
	Began, Ended time.Time
	// BeganByBird is zero if Bird's time is not known.
	BeganByBird time.Time
	Replayed    bool
	// Resent is set if net/http sent a copy before the one that the verdict is about.
	Resent bool
	// NeverAcceptable is set if a stored refusal is about the bytes alone, so that every run got it.
	NeverAcceptable bool
}

// After returns what is known once an attempt has ended.
func (s State) After(a Attempt) State {
	if a.Resent {
		s = s.raised(Attempt{Began: a.Began, Ended: a.Ended, BeganByBird: a.BeganByBird})
	}
	switch a.Effect {
	case verdict.Accepted:
		// Bird has an answer for the key now, but the 3 hours still count from the doubt.
		return State{Record: Record{Since: wire.Earliest(s.Since, a.Began), OtherClock: s.OtherClock, MayBeDouble: s.mayDouble(a)}}
	case verdict.Conflict:
		return State{Record: Record{Since: s.Since, OtherClock: s.OtherClock, Conflict: true}}
	case verdict.RefusedBefore:
		onlyRun := s.Runs == 1 && !s.RefusedSince
		if !s.InDoubt() || onlyRun || a.NeverAcceptable {
			return s.settled()
		}
		s = s.waitingFrom(a.Ended)
		s.Ending = StoredRefusal
	case verdict.Maybe:
		s = s.raised(a)
	case verdict.Refused, verdict.AccountRefused, verdict.Limited:
		s.RefusedSince = s.InDoubt()
		if a.Effect == verdict.Refused && s.Ending != Unrecorded { // it may be refused because it went
			s = s.waitingFrom(a.Ended)
		}
	case verdict.Nothing:
	}
	return s.HeldUp()
}

// settled is the state of a request that is known never to have taken effect.
func (s State) settled() State { return State{Record: Record{Conflict: s.Conflict}} }

// waitingFrom starts the wait for the list anew.
func (s State) waitingFrom(t time.Time) State {
	s.Ended = t
	s.Until = wire.Latest(s.Until, t)
	return s
}

// mayDouble reports whether the request may have run twice, given an attempt that may have run it.
func (s State) mayDouble(a Attempt) bool {
	ranNothing := a.Replayed || a.Next == verdict.Poll
	return s.MayBeDouble || s.InDoubt() && !s.Cleared && !ranNothing
}

// raised notes an attempt that may have taken effect.
func (s State) raised(a Attempt) State {
	polled := a.Next == verdict.Poll
	if !polled || !s.InDoubt() {
		s.Runs++
	}
	if s.Ending == InProgress { // which says when, also in a state that was stored
		s.lockedAt = s.Until.Add(-wire.LockLifetime)
	}
	if !polled || a.Began.Sub(s.lockedAt) >= wire.LockLifetime {
		s.lockedAt = a.Began
	}
	s.MayBeDouble = s.mayDouble(a)
	s.Since = wire.Earliest(s.Since, a.Began)
	until := a.Ended
	if a.MayStillRun {
		until = wire.Latest(until, s.lockedAt.Add(wire.LockLifetime))
	} else if a.ServerError {
		s.lockedAt = time.Time{} // that run is over, so a lock is another's
	}
	s.Ended, s.Until = a.Ended, wire.Latest(s.Until, until)
	if !a.BeganByBird.IsZero() {
		s.ByBird = s.ByBird.With(wire.Span{Since: a.BeganByBird, Until: a.BeganByBird.Add(until.Sub(a.Began))})
	}

	switch {
	case a.ServerError, s.Ending == ServerError && !s.Cleared: // the key stays suspect until the list clears that run
		s.Ending = ServerError
	case a.InProgress:
		s.Ending = InProgress
	default:
		s.Ending = LostAnswer
	}
	return s.HeldUp()
}
