// Package doubt is the state machine of a request: what is known of it, and what follows
// an answer or a look at Bird's list. It does no I/O, and is given the time.
//
// A request is in doubt from the first attempt that may have taken effect without our being
// told. [State.After] and [State.Saw] take in what happens, and [State.Next] says what to do.
package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// Ending is how an attempt that may have taken effect ended.
type Ending int

// The endings.
const (
	// Unrecorded means that no attempt is known to be unsettled: the doubt is only that
	// there may have been one.
	Unrecorded Ending = iota
	// LostAnswer is any ending but the next two.
	LostAnswer
	// ServerError is a 5xx, after which Bird may have forgotten the key.
	ServerError
	// InProgress is E01004, or an ending that may stand for it.
	InProgress
)

// Record is the part of the state that outlives a call, and can be stored.
type Record struct {
	// Since is the earliest time at which the request may have taken effect, and zero if it cannot have.
	Since time.Time
	// OtherClock is set if another process timed the doubt.
	OtherClock bool

	// Ending and Ended are those of the last attempt that may have taken effect. Until is
	// when Bird must have finished running it.
	Ending       Ending
	Ended, Until time.Time

	// Listed is set once Bird's list has shown the request, or something that may be it.
	// It is then never resent.
	Listed bool
	// Conflict is set if Bird has said that the key belongs to another request.
	Conflict bool
}

// State is what one call knows of its request.
type State struct {
	Record
	// Resumed is when the call began, if it began in doubt.
	Resumed time.Time
	// Runs counts the attempts of this call that Bird may have run.
	Runs int
	// Cleared is set if the list has shown nothing after a full wait, and no attempt has
	// raised new doubt.
	Cleared bool

	// refusedSince is set once a refusal that was no replay has followed the doubt.
	refusedSince bool
	// lockedAt is when the run began that may still hold the key's lock.
	lockedAt time.Time
	list     listState
}

// InDoubt reports whether the request may have taken effect.
func (r Record) InDoubt() bool { return !r.Since.IsZero() }

// KeyMayBeLost reports whether a resend could run again although the last run took effect: Bird
// stores no 5xx, and a run that is in progress can end in one, or outlast its lock.
func (r Record) KeyMayBeLost() bool { return r.Ending == ServerError || r.Ending == InProgress }

// Resume returns the state in which a call begins.
func (r Record) Resume(now time.Time) State {
	if !r.InDoubt() {
		return State{Record: Record{Conflict: r.Conflict}}
	}
	s := State{Record: r, Resumed: now}
	if r.Ended.After(now) { // by a clock that was ahead
		s.Ended = now
	}
	if last := now.Add(wire.LockLifetime); r.Until.After(last) {
		s.Until = last
	}
	s.lockedAt = s.lockTaken()
	return s
}

// lockTaken returns when the run began that E01004 was about, and zero after any other ending.
func (r Record) lockTaken() time.Time {
	if r.Ending != InProgress {
		return time.Time{}
	}
	return r.Until.Add(-wire.LockLifetime)
}

// Attempt is one that has ended.
type Attempt struct {
	verdict.Verdict
	Began, Ended time.Time
	// Resent is set if net/http sent a copy before the one that the verdict is about.
	Resent bool
	// NeverAcceptable is set if a stored refusal is about the bytes alone, so that every run got it.
	NeverAcceptable bool
}

// MayDuplicate reports whether an accepted attempt that was no replay may be a second run.
// It is asked of the state before the attempt.
func (s State) MayDuplicate(a Attempt) bool { return a.Resent || s.InDoubt() && !s.Cleared }

// After returns what is known once an attempt has ended.
func (s State) After(a Attempt) State {
	if a.Resent {
		s = s.raised(Attempt{Began: a.Began, Ended: a.Ended})
	}
	switch a.Effect {
	case verdict.Accepted:
		// Bird has an answer for the key now, but the 3 hours still count from the doubt.
		return State{Record: Record{Since: wire.Earliest(s.Since, a.Began), OtherClock: s.OtherClock}}
	case verdict.Conflict:
		return State{Record: Record{Since: s.Since, OtherClock: s.OtherClock, Conflict: true}}
	case verdict.RefusedBefore:
		// The first run can have taken effect and been forgotten, and the stored
		// refusal be that of a second.
		onlyRun := s.Resumed.IsZero() && s.Runs == 1 && !s.refusedSince
		if onlyRun || s.Cleared || a.NeverAcceptable {
			return State{Record: Record{Conflict: s.Conflict}}
		}
	case verdict.Maybe:
		s = s.raised(a)
	case verdict.Refused, verdict.AccountRefused, verdict.Limited:
		s.refusedSince = s.InDoubt()
	case verdict.Nothing:
	}
	if s.Ending != Unrecorded { // which gets one look, however many attempts follow
		s.list.last = Finding{}
	}
	return s
}

// raised notes an attempt that may have taken effect.
func (s State) raised(a Attempt) State {
	ending, stillLocked := LostAnswer, a.Began.Before(s.lockedAt.Add(wire.LockLifetime))
	if a.ServerError {
		ending = ServerError
	} else if a.InProgress {
		ending = InProgress
	}
	polled := a.Next == verdict.Poll
	if !polled || !s.InDoubt() { // a poll ran nothing itself
		s.Runs++
	}
	if !polled || !stillLocked {
		s.lockedAt = a.Began
	}

	s.Since, s.Ended, s.Until = wire.Earliest(s.Since, a.Began), a.Ended, wire.Latest(s.Until, a.Ended)
	if a.MayStillRun {
		s.Until = wire.Latest(s.Until, s.lockedAt.Add(wire.LockLifetime))
	} else if ending == ServerError {
		s.lockedAt = time.Time{} // that run is over, so a lock is another's
	}
	// A key that may be forgotten stays so, until the list has cleared that run.
	if s.Ending != ServerError || s.Cleared {
		s.Ending = ending
	}
	s.Cleared = false
	return s
}
