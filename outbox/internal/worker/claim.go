package worker

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// claim is one transaction that leases what is due in a lane. For a send, the same commit
// puts the request in doubt, before any byte of it leaves.
type claim struct {
	lane   *lane
	tx     *ledger.Tx
	moment plan.Moment
	clock  ledger.Clock
	// queues are those that are due, in the order in which they are taken.
	queues []model.Queue
	room   room
	packs  int
	// rotas are those of the lane's row.
	rotas *model.Rotas

	leases []*lease
	// touched has the wire keys of the requests that it has tried to change.
	touched []string
	// otherLanes have been given work. overflows is set if the quota has left single sends waiting.
	otherLanes map[string]bool
	overflows  bool
	// next is when more can be taken, if that is known.
	next time.Time
}

func (l *lane) claim(key APIKey) (*claim, error) {
	var (
		c      = new(claim)
		latest news
		shared model.Lane
		feeder string
	)
	l.locked(func() { latest, feeder, l.news = l.news, l.feeder, news{} })
	err := l.worker.write(func(tx *ledger.Tx, m plan.Moment) (err error) {
		*c, shared = claim{lane: l, tx: tx, moment: m, clock: tx.Header.Clock, otherLanes: map[string]bool{}}, model.Lane{}
		if err := l.worker.mayTrust(tx, key); err != nil {
			return err
		}
		if err := c.findQueues(feeder); err != nil || len(c.queues) == 0 && !l.hasTroubleToTell(latest, m.Now) {
			return err
		}
		shared, err = c.takeAll(latest)
		return err
	})
	if err == nil && shared.Name != "" {
		l.shared = shared
	} else {
		l.locked(func() { l.news = latest.then(l.news) })
	}
	return c, err
}

// findQueues finds those that are due, with the loose requests of a feeder that overflows.
func (c *claim) findQueues(feeder string) error {
	all, err := c.tx.Queues()
	var overflow []model.Queue
	for _, q := range all {
		switch due := !q.DueAt.After(c.moment.Now); {
		case q.Step == model.Wait:
		case q.Lane == c.lane.name && due:
			c.queues = append(c.queues, q)
		case q.Lane == c.lane.name:
			c.next = wire.Earliest(c.next, q.DueAt)
		case q.Lane == feeder && due && isLoose(q):
			overflow = append(overflow, q)
		}
	}
	if err == nil && len(overflow) > 0 {
		var singles model.Lane
		if singles, err = c.tx.Lane(feeder); plan.Overflows(singles, c.moment.Now) {
			c.queues = append(c.queues, overflow...)
		}
	}
	slices.SortFunc(c.queues, func(a, b model.Queue) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(b.Priority, a.Priority), a.DueAt.Compare(b.DueAt))
	})
	return err
}

func isLoose(q model.Queue) bool { return q.Step == model.First && q.Form == model.Loose }

// takeAll goes through the queues, and returns the lane's row as it leaves it.
func (c *claim) takeAll(latest news) (model.Lane, error) {
	l, now := c.lane, c.moment.Now
	stored, err := c.tx.LockLane(l.name)
	if err != nil {
		return stored, err
	}
	if stored.ClaimedAt.Before(l.shared.ClaimedAt) {
		l.shared = stored
		l.worker.restores.suspect()
		return stored, errMayBeRestored
	}
	shared := l.tell(stored, latest, c.clock)
	gateOpensAt, err := c.makeRoom(shared)
	if err != nil {
		return stored, err
	}

	order := slices.Clone(c.queues)
	if firsts := slices.IndexFunc(order, func(q model.Queue) bool { return q.Step == model.First }); c.room.fromTheBack && firsts >= 0 {
		slices.Reverse(order[firsts:])
	}
	c.rotas = &shared.Rotas
	for _, queues := range levelsOf(order) {
		if slices.ContainsFunc(queues, isLoose) && model.IsBatchLane(l.name) {
			err = c.pack(queues)
		} else {
			err = c.takeFrom(queues)
		}
		if err != nil {
			return stored, err
		}
	}

	if len(c.leases) > 0 {
		shared.Quota.Spent, shared.ClaimedAt = shared.Quota.Spent+shared.Quota.Left()-c.room.quota, wire.Latest(shared.ClaimedAt, now)
	}
	if shared.Pace.Gap > 0 && slices.ContainsFunc(order, func(q model.Queue) bool { return q.Step == model.First }) {
		if slices.ContainsFunc(c.leases, func(l *lease) bool { return l.before.Step == model.First }) {
			shared.Pace = plan.Paced(shared.Pace, now)
		}
		if shared.Pace.NextAt.After(now) {
			c.next = wire.Earliest(c.next, shared.Pace.NextAt)
		}
	}
	if slices.ContainsFunc(order, func(q model.Queue) bool { return q.Step != model.Look }) {
		if c.next = wire.Earliest(c.next, gateOpensAt); c.room.quota == 0 {
			c.next, c.overflows = wire.Earliest(c.next, shared.Quota.ResetAt), plan.Overflows(shared, now)
		}
	}
	return shared, c.tx.SaveLane(stored, shared)
}

// takeFrom leases requests as they are.
func (c *claim) takeFrom(queues level) error {
	step := queues[0].Step
	h := &hand{claim: c, most: c.room.left(step), fits: func(r model.Request) bool { return c.room.reserve(step, r.Size) }}
	if h.most <= 0 {
		return nil
	}
	if _, err := h.deal(queues); err != nil {
		return err
	}
	before, ready, after, err := c.review(h.requests)
	if err != nil {
		return err
	}
	for _, p := range ready {
		after = append(after, c.lease(p))
	}
	c.lookAgainAfter(len(h.requests) > 0 && h.room() > 0) // the next request has yet to be seen
	return c.tx.Save(before, after)
}

// lookAgainAfter has the lane claim again at once, if it has changed something.
func (c *claim) lookAgainAfter(changed bool) {
	if changed {
		c.next = c.moment.Now
	}
}

func (c *claim) pick(q model.Queue, most int) ledger.Pick {
	avoid := c.lane.avoid
	maps.DeleteFunc(avoid, func(_ string, until time.Time) bool { return time.Now().After(until) })
	return ledger.Pick{Most: most, FromTheBack: c.room.fromTheBack && q.Step == model.First, Except: slices.Collect(maps.Keys(avoid))}
}

// review reads locked requests with their bodies. It returns them as they are stored, those
// that are ready for their step, and what has become of the rest.
func (c *claim) review(requests []model.Request) (before, ready, others []model.Parcel, err error) {
	if before, err = c.tx.FillWithBodies(requests); err != nil {
		return nil, nil, nil, err
	}
	chains, err := ChainsOf(c.tx, slices.DeleteFunc(entriesOf(before), func(e model.Entry) bool { return !e.Awaits() }))
	if err != nil {
		return nil, nil, nil, err
	}
	for _, p := range before {
		c.touched = append(c.touched, p.Request.WireKey)
		p, rest := plan.Review(p, chains, c.moment)
		if others = append(others, rest...); p.HasRequest() {
			ready = append(ready, p)
		}
		for _, other := range rest {
			if other.HasRequest() && other.Request.Lane != c.lane.name {
				c.otherLanes[other.Request.Lane] = true
			}
		}
	}
	c.lookAgainAfter(len(ready) < len(before))
	return before, ready, others, nil
}

func (c *claim) lease(p model.Parcel) model.Parcel {
	leased := plan.Lease(p, rand.Text(), c.moment)
	c.room.use(p.Request.Step)
	c.leases = append(c.leases, &lease{parcel: leased, before: p.Request, moment: c.moment, clock: c.clock, probe: c.room.probe, ahead: c.room.ahead})
	return leased
}
