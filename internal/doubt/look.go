package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Sight is what one look at Bird's list shows.
type Sight int

// The sights.
const (
	NotLooked    Sight = iota
	Proof              // every message is listed with the mark
	ShortOfProof       // something is listed that may be the request, or a part of it
	Nothing            // what was read has nothing of it
	Behind             // the list still lacks a message that was accepted earlier
	TooMuch            // the list is too long to read back to the doubt
	OutOfQuota         // its rate limit is spent
	Failing            // the read failed
	Refused            // the API key may not list, or there is no such path
	NotAList           // something else answered, such as a mock
)

// WasRead reports whether the list gave what was asked of it.
func (s Sight) WasRead() bool { return s == Proof || s == ShortOfProof || s == Nothing }

// MayPass reports whether what kept the list from being read can pass by itself.
func (s Sight) MayPass() bool {
	return s == Failing || s == OutOfQuota || s == Behind || s == NotLooked
}

// Finding is the result of one look.
type Finding struct {
	Sight Sight
	// AsOf is when the last whole reading began: one that went back to the doubt, or was filtered to the request.
	AsOf time.Time
	// Ended is when the look ended, and RetryAt when Bird allows another, if it said.
	Ended, RetryAt time.Time
	// EndedByBird is zero unless the list has said what time it is.
	EndedByBird time.Time
	// Lag is how far the list has been seen to lag.
	Lag time.Duration
	// HasAnswered is set if the list has ever given this client a page, and IsBird if the
	// client has ever had a page or an acceptance.
	HasAnswered, IsBird bool
}

// failuresInARow is the fewest that say anything of a list.
const failuresInARow = 3

// Saw returns what is known after a look.
func (s State) Saw(c Call, f Finding) State {
	s = s.corrected(f.Ended, f.EndedByBird)
	s.last, s.Lag = f, max(s.Lag, f.Lag)
	switch f.Sight {
	case NotLooked:
	case Proof, ShortOfProof, Nothing:
		s.failures, s.UnreadSince = 0, time.Time{}
		s.Listed = s.Listed || f.Sight != Nothing
	case Behind, TooMuch, OutOfQuota:
		s.failures, s.UnreadSince = 0, wire.Earliest(s.UnreadSince, f.Ended)
	case Failing, Refused, NotAList:
		s.failures, s.UnreadSince = s.failures+1, wire.Earliest(s.UnreadSince, f.Ended)
	}

	mayNotBeBird := !c.Strict && !f.IsBird && s.hasFailedFor(min(c.LongestBackoff*5/4, c.End.Sub(c.Start)/2))
	s.noList = !f.HasAnswered && (s.noList || f.Sight == Refused || f.Sight == NotAList || mayNotBeBird)

	hadAWait := c.Strict || !s.Until.IsZero()
	s.Cleared = hadAWait && s.isLackedSince(s.fullWaitEnd(c))
	if s.Cleared && s.Ending == StoredRefusal { // so no run came before the refused one
		return s.settled()
	}
	return s
}

// isLackedSince reports whether the last look was a whole reading, begun no sooner than t, that lacks the request.
func (s State) isLackedSince(t time.Time) bool {
	return s.last.Sight == Nothing && !s.Listed && s.wasReadSince(t)
}

func (s State) wasReadSince(t time.Time) bool { return !s.last.AsOf.IsZero() && !s.last.AsOf.Before(t) }

func (s State) hasFailedFor(d time.Duration) bool {
	return s.failures >= failuresInARow && s.last.Ended.Sub(s.UnreadSince) >= d
}
