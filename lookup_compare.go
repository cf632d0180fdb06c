package bird

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// This file is the rule of proof.

// clockAllowance is the slack around the time of a doubt, for what correcting by
// Bird's Date header does not cover, such as a doubt that another machine timed.
const clockAllowance = 2 * time.Minute

// outline is what a message can be recognized by, in a request or in Bird's list.
type outline struct {
	reference string
	// recipients is equal for the same people. In a request it is empty if Bird
	// will rewrite them, and then the message has look-alikes at best.
	recipients string
	// sender and subject are empty where they cannot be compared.
	sender, subject string

	// filter narrows the list to a sent message that has no reference.
	filter query

	// The rest is set for a listed message.
	id, legID string
	// alias is another name of its one recipient.
	alias     string
	createdAt time.Time
	row       json.RawMessage
}

// likeness is how much a listed message resembles a sent one.
type likeness int

const (
	unlike      likeness = iota
	lookAlike            // a person has to judge
	same                 // all that can be compared agrees
	sameSubject          // and the subject could be compared
)

func (sent *outline) likenessOf(listed *outline) likeness {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	otherParties := differ(sent.recipients, listed.recipients) && sent.recipients != listed.alias || differ(sent.sender, listed.sender)
	switch {
	case sent.reference != listed.reference, sent.reference == "" && otherParties:
		return unlike
	case sent.reference == "", sent.recipients == "", listed.recipients == "", otherParties, differ(sent.subject, listed.subject):
		return lookAlike
	case sent.subject != "":
		return sameSubject
	}
	return same
}

// period is the time in which an operation may have taken effect, by the clock of
// whoever noted the doubt. It is zero for an operation that has no times.
type period struct{ from, to time.Time }

// holds reports whether t, a time by Bird's clock, is in the period. skew is how
// far that clock is ahead of ours now. The doubt may have been noted by our clock,
// or by one that was right, so t can fit either way.
func (p period) holds(t time.Time, skew time.Duration) bool {
	fits := func(t time.Time) bool {
		return !t.Before(p.from.Add(-clockAllowance)) && !t.After(p.to.Add(clockAllowance))
	}
	return !p.from.IsZero() && (fits(t) || fits(t.Add(-skew)))
}

// follows reports whether the period is wholly after t, a time by Bird's clock.
// It is false for an unreadable time, which makes a look-alike but no proof.
func (p period) follows(t time.Time, skew time.Duration) bool {
	return !t.IsZero() && t.Before(p.from.Add(min(skew, 0)-clockAllowance))
}

// evidence is what Bird's list shows of one operation.
type evidence struct {
	// matches are by Index, and then oldest first.
	matches []Match
	// proof has the listed message for each sent one that is proven, and else nil.
	proof []*outline
	// keyListed is set if a row from inside the doubt carries the key. Even if
	// that falls short of proof, a resend could be a duplicate.
	keyListed bool
}

func (e evidence) proven() bool { return len(e.proof) > 0 && !slices.Contains(e.proof, nil) }

// weigh pairs the listed messages, which are oldest first, with the sent ones.
func (s *search) weigh(listed []*outline, skew time.Duration) evidence {
	e := evidence{proof: make([]*outline, len(s.sent))}
	exact, vouched := make([]int, len(s.sent)), false
	for _, row := range listed {
		i, likeness := s.closest(row, exact)
		if likeness == unlike || s.doubt.follows(row.createdAt, skew) {
			continue
		}
		inDoubt := s.doubt.holds(row.createdAt, skew)
		match := Match{Index: i, ID: row.id, LegID: row.legID, Reference: row.reference, CreatedAt: row.createdAt}
		if match.Exact = likeness >= same && inDoubt && !s.op.conflicted; match.Exact {
			exact[i]++
			e.proof[i] = cmp.Or(e.proof[i], row)
		}
		if s.keyed(i) {
			e.keyListed = e.keyListed || inDoubt || row.createdAt.IsZero()
			vouched = vouched || match.Exact && s.allOrNothing
		}
		e.matches = append(e.matches, match)
	}
	// A reference of the user's own may be on other messages too. It proves nothing,
	// unless a message with the key shows that the whole batch went.
	for i := range e.proof {
		if !s.keyed(i) && !vouched {
			e.proof[i] = nil
		}
	}
	slices.SortStableFunc(e.matches, func(a, b Match) int { return cmp.Or(a.Index-b.Index, a.CreatedAt.Compare(b.CreatedAt)) })
	return e
}

// closest returns the sent message that row resembles most. Among equals that is
// the first one with the fewest exact matches, so that no row is proof for two.
func (s *search) closest(row *outline, exact []int) (best int, most likeness) {
	for i := range s.sent {
		if likeness := s.sent[i].likenessOf(row); likeness > most || likeness == most && exact[i] < exact[best] {
			best, most = i, likeness
		}
	}
	return best, most
}
