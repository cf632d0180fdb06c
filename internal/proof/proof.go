package proof

import (
	"cmp"
	"slices"
	"time"
)

// Sought is a request to look for.
type Sought struct {
	Sent []Outline
	// Keys has, for each sent message, the key that is its mark if it carries it.
	Keys []string
	// UniqueKey is set if the client made the key, so that no other request has it.
	UniqueKey bool
	// AllOrNothing is set if one listed message shows that the whole batch went.
	AllOrNothing bool
	// Conflict is set if Bird has said that the key belongs to another request. Nothing is then proof.
	Conflict bool
	// Doubt is the time in which it may have taken effect.
	Doubt Period
	// RanUntil is when Bird must have finished the attempts that are known. A row without
	// the mark has to be from before then.
	RanUntil time.Time
}

// Marked reports whether a sent message carries its key.
func (s *Sought) Marked(i int) bool { return s.Sent[i].carries(s.Keys[i]) }

// AnyMarked reports whether the list can show that the request took effect.
func (s *Sought) AnyMarked() bool {
	for i := range s.Sent {
		if s.Marked(i) {
			return true
		}
	}
	return false
}

// Match is a listed message that resembles a sent one.
type Match struct {
	*Outline
	// Index is the place of the sent message.
	Index int
	// Exact means that it has the same reference, agrees in all that can be compared, and is
	// from the time of the doubt. Marked means that it carries the key.
	Exact, Marked bool
}

// Evidence is what Bird's list shows of one request.
type Evidence struct {
	// Matches are by Index, and then oldest first.
	Matches []Match
	// Proof has the listed message for each sent one that is proven, and else nil.
	Proof []*Outline
	// MarkListed is set if a row from inside the doubt carries the key. Even if that falls
	// short of proof, a resend could be a duplicate.
	MarkListed bool
	// LookAlikes has the ids of the rows that have no mark, agree in all else, and are from
	// the time of the attempts.
	LookAlikes []string
}

// Proven reports whether every message is.
func (e Evidence) Proven() bool { return len(e.Proof) > 0 && !slices.Contains(e.Proof, nil) }

// Weigh pairs the listed messages, which are oldest first, with the sent ones. skew is how
// far Bird's clock is ahead of ours.
func (s *Sought) Weigh(listed []*Outline, skew time.Duration) Evidence {
	e := Evidence{Proof: make([]*Outline, len(s.Sent))}
	attempts := s.Doubt
	attempts.To = s.RanUntil
	exact, vouched := make([]int, len(s.Sent)), false
	for _, row := range listed {
		i, likeness := s.closest(row, exact)
		marked, untimed := row.carries(s.Keys[i]), row.CreatedAt.IsZero()
		onlyOurs := marked && s.UniqueKey
		// An older row may be another request under the same key.
		if likeness == unlike || !onlyOurs && s.Doubt.Follows(row.CreatedAt, skew) {
			continue
		}
		inDoubt := onlyOurs || s.Doubt.Holds(row.CreatedAt, skew)
		match := Match{Outline: row, Index: i, Marked: marked, Exact: likeness >= agrees && inDoubt && (marked || row.Reference != "") && !s.Conflict}
		e.Matches = append(e.Matches, match)

		if match.Exact && marked == s.Marked(i) {
			exact[i]++
			e.Proof[i] = cmp.Or(e.Proof[i], row)
		}
		if marked {
			e.MarkListed = e.MarkListed || inDoubt || untimed
			vouched = vouched || match.Exact && s.AllOrNothing
		} else if likeness >= agrees && (untimed || attempts.Holds(row.CreatedAt, skew)) {
			e.LookAlikes = append(e.LookAlikes, row.ID)
		}
	}
	// A reference of the user's own may be on other messages too. It proves nothing,
	// unless a message with the mark shows that the whole batch went.
	for i := range e.Proof {
		if !s.Marked(i) && !vouched {
			e.Proof[i] = nil
		}
	}
	slices.SortStableFunc(e.Matches, func(a, b Match) int { return cmp.Or(a.Index-b.Index, a.CreatedAt.Compare(b.CreatedAt)) })
	return e
}

// closest returns the sent message that row is taken for. Of those that it agrees with, that
// is one with the fewest exact matches, so that no row is proof for two, and then the most alike.
func (s *Sought) closest(row *Outline, exact []int) (best int, most likeness) {
	for i := range s.Sent {
		likeness := s.Sent[i].likenessOf(row)
		if cmp.Or(cmp.Compare(min(likeness, agrees), min(most, agrees)), exact[best]-exact[i], cmp.Compare(likeness, most)) > 0 {
			best, most = i, likeness
		}
	}
	return best, most
}
