package send

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has a claim's part in asking the guards; see ask.go. A lane of batches gathers one batch at a
// time, and asks about more messages in place of those that the guards have withheld.

// leaseToAsk is the first of a request's two claims.
func (c *claim) leaseToAsk(p model.Parcel, packs bool) model.Parcel {
	leased := plan.LeaseToAsk(p, rand.Text(), c.moment)
	q := inquiry{lease: c.newLease(leased, p.Request), packs: packs, claimed: make(chan bool, 1)}
	c.opened = append(c.opened, q)
	c.setAside(q)
	return leased
}

// setAside keeps room for an open inquiry, so that the guards are asked about no more than can go.
func (c *claim) setAside(q inquiry) {
	if q.packs {
		c.gathered.requests++
		c.gathered.bytes += q.before.Size
	} else {
		c.room.use(q.before.Step)
	}
}

// takeAllowed leases for sending what the guards have allowed, as far as there is room.
func (c *claim) takeAllowed() {
	if len(c.open) == 0 { // as always without guards
		return
	}
	slices.SortFunc(c.open, func(a, b inquiry) int {
		return cmp.Or(cmp.Compare(a.before.Step, b.before.Step), cmp.Compare(b.before.Priority, a.before.Priority), a.before.DueAt.Compare(b.before.DueAt))
	})
	var singles []inquiry
	left := c.room
	for _, q := range c.allowed(false) {
		if step := q.before.Step; left.left(step) > 0 && c.room.reserve(step, q.before.Size) {
			left.use(step)
			singles = append(singles, q)
		}
	}
	c.resume(singles, false)
	for batch := c.nextBatch(); len(batch) > 0; batch = c.nextBatch() {
		c.resume(batch, true)
	}

	for _, q := range c.open {
		c.setAside(q)
		if q.allowedAt.IsZero() { // it has its bodies
			c.room.sendBytes -= q.before.Size
		}
	}
}

// allowed returns those of the open inquiries that are for a batch, or the others.
func (c *claim) allowed(packs bool) []inquiry {
	avoided := c.badRows.wireKeys()
	all := slice.Filter(c.open, func(q inquiry) bool {
		return q.packs == packs && !q.allowedAt.IsZero() && !slices.Contains(avoided, q.before.WireKey)
	})
	return all[:max(min(len(all), c.badRows.limit-len(c.touched)), 0)]
}

// nextBatch returns the allowed messages that are to go in one now, and none if they are to wait for more.
func (c *claim) nextBatch() []inquiry {
	allowed, now := c.allowed(true), c.moment.Now
	if len(allowed) == 0 || c.room.left(model.First) <= 0 {
		return nil
	}
	limits := c.batchLimits()
	requests := slice.Map(allowed, func(q inquiry) model.Request { return q.before })
	isAsking := slices.ContainsFunc(c.open, inquiry.holdsUpBatch)
	canGrow := len(requests) < limits.Messages && sizeOf(requests) < limits.Bytes && slices.ContainsFunc(c.queues, isPackable)
	hasWaited := slices.ContainsFunc(allowed, func(q inquiry) bool { return time.Since(q.allowedAt) >= gatherFor })
	if (isAsking || canGrow) && !hasWaited {
		return nil
	}

	expiries := plan.ExpiriesBeside(requests[0], now)
	chosen := plan.Choose(slice.Filter(requests, func(r model.Request) bool { return expiries.Has(r.Deadline) }), limits, now)
	if !c.room.reserve(model.First, sizeOf(chosen)) {
		return nil
	}
	return slice.Filter(allowed, func(q inquiry) bool {
		return slices.ContainsFunc(chosen, func(r model.Request) bool { return r.WireKey == q.before.WireKey })
	})
}

// resume is the second of the two claims. Meanwhile a request can have been canceled, paused or taken over.
func (c *claim) resume(allowed []inquiry, pack bool) {
	if len(allowed) == 0 {
		return
	}
	byToken := map[string]inquiry{}
	for _, q := range allowed {
		byToken[q.parcel.Request.Lease] = q
		c.closed = append(c.closed, q)
	}
	c.open = slices.DeleteFunc(c.open, func(q inquiry) bool { return byToken[q.parcel.Request.Lease].lease != nil })

	locked := c.tx.TryLockRequests(slice.Map(allowed, func(q inquiry) string { return q.before.WireKey }))
	before := c.tx.FillWithBodies(slice.Filter(locked, func(r model.Request) bool { return byToken[r.Lease].lease != nil }))
	ready, after := c.review(slice.Map(before, func(p model.Parcel) model.Parcel {
		return plan.Allowed(p, byToken[p.Request.Lease].before, c.moment)
	}))
	c.tx.Save(before, append(after, c.leaseForStep(ready, pack)...))
}
