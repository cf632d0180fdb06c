package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// This file has what can happen to a request apart from an attempt and a look.

// unknownRuns stands for attempts that were not counted. After more than one, a stored refusal settles nothing.
const unknownRuns = 2

// Declared takes a user's word for when the doubt began. Zero says that there is none.
func (r Record) Declared(since time.Time) Record {
	if since.IsZero() {
		return Record{Conflict: r.Conflict}
	}
	if !since.Equal(r.Since) {
		r.Since, r.OtherClock = since, true
	}
	return r
}

// MayHaveGoneAt adds that another process may have sent the request at a time, unless that is zero.
func (r Record) MayHaveGoneAt(t time.Time) Record {
	r = r.Declared(wire.Earliest(r.Since, t))
	r.Until = wire.Latest(r.Until, t)
	return r
}

// With adds what another call knew of the same request.
func (r Record) With(other Record) Record {
	if other.Ended.After(r.Ended) {
		r, other = other, r
	}
	r.Since = wire.Earliest(r.Since, other.Since)
	r.Until = wire.Latest(r.Until, other.Until)
	r.ByBird = r.ByBird.With(other.ByBird)
	r.OtherClock = r.OtherClock || other.OtherClock
	r.Listed = r.Listed || other.Listed
	r.Conflict = r.Conflict || other.Conflict
	r.MayBeDouble = r.MayBeDouble || other.MayBeDouble
	return r
}

// Retimed returns the record by another clock. early and late bound what that read at a time.
func (r Record) Retimed(early, late func(time.Time) time.Time) Record {
	r.Since, r.Ended, r.Until = early(r.Since), late(r.Ended), late(r.Until)
	return r
}

// Retimed is [Record.Retimed] for all of the state.
func (s State) Retimed(early, late func(time.Time) time.Time) State {
	s.Record = s.Record.Retimed(early, late)
	return s
}

// Resume returns the state in which a call begins.
func (r Record) Resume(now time.Time) State {
	if !r.InDoubt() {
		return State{Record: r}
	}
	// A time in the future is by a clock that was ahead.
	if r.Ended.After(now) {
		r.Ended = now
	}
	latest := now.Add(wire.LockLifetime)
	if r.Ending == Unrecorded {
		latest = now
	}
	if r.Until.After(latest) {
		r.Until = latest
	}
	return State{Record: r, Runs: unknownRuns}
}

// Queued returns the state in which the outbox takes on an operation. Whoever had it may have sent it until now.
func (r Record) Queued(now time.Time) State {
	if !r.InDoubt() {
		return State{}
	}
	if r.Since = wire.Earliest(r.Since, now); r.Conflict { // Bird ran nothing of it
		return State{Record: Record{Since: r.Since}}
	}
	r.Until, r.OtherClock = wire.Latest(r.Until, now), true
	return State{Record: r, Runs: unknownRuns}
}

// HeldUp forgets the last look, as the resend did not follow straight after it.
func (s State) HeldUp() State {
	s.Cleared, s.last = false, Finding{}
	return s
}

// Spanning widens the doubt to a time in which nobody recorded what was sent, as under a lost lease.
func (s State) Spanning(since, until time.Time) State {
	if until.After(s.Until) { // no reading has covered that
		s = s.HeldUp()
	}
	s.Since, s.Until = wire.Earliest(s.Since, since), wire.Latest(s.Until, until)
	return s
}

// Sending is what to store before an attempt that begins at a time: the state if its end is never known.
func (s State) Sending(began, beganByBird time.Time) State {
	return s.raised(Attempt{Verdict: verdict.Verdict{MayStillRun: true}, Began: began, Ended: began, BeganByBird: beganByBird})
}

// Died notes that a process has died at a time that nobody knows. It may have been sending until now.
func (s State) Died(now time.Time) State { return s.Spanning(s.Since, now.Add(wire.LockLifetime)) }

// AfterLooks takes up what the looks of an earlier run had learned of the list.
func (s State) AfterLooks(lag time.Duration, unreadSince time.Time) State {
	s.Lag, s.UnreadSince = lag, unreadSince
	return s
}

// Restored is [State.Spanning] for a ledger that has lost its record of that time. Nothing is
// known of how those attempts ended, so Bird may have forgotten the key.
func (s State) Restored(since, until, now time.Time, otherClock bool) State {
	s.Ending, s.Ended, s.Runs = ServerError, now, max(s.Runs, unknownRuns)
	s.OtherClock = s.OtherClock || otherClock
	return s.Spanning(since, until).HeldUp()
}

// Migrated is [State.Restored] for a ledger that did not record endings, unless it shows a lost answer.
func (s State) Migrated(until time.Time, lostAnswer bool) State {
	until = wire.Latest(until, s.Since)
	s = s.Restored(s.Since, until, until, true)
	if lostAnswer {
		s.Ending = LostAnswer
	}
	return s
}

// Went notes that some or all of the request is known to have taken effect.
func (s State) Went() State {
	s.Listed, s.Cleared = true, false
	return s
}
