package doubt

import "time"

// Sight is what one look at Bird's list shows.
type Sight int

// The sights.
const (
	NotLooked Sight = iota
	// Proof means that every message is listed with the mark.
	Proof
	// ShortOfProof means that the mark is listed, or may be, on less than that.
	ShortOfProof
	// LookAlike means that something is listed that may be a request with no mark.
	LookAlike
	// Nothing means that the list was read back to the doubt, and has nothing of the request.
	Nothing
	// Behind means that the list still lacks a message that was accepted before the doubt.
	Behind
	// TooMuch means that the list could not be read back to the doubt.
	TooMuch
	// OutOfQuota means that it was not read, because of its rate limit.
	OutOfQuota
	// Failing means that the read failed, and may not later.
	Failing
	// Refused means that Bird refuses to be asked, as when the API key may not list.
	Refused
	// NotAList means that the answer was something else, such as a mock's.
	NotAList
)

// MayPass reports whether what kept the list from being read can pass by itself.
func (s Sight) MayPass() bool {
	return s == Failing || s == OutOfQuota || s == Behind || s == NotLooked
}

// Finding is the result of one look.
type Finding struct {
	Sight Sight
	// AsOf is when the reading began that it rests on. It is zero if nothing was read.
	AsOf time.Time
	// Ended is when the look ended.
	Ended time.Time
	// RetryAt is when the list can be read again, if that is known.
	RetryAt time.Time
	// Lag is how far the list has been seen to lag.
	Lag time.Duration
	// Answered is when the list last gave this client a page.
	Answered time.Time
}

// listState is what a call has learned of the list.
type listState struct {
	// last is the last look since the last attempt, and asOf the latest AsOf of any.
	last Finding
	asOf time.Time
	lag  time.Duration
	// behind is set if the list was, when it was last read.
	behind bool
	// failures counts the looks in a row that failed, with no page for anyone since failingSince.
	failures     int
	failingSince time.Time
	// gone is set once the list is not to be had, until it answers again.
	gone bool
}

// A list is not to be had after so many failures in a row. The first number is a read with
// its usual retries. A list that was there a moment ago gets more, since on a bad day six
// failures are bad luck that comes often enough to make duplicates.
const (
	failuresUntilGone       = 6
	failuresOfAWorkingList  = 12
	workingIfAnsweredWithin = 2 * time.Minute
)

// Saw returns what is known after a look.
func (s State) Saw(p Policy, f Finding) State {
	s.list = s.list.after(f)
	switch f.Sight {
	case Proof, ShortOfProof, LookAlike:
		s.Listed = true
	case Nothing:
		s.Cleared = !s.Listed && !s.getsOneLook(p) && !f.AsOf.Before(s.FullWaitEnd(p))
	default:
	}
	return s
}

func (l listState) after(f Finding) listState {
	l.last, l.lag = f, max(l.lag, f.Lag)
	if f.AsOf.After(l.asOf) {
		l.asOf = f.AsOf
	}
	switch f.Sight {
	case OutOfQuota:
	case Failing, Refused, NotAList:
		if l.failures == 0 || f.Answered.After(l.failingSince) {
			l.failures, l.failingSince = 0, f.Ended
		}
		l.failures++
		if !f.Answered.IsZero() && f.Ended.Sub(f.Answered) < workingIfAnsweredWithin {
			l.gone = l.failures >= failuresOfAWorkingList
		} else {
			l.gone = l.failures >= failuresUntilGone || f.Sight != Failing
		}
	default:
		l.failures, l.gone, l.behind = 0, false, f.Sight == Behind
	}
	return l
}
