package send

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/worker"
)

const (
	// mostPacks bounds the batches that one claim makes, so that it holds no lock for long.
	mostPacks = 4
	// backlogPoll is how soon a lane looks again at what it could not take. Another worker may have had it locked.
	backlogPoll = time.Second
)

// claim is one transaction that leases what is due in a lane. For a send, the same commit
// puts the request in doubt, before any byte of it leaves.
type claim struct {
	tx      *ledger.Tx
	moment  plan.Moment
	clock   ledger.Clock
	state   *laneState
	badRows *badRows
	// isGuarded is set if the client has guards. open has the inquiries that wait for those or for a claim, and
	// gathered counts the ones that are for the next batch.
	isGuarded bool
	open      []inquiry
	gathered  load

	// queues are those that are due, in the order in which they are taken.
	queues []model.Queue
	room   room
	packs  int

	// row is the lane's as the claim leaves it, with toldNews in it. It is zero if the claim has not locked it.
	row      model.Lane
	toldNews news
	leases   []*lease
	// isAhead is set if the lane then has more sends than slots.
	isAhead bool
	// opened are the inquiries that it begins, and closed those that it has dealt with.
	opened, closed []inquiry
	// touched has the wire keys of the requests that it has tried to change.
	touched []string
	// next is when more can be taken, if that is known.
	next time.Time
}

// hasBacklog reports whether it has left anything that is due.
func (c *claim) hasBacklog() bool { return len(c.queues)+len(c.open)+len(c.opened) > 0 }

func (c *claim) run() {
	c.findQueues()
	if !c.hasBacklog() && !c.state.hasTroubleToTell() {
		return
	}
	stored := c.tx.LockLane(c.state.name)
	if c.tx.HasFailed() {
		return
	}
	last := c.state.sawRow(stored)
	if stored.ClaimedAt.Before(last.ClaimedAt) {
		c.tx.Fail(model.ErrBehind)
		return
	}
	c.row, c.toldNews = c.state.tell(stored, c.clock)
	c.room = c.state.room(c.row, c.isPressing(), c.moment.Now)

	c.takeAllowed()
	for _, queues := range levelsOf(c.inOrder()) {
		if slices.ContainsFunc(queues, isPackable) && model.IsBatchLane(c.state.name) {
			c.takeInBatches(queues)
		} else {
			c.take(queues)
		}
	}
	c.spendQuota()
	c.tx.SaveLane(stored, c.row)

	if len(c.touched) > 0 {
		c.findQueues()
	}
	c.waitForRoom()
}

// findQueues finds those that are due, and when the next will be. A lane of batches also takes
// the messages that can be packed from a lane of single sends that is out of quota.
func (c *claim) findQueues() {
	var overflow []model.Queue
	c.queues, c.next = nil, time.Time{}
	for _, q := range c.tx.Queues() {
		batchLane, _ := model.BatchLaneOf(q.Lane)
		switch isDue := !q.DueAt.After(c.moment.Now); {
		case q.Step == model.Wait:
		case q.Lane == c.state.name && isDue:
			c.queues = append(c.queues, q)
		case q.Lane == c.state.name:
			c.next = wire.Earliest(c.next, q.DueAt)
		case batchLane == c.state.name && isDue && isPackable(q):
			overflow = append(overflow, q)
		}
	}
	if len(overflow) > 0 && plan.Overflows(c.tx.Lane(overflow[0].Lane), c.moment.Now) {
		c.queues = append(c.queues, overflow...)
	}
	slices.SortFunc(c.queues, func(a, b model.Queue) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(b.Priority, a.Priority), a.DueAt.Compare(b.DueAt), cmp.Compare(a.Form, b.Form))
	})
}

// isPressing reports whether a message is urgent or about to expire. Only a closed gate goes by that.
func (c *claim) isPressing() bool {
	if slices.ContainsFunc(c.queues, func(q model.Queue) bool { return q.Priority == model.Urgent }) {
		return true
	}
	if slices.ContainsFunc(c.open, func(q inquiry) bool { return q.probe }) { // the gate has let it through already
		return true
	}
	return c.state.isClosed() && c.tx.HasDeadlineBefore(c.state.name, c.moment.Now.Add(plan.AboutToExpire))
}

// inOrder returns the queues as they are to be taken. A probe from the back begins with the least urgent first attempts.
func (c *claim) inOrder() []model.Queue {
	order := slices.Clone(c.queues)
	firsts := slices.IndexFunc(order, func(q model.Queue) bool { return q.Step == model.First })
	if c.room.fromTheBack && firsts >= 0 {
		slices.Reverse(order[firsts:])
	}
	return order
}

// picker returns one for up to so many requests.
func (c *claim) picker(most int) *picker {
	return &picker{
		tx: c.tx, most: min(most, c.badRows.limit-len(c.touched)), except: c.badRows.wireKeys(),
		cursors: &c.row.Cursors, probe: c.room.probe, fromTheBack: c.room.fromTheBack,
	}
}

// take leases requests as they are.
func (c *claim) take(queues level) {
	step := queues[0].Step
	p := c.picker(c.room.left(step))
	p.fits = func(r model.Request) bool { return c.room.reserve(step, r.Size) }
	p.pickInTurns(queues)
	c.lease(p.picked, false)
}

// takeInBatches leases from a level that has messages to pack. Each batch is one group's turn.
func (c *claim) takeInBatches(queues level) {
	for ; c.packs < mostPacks && c.room.left(model.First) > 0; c.packs++ {
		limits, cursors := c.batchLimits(), c.row.Cursors
		limits.Messages -= c.gathered.requests
		limits.Bytes -= c.gathered.bytes
		if limits.Messages <= 0 || limits.Bytes <= 0 {
			return
		}
		chosen := c.picker(limits.Messages).pickBatch(queues, c.queues, limits, c.moment.Now)
		if len(chosen) == 0 {
			return
		}
		if !c.room.reserve(model.First, sizeOf(chosen)) {
			c.row.Cursors = cursors // the group keeps its turn
			return
		}
		c.lease(chosen, chosen[0].Form == model.Loose)
	}
}

func (c *claim) batchLimits() channel.BatchLimits {
	limits := model.LimitsOfBatchLane(c.state.name)
	if c.room.probe { // which puts one entry in doubt, and not a hundred
		limits.Messages = 1
	}
	return limits
}

func sizeOf(requests []model.Request) (size int) {
	for _, r := range requests {
		size += r.Size
	}
	return size
}

// lease reads locked requests of one step with their bodies, and leases those whose step still stands. With pack, they go as one batch.
func (c *claim) lease(requests []model.Request, pack bool) {
	before := c.tx.FillWithBodies(requests)
	ready, after := c.review(before)
	if c.isGuarded && slice.First(requests).Step != model.Look {
		after = append(after, slice.Map(ready, func(p model.Parcel) model.Parcel { return c.leaseToAsk(p, pack) })...)
	} else {
		after = append(after, c.leaseForStep(ready, pack)...)
	}
	c.tx.Save(before, after)
}

// review returns the parcels whose step still stands, and apart from them whatever the rest have become.
func (c *claim) review(parcels []model.Parcel) (ready, rest []model.Parcel) {
	var awaiting []model.Entry
	for _, p := range parcels {
		awaiting = append(awaiting, slice.Filter(p.Entries, model.Entry.Awaits)...)
	}
	chains := worker.ChainsOf(c.tx, awaiting)
	ready = make([]model.Parcel, 0, len(parcels))
	for _, p := range parcels {
		c.touched = append(c.touched, p.Request.WireKey)
		p, others := plan.Review(p, chains, c.moment)
		rest = append(rest, others...)
		if p.HasRequest() {
			ready = append(ready, p)
		}
	}
	return ready, rest
}

// leaseForStep returns the parcels as they are leased for a look or an attempt.
func (c *claim) leaseForStep(ready []model.Parcel, pack bool) []model.Parcel {
	if pack && len(ready) > 0 {
		ready = []model.Parcel{plan.Pack(ready, c.moment)}
	}
	return slice.Map(ready, func(p model.Parcel) model.Parcel {
		leased := plan.Lease(p, rand.Text(), c.moment)
		c.leases = append(c.leases, c.newLease(leased, p.Request))
		c.room.use(p.Request.Step)
		c.isAhead = c.room.isAhead()
		return leased
	})
}

func (c *claim) newLease(leased model.Parcel, before model.Request) *lease {
	held := &lease{parcel: leased, before: before, moment: c.moment, clock: c.clock, probe: c.room.probe}
	held.ends.Store(new(c.clock.NotBefore(leased.Request.DueAt)))
	return held
}

// spendQuota notes the leases in the lane's row.
func (c *claim) spendQuota() {
	if len(c.leases) == 0 {
		return
	}
	c.row.Quota.Spent += len(slice.Filter(c.leases, func(l *lease) bool { return l.before.Step != model.Look }))
	c.row.ClaimedAt = wire.Latest(c.row.ClaimedAt, c.moment.Now)
	if c.row.Pace.Gap > 0 && slices.ContainsFunc(c.leases, func(l *lease) bool { return l.before.Step == model.First }) {
		c.row.Pace = plan.Paced(c.row.Pace, c.moment.Now)
	}
}

// waitForRoom works out when to go on with the queues that are still due.
func (c *claim) waitForRoom() {
	now := c.moment.Now
	if c.hasBacklog() {
		c.next = wire.Earliest(c.next, now.Add(backlogPoll))
	}
	for _, q := range c.queues {
		if len(c.touched) > 0 && c.room.left(q.Step) > 0 {
			c.next = now
		}
		if q.Step == model.First && c.row.Pace.NextAt.After(now) {
			c.next = wire.Earliest(c.next, c.row.Pace.NextAt)
		}
		if q.Step != model.Look {
			c.next = wire.Earliest(c.next, c.room.gateOpensAt)
		}
		if q.Step != model.Look && c.room.quota == 0 {
			c.next = wire.Earliest(c.next, c.row.Quota.ResetAt)
		}
		if batchLane, ok := model.BatchLaneOf(c.state.name); ok && isPackable(q) && plan.Overflows(c.row, now) {
			c.tx.Wake(batchLane)
		}
	}
}
