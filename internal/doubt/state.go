// Package doubt is the state machine of a request: what is known of it, and what follows
// an answer or a look at Bird's list. It does no I/O, and is given the time.
package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// State is what is known of the attempts that may have taken effect.
type State struct {
	Since        time.Time
	Ended, Until time.Time
	Conflict     bool

	Inherited    bool
	Runs         int
	RefusedSince bool
	Cleared      bool
}

// InDoubt reports whether the request may have taken effect.
func (s State) InDoubt() bool { return !s.Since.IsZero() }

// Resume returns the state with which a new call begins.
func (s State) Resume(now time.Time) State {
	if !s.InDoubt() {
		return State{Conflict: s.Conflict}
	}
	return State{Since: s.Since, Ended: now, Until: now, Conflict: s.Conflict, Inherited: true}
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

// After returns what is known once an attempt has ended.
func (s State) After(a Attempt) State {
	if a.Resent {
		s = s.raised(Attempt{Began: a.Began, Ended: a.Ended})
	}
	switch a.Effect {
	case verdict.Accepted:
		s.Since, s.Conflict = wire.Earliest(s.Since, a.Began), false
	case verdict.Maybe:
		s = s.raised(a)
	case verdict.RefusedBefore:
		// The first run can have taken effect and been forgotten, and the stored
		// refusal be that of a second.
		if onlyRun := !s.Inherited && s.Runs == 1 && !s.RefusedSince; onlyRun || s.Cleared || a.NeverAcceptable {
			s = State{Conflict: s.Conflict}
		}
	case verdict.Conflict:
		s.Conflict = true
	case verdict.Refused, verdict.AccountRefused, verdict.Limited:
		s.RefusedSince = s.InDoubt()
	case verdict.Nothing:
	}
	return s
}

func (s State) raised(a Attempt) State {
	if a.Next != verdict.Poll || !s.InDoubt() { // a poll ran nothing itself
		s.Runs++
	}
	s.Since, s.Ended, s.Cleared = wire.Earliest(s.Since, a.Began), a.Ended, false
	s.Until = wire.Latest(s.Until, s.Ended)
	if a.MayStillRun {
		s.Until = wire.Latest(s.Until, a.Began.Add(wire.LockLifetime))
	}
	return s
}
