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
	// Contested is set if another request may have rows under the key that cannot be told from
	// ours, as after a key conflict. Nothing is then proof.
	Contested bool
	// Others has the ids that other requests got under the key.
	Others []string
	// Doubt is the time in which it may have taken effect.
	Doubt Period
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

// Horizon is how far back a reading has to go, by Bird's clock. It is zero if that is all the way.
func (s *Sought) Horizon(skew time.Duration) time.Time {
	if s.AnyMarked() && !s.UniqueKey {
		return s.Doubt.start(skew, wideAllowance)
	}
	return s.Doubt.start(skew, allowance)
}

// Resembles reports whether a listed message is worth weighing.
func (s *Sought) Resembles(row *Outline) bool {
	for i := range s.Sent {
		if s.Sent[i].likenessOf(row) != unlike {
			return !slices.Contains(s.Others, row.ID)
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
	// MayBeOurs has the ids of the rows that a resend could duplicate, proof or not.
	MayBeOurs []string
}

// Proven reports whether every message is.
func (e Evidence) Proven() bool { return len(e.Proof) > 0 && !slices.Contains(e.Proof, nil) }

// Weigh pairs the rows that [Sought.Resembles], oldest first, with the sent messages. skew
// is how far Bird's clock is ahead of ours.
func (s *Sought) Weigh(listed []*Outline, skew time.Duration) Evidence {
	e := Evidence{Proof: make([]*Outline, len(s.Sent))}
	exact, vouched := make([]int, len(s.Sent)), false
	for _, row := range s.agreeingFirst(listed) {
		i, likeness := s.closest(row, exact)
		match, mayBeOurs := s.judge(row, i, likeness, skew)
		if mayBeOurs {
			e.MayBeOurs = append(e.MayBeOurs, row.ID)
		}
		// An older row may be another request under the same key.
		isOlder := row.CreatedAt.Before(s.Doubt.start(skew, allowance))
		if likeness == unlike || isOlder && !mayBeOurs && !row.CreatedAt.IsZero() {
			continue
		}
		e.Matches = append(e.Matches, match)
		if match.Exact && match.Marked == s.Marked(i) {
			exact[i]++
			e.Proof[i] = cmp.Or(e.Proof[i], row)
		}
		vouched = vouched || match.Exact && match.Marked && s.AllOrNothing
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

// judge says what a row is to the i-th message, which it has some likeness to.
func (s *Sought) judge(row *Outline, i int, like likeness, skew time.Duration) (_ Match, mayBeOurs bool) {
	m := Match{Outline: row, Index: i, Marked: row.carries(s.Keys[i])}
	inDoubt, untimed := s.Doubt.holds(row.CreatedAt, skew), row.CreatedAt.IsZero()
	switch {
	case like == unlike:
	case m.Marked && s.UniqueKey:
		m.Exact, mayBeOurs = true, true
	case m.Marked:
		m.Exact = like >= agrees && inDoubt
		mayBeOurs = inDoubt || untimed || like >= agrees && s.Doubt.MayHold(row.CreatedAt, skew)
	case like >= agrees: // a look-alike
		m.Exact = inDoubt && row.Reference != ""
		mayBeOurs = untimed || !row.CreatedAt.Before(s.Doubt.start(skew, allowance))
	}
	m.Exact = m.Exact && !s.Contested
	return m, mayBeOurs
}

// agreeingFirst puts the rows last that Bird may have rewritten, so that they take no other's place.
func (s *Sought) agreeingFirst(listed []*Outline) []*Outline {
	var agreeing, rest []*Outline
	for _, row := range listed {
		if slices.ContainsFunc(s.Sent, func(sent Outline) bool { return sent.likenessOf(row) >= agrees }) {
			agreeing = append(agreeing, row)
		} else {
			rest = append(rest, row)
		}
	}
	return append(agreeing, rest...)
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
