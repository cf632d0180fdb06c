package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// Looks are this far apart. They fall on whole seconds, so that many share one reading.
	shortestLookGap, longestLookGap = time.Second, 30 * time.Second
	// listPatience is how long a list gets to come back, or to show the rest of a request,
	// before an entry that cannot be resent is given to a person.
	listPatience = 5 * time.Minute
	// afterConflict separates the other request's message from any of ours, by more than the
	// allowance for clocks.
	afterConflict = 5 * time.Second
	// clearedTogether lets what one claim has cleared come due at once, and be packed whole.
	clearedTogether = 2 * time.Second
)

// Search is what to look for in Bird's list.
type Search struct {
	// Period is when the request may have taken effect, and RanUntil when its known runs ended.
	Period   proof.Period
	RanUntil time.Time
	// After is the time after which the list has to be read.
	After time.Time
	// Decisive is set if finding nothing would allow a resend, or end the request.
	Decisive bool
}

// SearchFor returns the search for a request whose step is a look, and false if there is
// nothing to read.
func SearchFor(p model.Parcel, m Moment) (Search, bool) {
	r := p.Request
	if m.listing(p) == doubt.Unlisted {
		return Search{}, false
	}
	s := Search{Period: periodOf(p.Entries[0], r), RanUntil: r.Doubt.Until, After: r.DueAt, Decisive: true}
	if r.Recheck {
		s.RanUntil = p.Entries[0].Doubt.Until
	} else if waitEnd := r.Doubt.State().FullWaitEnd(m.policy()); m.Now.Before(waitEnd) {
		s.Decisive = false
	} else {
		s.After = wire.Latest(s.After, waitEnd)
	}
	return s, true
}

// periodOf is when an entry may have taken effect: in its request's doubt, or in an earlier
// one that its mark can still prove. It leaves out the time before a key conflict, since
// the other request's message has the same mark.
func periodOf(e model.Entry, r model.Request) proof.Period {
	span := r.Span()
	if e.Content.Listing == doubt.Marked {
		span = span.With(e.Doubt)
	}
	period := periodOver(span, proof.EarlierCall)
	if !e.ConflictAt.IsZero() {
		period.From, period.Clock = wire.Latest(period.From, e.ConflictAt.Add(afterConflict)), proof.ThisCall
	} else if r.Doubt.OtherClock || r.Recheck {
		period.Clock = proof.OtherProcess
	}
	return period
}

// periodOver lasts as long as a resend could have been made.
func periodOver(span model.Span, clock proof.Clock) proof.Period {
	return proof.Period{From: span.Since, To: wire.Latest(span.Since.Add(wire.KeyLifetime), span.Until), Clock: clock}
}

// Proven returns the acceptances that a look has found for a parcel.
func Proven(p model.Parcel, found proof.Evidence) (all []model.Acceptance) {
	for i, e := range p.Entries {
		rows := found.Proof
		if p.Request.Form.IsBatch() && len(rows) == len(p.Entries) {
			rows = rows[i : i+1]
		}
		if len(rows) == 0 || slices.Contains(rows, nil) {
			continue
		}
		a := model.Acceptance{Key: e.Key, Digest: e.Content.Digest, Doubt: p.Request.Span(), By: model.ByList}
		for _, row := range rows {
			a.IDs = append(a.IDs, row.ID)
		}
		for _, match := range found.Matches {
			if own := !p.Request.Form.IsBatch() || match.Index == i; own && match.Exact && match.Marked && !slices.Contains(a.IDs, match.ID) {
				a.IDs, a.MayBeSecond = append(a.IDs, match.ID), true
			}
		}
		all = append(all, a)
	}
	return all
}

// Look is what came of a lease for looking.
type Look struct {
	// LeasedAt is when the lease began.
	LeasedAt time.Time
	// Finding has no sight if nothing was read.
	Finding doubt.Finding
	// Obstacle says what stood in the way of a resend, if anything did.
	Obstacle string
	// LookAlikes are the ids of messages that a person may want to check.
	LookAlikes []string
}

// named returns as many look-alikes as a failure names.
func (l Look) named() []string {
	const most = 10
	return l.LookAlikes[:min(len(l.LookAlikes), most)]
}

// Looked ends the lease of a look. What it has proven is accepted already.
func Looked(p model.Parcel, l Look, m Moment) []model.Parcel {
	r := &p.Request
	r.Lease, r.DueAt = "", m.Now
	switch read, wasUnread := wasRead(l.Finding.Sight), !r.UnreadSince.IsZero(); {
	case read && wasUnread: // the failure was the list's
		r.UnreadSince, r.Failure = time.Time{}, nil
	case !read && !wasUnread && l.Finding.Sight != doubt.NotLooked:
		r.UnreadSince = m.Now
	}
	if l.Obstacle != "" {
		r.Failure = &model.Failure{Message: l.Obstacle, LookAlikes: l.named()}
	}
	if r.Recheck {
		return rechecked(p, l, m)
	}
	rest := model.Parcel{Request: *r, Entries: pendingOf(p)}
	if len(rest.Entries) == 0 {
		return Tidy(p, m)
	}
	r.Doubt = r.Doubt.State().Saw(m.policy(), l.Finding).Keep()
	rest.Request = *r

	switch why := bar(rest, m); {
	case isUntriedAfterAll(rest, m):
		*r = model.Request{WireKey: r.WireKey, Form: r.Form, Members: r.Members, Attempts: r.Attempts, History: r.History, DueAt: l.LeasedAt.Add(clearedTogether)}
	case len(rest.Entries) < len(p.Entries): // the list may be about to show the rest
		r.DueAt = nextLook(rest, l, m)
	case hasHadItsChance(rest, l, why, m):
		return endAll(p, model.Unresolved, &model.Failure{Message: noProof(why, l), LookAlikes: l.named()}, m)
	case why != "" || needsLook(rest, m):
		r.DueAt = nextLook(rest, l, m)
	}
	return Tidy(p, m)
}

// wasRead reports whether the list was read back to the doubt.
func wasRead(sight doubt.Sight) bool {
	return sight == doubt.Proof || sight == doubt.ShortOfProof || sight == doubt.LookAlike || sight == doubt.Nothing
}

// rechecked lets a retry go that the list has not made needless. A person has asked for
// it, so only a list that is down holds it.
func rechecked(p model.Parcel, l Look, m Moment) []model.Parcel {
	if r := &p.Request; m.listing(p) == doubt.Unlisted || !l.Finding.Sight.MayPass() {
		r.Recheck, r.UnreadSince, r.Failure = false, time.Time{}, nil
	} else {
		r.DueAt = nextLook(p, l, m)
	}
	return Tidy(p, m)
}

// isUntriedAfterAll reports whether the list has cleared a doubt that a restore had assumed.
func isUntriedAfterAll(p model.Parcel, m Moment) bool {
	r := p.Request
	return r.Assumed && r.Doubt.Cleared && m.listing(p) == doubt.Marked && !p.Entries[0].Terms.AtMostOnce && m.Now.Sub(r.Doubt.Since) < wire.ListLifetime
}

// hasHadItsChance reports whether a request that cannot be resent is to wait no longer for proof.
func hasHadItsChance(p model.Parcel, l Look, why string, m Moment) bool {
	r, sight, listing := p.Request, l.Finding.Sight, m.listing(p)
	waitEnd, lastChance := r.Doubt.State().FullWaitEnd(m.policy()), windowEnd(r)
	if r.Assumed && listing == doubt.Marked { // its key's age does not matter
		lastChance = r.Doubt.Until.Add(wire.ResendWindow)
	}
	outOfTime := !m.Now.Before(lastChance)
	switch {
	case why == "":
		return false
	case listing == doubt.Unlisted, listing == doubt.Unmarked && r.Doubt.Listed:
		return true
	case sight == doubt.NotLooked, m.Now.Before(waitEnd):
		return false
	case sight.MayPass():
		return outOfTime && m.Now.Sub(r.UnreadSince) >= listPatience
	case !wasRead(sight):
		return outOfTime || why == barUnwanted || why == barAtMostOnce
	case l.Finding.AsOf.Before(waitEnd):
		return false
	case r.Doubt.Listed:
		return outOfTime || m.Now.Sub(waitEnd) >= listPatience
	}
	return true
}

func noProof(why string, l Look) string {
	switch {
	case l.Finding.Sight != doubt.NotLooked && !wasRead(l.Finding.Sight):
		return why + "; " + l.Obstacle
	case len(l.LookAlikes) > 0:
		return why + "; Bird lists no proof, but these look like it: " + strings.Join(l.named(), " ")
	}
	return why + "; Bird lists no proof that it took effect"
}

// nextLook comes later as the doubt gets older, but never after the end of the list's wait.
func nextLook(p model.Parcel, l Look, m Moment) time.Time {
	r, sight := p.Request, l.Finding.Sight
	if sight == doubt.NotLooked { // its worker stopped
		return m.Now
	}
	gap := min(max(m.Now.Sub(wire.Earliest(r.Doubt.Ended, wire.Earliest(r.UnreadSince, m.Now)))/2, shortestLookGap), longestLookGap)
	at := m.Now.Add(gap + shortestLookGap/2).Truncate(shortestLookGap)
	if !wasRead(sight) {
		at = wire.Earliest(at, m.Now.Add(m.Rules.LongestBackoff))
		return wire.Latest(at, wire.Earliest(wire.Latest(l.Finding.RetryAt, m.Now), m.Now.Add(listPatience)))
	}
	if waitEnd := r.Doubt.State().FullWaitEnd(m.policy()); l.Finding.AsOf.Before(waitEnd) {
		return wire.Earliest(at, waitEnd)
	}
	return at
}
