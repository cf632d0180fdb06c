package worker

import (
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// mostPacks bounds the batches that one claim makes, so that it holds no lock for long.
const mostPacks = 4

// pack leases batches that begin in one queue of loose requests. Less urgent queues fill them up.
func (c *claim) pack(q model.Queue) error {
	for c.room.left(model.First) > 0 {
		if c.packs == mostPacks {
			c.lookAgainAfter(true)
			return nil
		}
		chosen, size, err := c.choose(q)
		if err != nil || len(chosen) == 0 || !c.room.reserve(model.First, size) {
			return err
		}
		before, ready, after, err := c.review(chosen)
		if err != nil {
			return err
		}
		if len(ready) > 0 {
			after = append(after, c.lease(plan.Pack(ready, c.moment)))
		}
		if err := c.tx.Save(before, after); err != nil {
			return err
		}
		c.packs++
		c.lookAgainAfter(true)
	}
	return nil
}

// choose locks the loose requests of one batch.
func (c *claim) choose(q model.Queue) (chosen []model.Request, size int, err error) {
	first, err := c.tx.LockDue(q, c.pick(q, 1))
	if err != nil || len(first) == 0 || c.room.probe { // a probe puts one entry in doubt, and not a hundred
		for _, r := range first {
			size += r.Size
		}
		return first, size, err
	}
	limits, expiries, candidates := model.LimitsOfBatchLane(c.lane.name), plan.ExpiriesBeside(first[0], c.moment.Now), first
	for _, source := range c.queues {
		if !isLoose(source) || source.Priority > q.Priority || len(candidates) >= limits.Messages {
			continue
		}
		pick := c.pick(source, limits.Messages-len(candidates))
		pick.Expiries, pick.Except = &expiries, append(pick.Except, first[0].WireKey)
		more, err := c.tx.LockDue(source, pick)
		if err != nil {
			return nil, 0, err
		}
		candidates = append(candidates, more...)
	}
	chosen = plan.Choose(candidates, limits, c.moment.Now)
	for _, r := range chosen {
		size += r.Size
	}
	return chosen, size, nil
}
