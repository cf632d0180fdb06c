package plan

import (
	"cmp"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// This file has what follows when the ledger's clock is set back. The times that it has left are then in the
// future, by an amount that nobody knows. So each wait of the outbox's own ends, or starts again. Only the
// times that users gave stay as they are.
//
// The times of settled entries are history, and stay too. It may be now that the clock is wrong, and the
// retention goes by them.

// IsAhead reports whether a time that should be past is in the future, so that the clock has been set back since.
func (m Moment) IsAhead(past time.Time) bool { return past.Sub(m.Now) > doubt.ClockSlack }

// aged returns a request whose doubt is as old as Bird's clock says.
func (m Moment) aged(r model.Request) model.Request {
	r.Doubt = r.Doubt.Aged(m.Now, cmp.Or(m.BirdsNow, m.Now))
	return r
}

// SetBack returns a parcel that waits no longer than it would if its times were set now. It ends no entry.
func SetBack(p model.Parcel, m Moment) model.Parcel {
	if !p.HasRequest() || len(p.Entries) == 0 {
		return p
	}
	p = p.Clone()
	for i := range p.Entries {
		e := &p.Entries[i]
		e.StateSince, e.ConflictAt = notAfter(e.StateSince, m.Now), notAfter(e.ConflictAt, m.Now)
	}
	p.Request.Doubt = p.Request.Doubt.NoLaterThan(m.Now).HeldUp()
	p.Request = m.aged(p.Request)

	r, latest := &p.Request, retryAt(p, m)
	if r.Lease != "" {
		latest = m.Now.Add(m.Rules.Lease)
	} else if start := p.NotBefore(); start.After(latest) && (!r.InDoubt() || r.Attempts == 0) {
		latest, r.StartsLater = start, true
	}
	r.DueAt = notAfter(r.DueAt, latest)
	return scheduled(p, m)
}

// LaneSetBack is [SetBack] for a lane. Its window ends, and Bird's next answer says what is left of the real one.
func LaneSetBack(lane model.Lane, now time.Time) model.Lane {
	for _, t := range []*time.Time{&lane.Quota.ResetAt, &lane.TroubleAt, &lane.ProbeAt, &lane.ClaimedAt, &lane.Pace.NextAt, &lane.Pace.SlowedAt} {
		*t = notAfter(*t, now)
	}
	return lane
}

// NoLaterThan keeps a gate from waiting for longer than it has meant to.
func (g *Gate) NoLaterThan(now time.Time) {
	now = now.Add(doubt.ClockSlack)
	g.heardAt, g.lastFresh, g.splitAt = notAfter(g.heardAt, now), notAfter(g.lastFresh, now), notAfter(g.splitAt, now)
	g.nextRead = notAfter(g.nextRead, now.Add(readInterval))
	g.nextResend = notAfter(g.nextResend, now.Add(g.cheapWait))
	g.nextFresh = notAfter(g.nextFresh, now.Add(max(g.costlyWait, 2*g.cheapWait)))
}

// stepSetBack has the waits of a chain start again, that count from a time in the future. It allows no slack, as no reading
// would be new enough until that time had come.
func stepSetBack(e *model.Entry, m Moment) {
	for _, t := range []*time.Time{&e.Watch.TakenUpAt, &e.Watch.UnreadSince, &e.Fallback.CameDueAt, &e.Fallback.Since} {
		*t = notAfter(*t, m.Now)
	}
	if e.Watch.ReadAt.After(m.Now) {
		e.Watch.ReadAt = time.Time{}
	}
	if e.WaitsFrom().After(m.Now) {
		e.Watch.SetBackAt = m.Now
	}
}

// notAfter leaves zero as it is.
func notAfter(t, latest time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return wire.Earliest(t, latest)
}
