package worker

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// mostPacks bounds the batches that one claim makes, so that it holds no lock for long.
const mostPacks = 4

// pack leases batches from a level that has loose requests. Each is one group's turn.
func (c *claim) pack(queues level) error {
	for c.room.left(model.First) > 0 {
		if c.packs == mostPacks {
			c.lookAgainAfter(true)
			return nil
		}
		rotas := *c.rotas
		chosen, err := c.choose(queues)
		if err != nil || len(chosen) == 0 {
			return err
		}
		size := 0
		for _, r := range chosen {
			size += r.Size
		}
		if !c.room.reserve(model.First, size) {
			*c.rotas = rotas
			return nil
		}
		before, ready, after, err := c.review(chosen)
		if err != nil {
			return err
		}
		if len(ready) > 0 && chosen[0].Form == model.Loose {
			ready = []model.Parcel{plan.Pack(ready, c.moment)}
		}
		for _, p := range ready {
			after = append(after, c.lease(p))
		}
		if err := c.tx.Save(before, after); err != nil {
			return err
		}
		c.packs++
		c.lookAgainAfter(true)
	}
	return nil
}

// choose locks the loose requests of one batch, or one request that is a batch already. What its own
// group leaves of a batch is filled by the next groups, and then by less urgent queues.
func (c *claim) choose(queues level) ([]model.Request, error) {
	h := &hand{claim: c, most: 1}
	groups, err := h.deal(queues)
	// A probe puts one entry in doubt, and not a hundred.
	if err != nil || len(h.requests) == 0 || h.requests[0].Form != model.Loose || c.room.probe {
		return h.requests, err
	}
	first, limits := h.requests[0], model.LimitsOfBatchLane(c.lane.name)
	h.most, h.expiries = limits.Messages, new(plan.ExpiriesBeside(first, c.moment.Now))

	loose := slices.DeleteFunc(slices.Clone(c.queues), func(q model.Queue) bool { return !isLoose(q) || q.Priority > first.Priority })
	levels := levelsOf(loose)
	if len(groups) > 0 {
		groups = append([]string{first.Group}, slices.DeleteFunc(groups, func(name string) bool { return name == first.Group })...)
	}
	for i := range groups {
		if _, err := h.draw(levels[0], &groups[i], h.room()); err != nil {
			return nil, err
		}
	}
	for _, sources := range levels {
		if _, err := h.draw(sources, nil, h.room()); err != nil {
			return nil, err
		}
	}
	return plan.Choose(h.requests, limits, c.moment.Now), nil
}
