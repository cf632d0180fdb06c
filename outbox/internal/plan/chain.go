package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// LongestChain bounds the messages of one chain, as each decision reads them all.
const LongestChain = 100

const (
	// headStart is what a message that is not accepted gets before its fallback, however short
	// that one's wait, and again when a worker starts.
	headStart = 5 * time.Second
	// freshFor is how long a reading of the earlier messages lets a fallback go. It is over a
	// window of Bird's rate limits, or one that waits for quota would never be fresh.
	freshFor = 2 * time.Minute
)

// Chains are all the entries of some chains, with what Bird has reported of them. A chain is a
// message, its fallbacks, and theirs.
type Chains struct {
	entries map[string]*model.Entry
	reports Reports
	// members has the entries by head.
	members map[string][]*model.Entry
	// reached has the keys of those that have reached their person, and isOver their heads.
	reached, isOver map[string]bool
}

// NewChains takes their entries, and the reports about those.
func NewChains(entries []model.Entry, reports Reports) Chains {
	c := Chains{map[string]*model.Entry{}, reports, map[string][]*model.Entry{}, map[string]bool{}, map[string]bool{}}
	for i := range entries {
		c.add(&entries[i])
	}
	return c
}

func (c Chains) add(e *model.Entry) {
	head := e.Head()
	c.entries[e.Key], c.members[head] = e, append(c.members[head], e)
	if e.State == model.Accepted && c.reports.DeliveryOf(*e).Reached {
		c.reached[e.Key], c.isOver[head] = true, true
	}
}

// InOrder returns the entries, each after the one that it is for.
func (c Chains) InOrder() []*model.Entry {
	depth := make(map[string]int, len(c.entries))
	for key, e := range c.entries {
		depth[key] = len(c.earlier(*e))
	}
	return slices.SortedFunc(maps.Values(c.entries), func(a, b *model.Entry) int {
		return cmp.Or(cmp.Compare(depth[a.Key], depth[b.Key]), cmp.Compare(a.Key, b.Key))
	})
}

// earlier returns the messages before an entry, the nearest first.
func (c Chains) earlier(e model.Entry) (earlier []*model.Entry) {
	// A key that is used again after the retention can close a circle.
	for next := c.entries[e.Fallback.For]; next != nil && next.Key != e.Key && !slices.Contains(earlier, next); next = c.entries[next.Fallback.For] {
		earlier = append(earlier, next)
	}
	return earlier
}

// isNeedless reports whether any message of a step's chain has reached its person, or an earlier one was taken back.
// A step in doubt needs a person if it is not resent, so only the messages before it can stop that. One that only a
// restore has put in doubt counts as untried.
func (c Chains) isNeedless(e model.Entry, r model.Request) bool {
	stops := func(earlier *model.Entry) bool { return c.reached[earlier.Key] || c.isTakenBack(earlier) }
	isUntried := !r.InDoubt() || r.Assumed
	return e.Awaits() && (c.isOver[e.Head()] && isUntried || slices.ContainsFunc(c.earlier(e), stops))
}

func (c Chains) isTakenBack(e *model.Entry) bool {
	switch e.State {
	case model.Pending:
		return e.Fallback.Stage == model.Needless
	case model.Rejected, model.Expired:
		return e.CancelWanted && !e.Bypassed
	case model.Canceled:
		return !e.Bypassed
	default:
		return c.reports.DeliveryOf(*e).Status == model.DeliveryCanceled
	}
}

// dueOf returns when a fallback's time comes, and zero while that is not known.
func (c Chains) dueOf(e model.Entry, m Moment) (due time.Time) {
	earlier := c.earlier(e)
	if len(earlier) == 0 { // it is the head, or the retention took that as the fallback was added
		return e.WaitsFrom().Add(e.Fallback.After)
	}
	for _, before := range earlier {
		own := c.dueAfter(*before, e.Fallback.After, m)
		if own.IsZero() {
			return own
		}
		// A step that never went, such as an invalid one, does not let the next overtake it.
		due = wire.Latest(due, own)
		e = *before
		if e.State == model.Accepted || e.Fallback.Stage == model.Forced {
			break
		}
	}
	return due
}

// dueAfter returns when a message has had its chance, and zero while that is not known.
func (c Chains) dueAfter(e model.Entry, wait time.Duration, m Moment) time.Time {
	takenUp := e.Watch.TakenUpAt
	switch {
	case c.reports.DeliveryOf(e).Hopeless:
		return e.WaitsFrom()
	case e.State == model.Accepted, e.State == model.Canceled:
		return e.WaitsFrom().Add(wait)
	case e.State != model.Pending:
		return wire.Earliest(takenUp, e.WaitsFrom()).Add(wait)
	case takenUp.IsZero():
		return takenUp
	}
	return wire.Latest(takenUp.Add(max(wait, headStart)), m.WorkingSince.Add(headStart))
}

// reconsidered returns a fallback that is needless if it has become so, or that waits again if
// its time is not come after all.
func (c Chains) reconsidered(e model.Entry, r model.Request, m Moment) model.Entry {
	if c.isNeedless(e, r) {
		e.Fallback.Stage = model.Needless
	}
	if due := c.dueOf(e, m); canWait(e, r) && (due.IsZero() || due.After(m.Now) || r.Paused) {
		e.Fallback, e.Watch.TakenUpAt = model.NewFallback(e.Fallback.For, e.Fallback.After), time.Time{}
	}
	return e
}

// canWait is false for a step that is on its way or in a batch, and for a head in doubt.
func canWait(e model.Entry, r model.Request) bool {
	return e.Awaits() && (e.IsFallback() || !r.InDoubt()) && r.Members == 1 && (r.Lease == "" || e.Fallback.Stage == model.Waiting)
}

// beforeSending is the last check of a step, in the transaction that leases it. One that
// was released long ago, before the worker started or before an earlier message was accepted,
// waits for a new reading.
func (c Chains) beforeSending(e model.Entry, r model.Request, m Moment) model.Entry {
	e = c.reconsidered(e, r, m)
	fresh := wire.Latest(m.Now.Add(-freshFor), m.WorkingSince)
	before := c.earlier(e)
	if !e.IsFallback() { // its fallbacks have overtaken it
		before = c.members[e.Key]
	}
	for _, other := range before {
		if other.State == model.Accepted {
			fresh = wire.Latest(fresh, other.WaitsFrom())
		}
	}
	if f := &e.Fallback; canWait(e, r) && f.Stage == model.Released && f.Since.Before(fresh) {
		f.Stage, f.Since = model.Waiting, time.Time{}
	}
	return e
}

// Needless returns the keys of the steps that may no longer be needed.
func (c Chains) Needless() []string {
	return slice.Filter(slices.Collect(maps.Keys(c.entries)), func(key string) bool { return c.isNeedless(*c.entries[key], model.Request{}) })
}

// SkipNeedless stops the steps of a parcel that are no longer needed.
func (c Chains) SkipNeedless(p model.Parcel, m Moment) []model.Parcel {
	p = p.Clone()
	for i, e := range p.Entries {
		if c.entries[e.Key] != nil && c.isNeedless(e, p.Request) {
			p.Entries[i].Fallback.Stage = model.Needless
		}
	}
	return Tidy(p, m)
}
