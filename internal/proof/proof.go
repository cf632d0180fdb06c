// Package proof decides whether a message in Bird's list is ours. It does no I/O.
package proof

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"
)

// clockAllowance is the slack around the time of a doubt, for what correcting by
// Bird's Date header does not cover, such as a doubt that another machine timed.
const clockAllowance = 2 * time.Minute

// Outline is what a message can be recognized by, in a request or in Bird's list.
type Outline struct {
	Reference string
	// recipients is equal for the same people. In a request it is empty if Bird
	// will rewrite them, and then the message has look-alikes at best.
	Recipients string
	// sender and subject are empty where they cannot be compared.
	Sender, Subject string

	// filter narrows the list to a sent message that has no reference.
	Filter url.Values

	// The rest is set for a listed message.
	ID, LegID string
	// alias is another name of its one recipient.
	Alias     string
	CreatedAt time.Time
	Row       json.RawMessage
}

// likeness is how much a listed message resembles a sent one.
type likeness int

const (
	unlike      likeness = iota
	lookAlike            // a person has to judge
	same                 // all that can be compared agrees
	sameSubject          // and the subject could be compared
)

func (sent *Outline) likenessOf(listed *Outline) likeness {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	otherParties := differ(sent.Recipients, listed.Recipients) && sent.Recipients != listed.Alias || differ(sent.Sender, listed.Sender)
	switch {
	case sent.Reference != listed.Reference, sent.Reference == "" && otherParties:
		return unlike
	case sent.Reference == "", sent.Recipients == "", listed.Recipients == "", otherParties, differ(sent.Subject, listed.Subject):
		return lookAlike
	case sent.Subject != "":
		return sameSubject
	}
	return same
}

// Period is the time in which an operation may have taken effect, by the clock of
// whoever noted the doubt. It is zero for an operation that has no times.
type Period struct{ From, To time.Time }

// Holds reports whether t, a time by Bird's clock, is in the period. skew is how
// far that clock is ahead of ours now. The doubt may have been noted by our clock,
// or by one that was right, so t can fit either way.
func (p Period) Holds(t time.Time, skew time.Duration) bool {
	fits := func(t time.Time) bool {
		return !t.Before(p.From.Add(-clockAllowance)) && !t.After(p.To.Add(clockAllowance))
	}
	return !p.From.IsZero() && (fits(t) || fits(t.Add(-skew)))
}

// Follows reports whether the period is wholly after t, a time by Bird's clock.
// It is false for an unreadable time, which makes a look-alike but no proof.
func (p Period) Follows(t time.Time, skew time.Duration) bool {
	return !t.IsZero() && t.Before(p.From.Add(min(skew, 0)-clockAllowance))
}

// Evidence is what Bird's list shows of one operation.
type Evidence struct {
	// matches are by Index, and then oldest first.
	Matches []Match
	// proof has the listed message for each sent one that is proven, and else nil.
	Proof []*Outline
	// keyListed is set if a row from inside the doubt carries the key. Even if
	// that falls short of proof, a resend could be a duplicate.
	KeyListed bool
}

// Proven reports whether every message is.
func (e Evidence) Proven() bool { return len(e.Proof) > 0 && !slices.Contains(e.Proof, nil) }

// Weigh pairs the listed messages, which are oldest first, with the sent ones.
func (s *Sought) Weigh(listed []*Outline, skew time.Duration) Evidence {
	e := Evidence{Proof: make([]*Outline, len(s.Sent))}
	exact, vouched := make([]int, len(s.Sent)), false
	for _, row := range listed {
		i, likeness := s.closest(row, exact)
		if likeness == unlike || s.Doubt.Follows(row.CreatedAt, skew) {
			continue
		}
		inDoubt := s.Doubt.Holds(row.CreatedAt, skew)
		match := Match{Index: i, ID: row.ID, LegID: row.LegID, Reference: row.Reference, CreatedAt: row.CreatedAt}
		if match.Exact = likeness >= same && inDoubt && !s.Conflict; match.Exact {
			exact[i]++
			e.Proof[i] = cmp.Or(e.Proof[i], row)
		}
		if s.Keyed(i) {
			e.KeyListed = e.KeyListed || inDoubt || row.CreatedAt.IsZero()
			vouched = vouched || match.Exact && s.AllOrNothing
		}
		e.Matches = append(e.Matches, match)
	}
	// A reference of the user's own may be on other messages too. It proves nothing,
	// unless a message with the key shows that the whole batch went.
	for i := range e.Proof {
		if !s.Keyed(i) && !vouched {
			e.Proof[i] = nil
		}
	}
	slices.SortStableFunc(e.Matches, func(a, b Match) int { return cmp.Or(a.Index-b.Index, a.CreatedAt.Compare(b.CreatedAt)) })
	return e
}

// closest returns the sent message that row resembles most. Among equals that is
// the first one with the fewest exact matches, so that no row is proof for two.
func (s *Sought) closest(row *Outline, exact []int) (best int, most likeness) {
	for i := range s.Sent {
		if likeness := s.Sent[i].likenessOf(row); likeness > most || likeness == most && exact[i] < exact[best] {
			best, most = i, likeness
		}
	}
	return best, most
}

// Match is a listed message that resembles a sent one. Package bird describes its fields.
type Match struct {
	Index     int
	ID        string
	LegID     string
	Reference string
	CreatedAt time.Time
	Exact     bool
}

// Sought is a request to look for.
type Sought struct {
	Sent []Outline
	// Keys has, for each sent message, the reference that proves it.
	Keys         []string
	AllOrNothing bool
	Conflict     bool
	Doubt        Period
}

// Keyed reports whether a sent message has its key as its reference.
func (s *Sought) Keyed(i int) bool { return s.Keys[i] != "" && s.Sent[i].Reference == s.Keys[i] }
