package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

const (
	// afterConflict separates the other request's message from any of ours, by more than the
	// allowance for clocks.
	afterConflict = 5 * time.Second
	// clearedTogether lets what one claim has cleared come due at once, and be packed whole.
	clearedTogether = 2 * time.Second
)

// standing tells package doubt where a request is. That decides when to look, and when to give up.
func (m Moment) standing(p model.Parcel) doubt.Call {
	r := p.Request
	c := doubt.Call{
		Trace: m.listing(p), Now: m.Now, End: windowEnd(r), NoResend: bar(p, m) != nil,
		Wait: m.Rules.ListLag, LongestBackoff: m.Rules.LongestBackoff, Strict: true, Queue: true,
	}
	if mayBeUntried(p, m) { // it then goes anew, so its key's age does not matter
		c.End = r.Doubt.Until.Add(wire.ResendWindow)
		c.NoResend = c.NoResend && !m.Now.Before(c.End)
	}
	return c
}

// Search is what to look for in Bird's list.
type Search struct {
	// Period is when the request may have taken effect.
	Period proof.Period
	// Due is the time from which it takes a whole reading, and End when to stop waiting for a list that is behind.
	Due, End time.Time
}

// SearchFor returns the search for a request, and false if there is nothing to read.
func SearchFor(p model.Parcel, m Moment) (Search, bool) {
	r, first := p.Request, p.Entries[0]
	return Search{
		Period: periodOf(first, r),
		Due:    wire.Latest(r.Doubt.Due(m.standing(p)), m.Now),
		End:    wire.Latest(r.Doubt.Until, first.Doubt.Until).Add(wire.ResendWindow),
	}, m.listing(p) != doubt.Unlisted
}

// Sought returns the request of a parcel with its bodies, and what to look for in Bird's list. ahead
// is how far the ledger's clock is ahead of this machine's.
func Sought(p model.Parcel, period proof.Period, ahead time.Duration) (wire.Request, proof.Sought, error) {
	request, err := p.Wire()
	if err != nil {
		return request, proof.Sought{}, err
	}
	sought, err := channel.RouteOf(request).Sought(request)
	// The marks are the entries' own keys, whatever the wire key is.
	for i := range sought.Keys {
		sought.Keys[i] = p.Entries[min(i, len(p.Entries)-1)].Key
	}
	sought.Doubt = period
	sought.Doubt.Ahead = ahead
	return request, sought, err
}

// HasWaited reports whether a resend comes too long after the reading that cleared it.
func HasWaited(r model.Request, m Moment) bool {
	return r.Doubt.Cleared && m.Now.Sub(r.DueAt) >= doubt.StraightAfter
}

// periodOf is when an entry may have taken effect: in its request's doubt, or in an earlier
// one that its mark can still prove. It leaves out the time before a key conflict, since
// the other request's message has the same mark.
func periodOf(e model.Entry, r model.Request) proof.Period {
	period := periodOver(r.Span(), r.Doubt.ByBird, proof.EarlierCall)
	if e.Content.Listing == doubt.Marked {
		period = periodOver(r.Span().With(e.Doubt), r.Doubt.ByBird.With(e.DoubtByBird), proof.EarlierCall)
	}
	if !e.ConflictAt.IsZero() {
		period.ByBird = proof.ForResends(r.Doubt.ByBird)
		period.From, period.Clock = wire.Latest(period.From, e.ConflictAt.Add(afterConflict)), proof.ThisCall
		period.NotBefore = e.ConflictAt.Add(afterConflict / 2)
	} else if r.Doubt.OtherClock || r.Recheck {
		period.Clock = proof.OtherProcess
	}
	return period
}

// periodOver lasts as long as a resend could have been made.
func periodOver(span, byBird model.Span, clock proof.Clock) proof.Period {
	return proof.Period{From: span.Since, To: proof.ForResends(span).Until, Clock: clock, ByBird: proof.ForResends(byBird)}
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
		a.IDs = slice.Map(rows, func(row *proof.Outline) string { return row.ID })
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
	rest := model.Parcel{Request: *r, Entries: pendingOf(p)}
	if len(rest.Entries) == 0 {
		return Tidy(p, m)
	}
	if l.Obstacle != "" {
		r.Failure = &model.Failure{Message: l.Obstacle, Kind: model.FailureList, LookAlikes: l.named()}
	} else if l.Finding.Sight.WasRead() && !r.Doubt.UnreadSince.IsZero() { // the failure was the list's
		r.Failure = nil
	}
	if m.IsAhead(l.Finding.Ended) { // by the clock as it is now, it would seem to have come after the whole wait
		l.Finding = doubt.Finding{}
	}
	if f := &l.Finding; !f.EndedByBird.IsZero() {
		f.EndedByBird = f.EndedByBird.Add(m.Now.Sub(f.Ended))
	}
	l.Finding.Ended = m.Now
	r.Doubt = r.Doubt.Saw(m.standing(rest), l.Finding)
	rest.Request = *r

	standing, tooSoon := m.standing(rest), untilListed(rest.Entries[0], l.Finding.EndedByBird, m)
	switch next := r.Doubt.Next(standing); {
	case r.Recheck && tooSoon > doubt.ClockSlack:
		r.DueAt = m.Now.Add(tooSoon)
	case r.Recheck:
		*r = rechecked(*r, standing, l.Finding.Sight)
	case r.Doubt.Cleared && mayBeUntried(rest, m):
		*r = model.Request{WireKey: r.WireKey, Form: r.Form, Members: r.Members, Attempts: r.Attempts, History: r.History}
		r.DueAt = wire.Latest(l.LeasedAt.Add(clearedTogether), rest.NotBefore())
	case next == doubt.Look, len(rest.Entries) < len(p.Entries): // after a part, the list may be about to show the rest
		r.DueAt = r.Doubt.LookAt(standing)
	case next != doubt.Send && r.InDoubt():
		return endAll(p, model.Unresolved, noProof(bar(rest, m), l), m)
	}
	return Tidy(p, m)
}

// untilListed is how long, by Bird's clock, its list may still lack the last attempt of an entry that has settled.
func untilListed(e model.Entry, birdsNow time.Time, m Moment) time.Duration {
	left := e.DoubtByBird.Until.Sub(birdsNow)
	if birdsNow.IsZero() || e.DoubtByBird.Until.IsZero() || left > wire.LockLifetime+doubt.ClockSlack { // by a wrong Date
		return 0
	}
	return left + m.Rules.ListLag
}

// rechecked lets a retry go that the list has not made needless. A person has asked for
// it, so only a list that is down holds it.
func rechecked(r model.Request, standing doubt.Call, sight doubt.Sight) model.Request {
	if standing.Trace == doubt.Unlisted || !sight.MayPass() {
		r.Recheck, r.Doubt, r.Failure = false, doubt.State{}, nil
	} else {
		r.DueAt = r.Doubt.LookAt(standing)
	}
	return r
}

// mayBeUntried reports whether the list can clear a doubt that a restore has assumed.
func mayBeUntried(p model.Parcel, m Moment) bool {
	r := p.Request
	return r.Assumed && m.listing(p) == doubt.Marked && !p.Entries[0].Terms.AtMostOnce && m.Now.Sub(r.Doubt.Since) < wire.ListLifetime
}

// noProof returns the failure of a request that a look has left in doubt for good. barred can be nil.
func noProof(barred *model.Failure, l Look) *model.Failure {
	f := *cmp.Or(barred, &model.Failure{Kind: model.FailureNotResent, Message: "it is not resent"})
	f.LookAlikes = l.named()
	switch {
	case l.Finding.Sight != doubt.NotLooked && !l.Finding.Sight.WasRead():
		f.Message += "; " + l.Obstacle
	case len(l.LookAlikes) > 0:
		f.Message += "; Bird lists no proof, but these look like it: " + strings.Join(l.named(), " ")
	default:
		f.Message += "; Bird lists no proof that it took effect"
	}
	return &f
}
