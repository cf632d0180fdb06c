package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Policy is how a driver of the state machine looks before a resend.
type Policy struct {
	// Wait is the time that the list gets to show a message.
	Wait time.Duration
	// Strict never cuts the wait short, counts it from now for another call's doubt, and
	// resends nothing that it could not look for.
	Strict bool
	// RetryLook is the longest pause after a look that failed.
	RetryLook time.Duration
}

// Trace is what a request leaves in Bird's list.
type Trace int

// The traces.
const (
	// Unlisted means that it cannot be looked for, or is not to be.
	Unlisted Trace = iota
	// Unmarked means that it has look-alikes at best.
	Unmarked
	// Marked means that it carries its key, so that the list can prove it.
	Marked
)

// Call is where a call stands.
type Call struct {
	Trace Trace
	Now   time.Time
	// ResendAt is the end of its backoff, and End that of all its time.
	ResendAt, End time.Time
	// NoResend is set if no attempt can follow, so that only proof can settle it.
	NoResend bool
}

// Action is what a call does next.
type Action int

// The actions.
const (
	// Send makes an attempt, once the backoff is over.
	Send Action = iota
	Look
	// Accept ends the call, as the list has proof.
	Accept
	// Stop ends it in doubt.
	Stop
)

// Need is how much a look matters. The less it does, the sooner it gives way to the list's quota.
type Need int

// The needs.
const (
	// Optional is the one look that a request gets if no attempt at it is on record.
	Optional Need = iota
	// Routine can find proof early.
	Routine
	// Decisive can allow a resend, or is the last.
	Decisive
)

// Step is an action. Its other fields are for a look.
type Step struct {
	Action Action
	At     time.Time
	// After is the time after which the list must have been read, for the look to be news.
	After time.Time
	Need  Need
}

const (
	// Looks are a second apart, and closer in a call that has under six seconds.
	longestInterval, shortestInterval, leastLooks = time.Second, 250 * time.Millisecond, 6
	// lockMargin is the time that a poll may take to reach Bird.
	lockMargin = time.Second
)

// Next says what the call does now.
func (s State) Next(p Policy, c Call) Step {
	switch {
	case s.list.last.Sight == Proof:
		return Step{Action: Accept}
	case s.needsLook(c) && c.NoResend:
		return s.seekProof(p, c)
	case s.needsLook(c):
		return s.beforeResend(p, c)
	case c.NoResend:
		return Step{Action: Stop}
	}
	return Step{Action: Send}
}

func (s State) needsLook(c Call) bool {
	switch {
	case c.Trace == Unlisted, !s.InDoubt(), s.Cleared:
		return false
	case s.Conflict && s.Ending == Unrecorded: // Bird has an answer for the key, and will give it again
		return false
	case c.Trace == Marked:
		return true
	}
	// Only a replay can settle it, so it goes by key while Bird can be expected to know that.
	lockLapsed := s.Ending == InProgress && !c.ResendAt.Before(s.Until.Add(-lockMargin))
	return !c.NoResend && (s.Listed || s.Ending == ServerError || lockLapsed)
}

// beforeResend looks until there is proof, or until a resend is as safe as it can be made.
func (s State) beforeResend(p Policy, c Call) Step {
	last, end := s.list.last, wire.Latest(s.waitEnd(p, c), c.ResendAt)
	refused := s.list.gone && last.Sight != Failing && last.Sight != OutOfQuota
	switch {
	case last.Sight == NotLooked && s.getsOneLook(p):
		return Step{Action: Look, At: c.Now, After: c.Now, Need: Optional}
	case last.Sight == NotLooked && s.list.gone:
		return s.lookAt(c.ResendAt, c.ResendAt)
	case last.Sight == NotLooked:
		return s.lookAt(wire.Earliest(c.ResendAt, c.Now.Add(s.interval(c))), end)

	case s.Listed && c.Trace == Unmarked, (s.Listed || p.Strict) && refused:
		return Step{Action: Stop}
	case s.Listed:
	case s.getsOneLook(p), last.Sight == Nothing && !last.AsOf.Before(end):
		return Step{Action: Send}

	case p.Strict || !s.listIsNotToBeHad(c):
	case last.Ended.Before(c.ResendAt):
		return s.lookAt(c.ResendAt, c.ResendAt)
	default:
		return Step{Action: Send}
	}
	return s.lookAt(s.nextLook(p, c), end)
}

// seekProof looks for as long as the list may need to show an attempt that Bird has finished.
func (s State) seekProof(p Policy, c Call) Step {
	last, end := s.list.last, s.anchor().Add(p.Wait)
	if !p.Strict {
		end = wire.Earliest(s.Ended.Add(p.Wait), s.halfway(c))
	}
	end = wire.Latest(end, c.ResendAt)
	var step Step
	switch {
	case last.Sight == NotLooked:
		step = s.lookAt(c.ResendAt, end)
	case s.list.gone, !last.Ended.Before(end):
		return Step{Action: Stop}
	default:
		step = s.lookAt(s.nextLook(p, c), end)
	}
	if step.At.Before(c.End) {
		return step
	}
	if last.Sight == NotLooked { // a call that is out of time still gets one
		return s.lookAt(c.Now, c.Now)
	}
	return Step{Action: Stop}
}

// getsOneLook reports whether the request gets one quick look and no wait.
func (s State) getsOneLook(p Policy) bool { return s.Ending == Unrecorded && !p.Strict && !s.Listed }

// anchor is when this call began to wait for the list.
func (s State) anchor() time.Time { return wire.Latest(s.Ended, s.Resumed) }

// halfway is when half of the time is gone that the call had left for its wait.
func (s State) halfway(c Call) time.Time { return s.anchor().Add(c.End.Sub(s.anchor()) / 2) }

// lagWait is the part of the wait that is never cut short.
func (s State) lagWait() time.Duration { return s.list.lag * 3 / 2 }

// FullWaitEnd is when the list should show every run that there may have been.
func (s State) FullWaitEnd(p Policy) time.Time {
	start := s.Until
	if p.Strict {
		start = wire.Latest(start, s.Resumed)
	}
	return start.Add(max(p.Wait, s.lagWait()))
}

// waitEnd is when a list that shows nothing allows a resend.
func (s State) waitEnd(p Policy, c Call) time.Time {
	if p.Strict {
		return s.FullWaitEnd(p)
	}
	return wire.Latest(wire.Earliest(s.FullWaitEnd(p), s.halfway(c)), s.Ended.Add(s.lagWait()))
}

// listIsNotToBeHad reports whether the last look failed, and the call cannot count on a later one.
// Lack of time is no reason to give up on a list that is behind, or has answered since the attempt.
func (s State) listIsNotToBeHad(c Call) bool {
	isThere := s.list.behind || s.list.last.Answered.After(s.anchor())
	outOfTime := !isThere && !s.list.last.Ended.Before(wire.Latest(s.halfway(c), s.Ended.Add(s.lagWait())))
	return s.list.failures > 0 && s.list.last.Sight != OutOfQuota && (s.list.gone || outOfTime)
}

func (s State) interval(c Call) time.Duration {
	return min(max(c.End.Sub(s.anchor())/leastLooks, shortestInterval), longestInterval)
}

// nextLook returns the time of the look after the last.
func (s State) nextLook(p Policy, c Call) time.Time {
	last := s.list.last
	switch {
	case last.Sight == OutOfQuota && last.RetryAt.After(last.Ended):
		return last.RetryAt
	case s.list.failures > 0 && last.Sight != OutOfQuota:
		next := last.Ended.Add(min(s.interval(c), p.RetryLook))
		if last.RetryAt.IsZero() {
			return next
		}
		return wire.Latest(next, wire.Earliest(last.RetryAt, s.halfway(c)))
	}
	return last.Ended.Add(s.interval(c))
}

// lookAt returns a look at a time, or at the end of the wait if that comes first and has
// not had its look.
func (s State) lookAt(at, end time.Time) Step {
	last := s.list.last
	// Pages from before the end can be the last to answer a look that was made after it.
	if last.Ended.Before(end) && end.Before(at) || last.Sight == Nothing && !last.Ended.Before(end) && last.AsOf.Before(end) {
		at = end
	}
	step := Step{Action: Look, At: at, After: wire.Latest(s.list.asOf, s.anchor()), Need: Routine}
	if !at.Before(end) {
		step.After = wire.Latest(step.After, end)
		if stuck := s.Listed || s.list.behind || last.Sight == TooMuch; !stuck {
			step.Need = Decisive
		}
	}
	return step
}
