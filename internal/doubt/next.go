package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Trace is what a request leaves in Bird's list. The outbox stores these numbers.
type Trace int

// The traces.
const (
	Unlisted Trace = iota // it cannot be looked for, or is not to be
	Unmarked              // it has look-alikes at best
	Marked                // it carries its key, so the list can prove it
)

// Call is where the driver of the state machine stands, and how it looks.
type Call struct {
	Trace Trace
	// ResendAt is the end of its backoff. Start and End are those of all its time.
	Start, Now, ResendAt, End time.Time
	// NoResend is set if no attempt can follow, so that only proof can settle it.
	NoResend bool

	// Wait is the time that the list gets to show a message.
	Wait, LongestBackoff time.Duration
	// Strict never cuts the wait short, counts it from Start at the earliest, and resends nothing by key for lack of a list.
	Strict bool
	// Queue keeps nobody waiting, so it looks less often, and waits for the list until End.
	Queue bool
}

// Action is what a call does next.
type Action int

// The actions.
const (
	Send   Action = iota // make an attempt, once the backoff is over
	Look                 // see [State.LookAt] and [State.Due]
	Accept               // the list has proof
	Stop                 // end in doubt
)

// StraightAfter is how soon a resend has to follow the reading that allows it.
const StraightAfter = time.Second

const (
	// least is the shortest wait, and the least time that a deadline leaves for the resend.
	least = time.Second
	// longestGap is that between the looks of a queue, and between whole readings.
	longestGap = 30 * time.Second
	// longestRest is that between the runs of a job, unless Bird asks for more.
	longestRest = time.Minute
	// queuePatience is how long a queue gives the list to come back, or to show the rest of a request.
	queuePatience = 5 * time.Minute
)

// Next says what the call does now. What may have gone is resent only straight after a
// reading that lacks it, unless it goes by key.
func (s State) Next(c Call) Action {
	goOn := Send
	if c.NoResend {
		goOn = Stop
	}
	switch {
	case s.last.Sight == Proof:
		return Accept
	case s.goesByKey(c), s.isLackedSince(s.waitEnd(c)):
		return goOn
	case s.Cleared && s.last.Sight == NotLooked: // by a look whose result was stored
		return goOn
	case s.isHopeless(c):
		return Stop
	}
	return Look
}

// goesByKey reports whether only Bird's record of the key can settle the request.
func (s State) goesByKey(c Call) bool {
	switch {
	case !s.InDoubt(), c.Trace == Unlisted:
		return true
	case s.Conflict && s.Ending == Unrecorded: // Bird has an answer for the key, and will give it again
		return true
	case s.Listed:
		return false
	case s.noList && !c.Strict && s.last.Sight != NotLooked && !s.last.Ended.Before(c.ResendAt):
		return true
	case c.Trace == Marked, c.Queue && c.NoResend: // a queue names look-alikes to the person who decides
		return false
	}
	lockLapses := s.Ending == InProgress && !wire.Latest(c.ResendAt, c.Now).Add(least).Before(s.Until)
	keyMayBeLost := s.Ending == ServerError || lockLapses
	return s.Ending != StoredRefusal && (!keyMayBeLost || c.NoResend)
}

// isHopeless reports whether the list is to be read no longer.
func (s State) isHopeless(c Call) bool {
	patience, outOfTime := 15*c.LongestBackoff, !c.Now.Before(c.End)
	if c.Queue {
		patience = queuePatience
	}
	switch sight := s.last.Sight; {
	case s.Listed && c.Trace == Unmarked:
		return true
	case sight == NotLooked:
		return false
	case s.noList:
		return c.NoResend || s.Listed || c.Strict && !c.Queue
	case sight.WasRead():
		return s.wasReadSince(s.waitEnd(c)) && (outOfTime || c.Now.Sub(s.waitEnd(c)) >= patience)
	case sight == TooMuch:
		return c.NoResend
	case c.Queue:
		return outOfTime && c.Now.Sub(s.UnreadSince) >= patience
	}
	return s.hasFailedFor(patience) || s.last.RetryAt.After(c.End)
}

// fullWaitEnd is when the list should show every run that there may have been.
func (s State) fullWaitEnd(c Call) time.Time {
	start := s.Until
	if c.Strict {
		start = wire.Latest(start, c.Start)
	}
	return start.Add(max(c.Wait, s.Lag*3/2))
}

// waitEnd is the time from which a reading that lacks the request allows a resend.
func (s State) waitEnd(c Call) time.Time {
	end := s.fullWaitEnd(c)
	if !c.Strict && s.Ending != Unrecorded {
		if c.NoResend { // no resend is at stake, so a run that may still be going is not waited out
			end = s.Ended.Add(c.Wait)
		}
		lastChance := c.End.Add(-max(c.End.Sub(c.Start)/10, least))
		end = wire.Latest(wire.Earliest(end, lastChance), s.Ended.Add(max(s.Lag*3/2, least)))
	}
	return wire.Latest(end, c.ResendAt)
}

// Due is the time from which the next look needs a whole reading.
func (s State) Due(c Call) time.Time {
	switch end := s.waitEnd(c); {
	case s.noList && !c.Strict:
		return c.ResendAt
	case s.wasReadSince(end):
		return s.last.AsOf.Add(s.gap(c))
	default:
		return end
	}
}

// LookAt is the time from which the next look is worth a read.
func (s State) LookAt(c Call) time.Time {
	switch {
	case !c.Queue && s.noList:
		return c.ResendAt
	case !c.Queue: // the list's watcher sets the pace
		return wire.Earliest(c.ResendAt, s.Ended.Add(least))
	case s.last.Sight == NotLooked:
		return c.Now
	}
	// On a whole second, so that many share one reading.
	at := c.Now.Add(s.gap(c) + time.Second/2).Truncate(time.Second)
	if s.last.Sight.WasRead() {
		return wire.Earliest(at, s.Due(c))
	}
	told := wire.Earliest(wire.Latest(s.last.RetryAt, c.Now), c.Now.Add(queuePatience))
	return wire.Latest(wire.Earliest(at, c.Now.Add(c.LongestBackoff)), told)
}

// ComeBackAt is when a job that keeps nothing in memory has its next run. Each run costs its queue
// something, so there are few: the pause grows with the age of the doubt.
func (s State) ComeBackAt(c Call) time.Time {
	at := c.Now.Add(min(max(c.Now.Sub(s.Since)/4, least), longestRest))
	switch {
	case s.goesByKey(c):
		return at
	case s.last.Sight == NotLooked: // the list may have it by then, even if Bird could still be running it
		return wire.Latest(at, s.Ended.Add(c.Wait))
	case s.last.Sight.WasRead():
		return wire.Latest(at, s.Due(c))
	}
	return wire.Latest(at, s.LookAt(c))
}

// gap grows with the age of the doubt.
func (s State) gap(c Call) time.Duration {
	since := wire.Earliest(wire.Earliest(s.Ended, s.UnreadSince), c.Now)
	return min(max(c.Now.Sub(since)/2, least), longestGap)
}
