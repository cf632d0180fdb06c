package worker

import (
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

const (
	// mostBytes bounds the bodies that a lane has in memory for sending, and again for
	// looking. One request is always let through.
	mostBytes = 24 << 20
	// mostLooks can be under way in a lane. They share their readings of the list.
	mostLooks = 500
	// mostUnrecorded results stop a lane, as the ledger is not keeping up.
	mostUnrecorded = 1000
)

// room is what a claim may take.
type room struct {
	// requests is by step. sends and quota bound the resends and the first attempts together.
	requests             [model.First + 1]int
	sends, quota         int
	lookBytes, sendBytes int
	probe, fromTheBack   bool
	// ahead is set if there is more room than there are slots.
	ahead bool
}

// makeRoom works out what the gate, the quota, the pace and memory allow. It returns when a closed gate allows more.
func (c *claim) makeRoom(shared model.Lane) (gateOpensAt time.Time, err error) {
	l, now := c.lane, c.moment.Now
	l.locked(func() { c.room.probe = l.gate.Closed() })
	pressing := slices.ContainsFunc(c.queues, func(q model.Queue) bool { return q.Priority == model.Urgent })
	if c.room.probe && !pressing {
		if pressing, err = c.tx.HasDeadlineBefore(l.name, now.Add(plan.AboutToExpire)); err != nil {
			return gateOpensAt, err
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	allowed, looks, resends, firsts := l.gate.Allow(shared, pressing, now), l.inFlight[model.Look], l.inFlight[model.Resend], l.inFlight[model.First]
	sends := l.worker.config.Sends
	ahead := l.quick && allowed.Firsts == sends && !model.IsBatchLane(l.name)
	if ahead {
		sends, allowed.Firsts = claimsAhead*sends, claimsAhead*sends
	}
	c.room = room{
		sends: sends - resends.requests - firsts.requests, quota: shared.Quota.Left(),
		lookBytes: mostBytes - looks.bytes, sendBytes: mostBytes - resends.bytes - firsts.bytes,
		probe: l.gate.Closed(), fromTheBack: allowed.FromTheBack, ahead: ahead,
	}
	if l.unrecorded < mostUnrecorded {
		c.room.requests = [...]int{model.Look: mostLooks - looks.requests, model.Resend: allowed.Resends - resends.requests, model.First: allowed.Firsts - firsts.requests}
	}
	if pace, firsts := shared.Pace, &c.room.requests[model.First]; now.Before(pace.NextAt) {
		*firsts = 0
	} else if pace.Gap > 0 {
		*firsts = min(*firsts, 1)
	}
	return allowed.Next, nil
}

// left returns how many more requests of a step may be taken.
func (r *room) left(step model.Step) int {
	if step == model.Look {
		return r.requests[step]
	}
	return min(r.requests[step], r.sends, r.quota)
}

// reserve takes the memory for a request, and reports whether there is enough.
func (r *room) reserve(step model.Step, size int) bool {
	bytes := &r.sendBytes
	if step == model.Look {
		bytes = &r.lookBytes
	}
	if size > *bytes && *bytes < mostBytes {
		return false
	}
	*bytes -= size
	return true
}

func (r *room) use(step model.Step) {
	if r.requests[step]--; step != model.Look {
		r.sends, r.quota = r.sends-1, r.quota-1
	}
	if step == model.Resend && r.probe { // then no fresh entry is needed
		r.requests[model.First] = 0
	}
}
