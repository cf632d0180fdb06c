package worker

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// level is the queues of a lane that have one step and one priority. Its first attempts go by
// turns among their groups, and all else by its time.
type level []model.Queue

// levelsOf keeps the order of the queues.
func levelsOf(queues []model.Queue) (levels []level) {
	for i, q := range queues {
		if i == 0 || q.Step != queues[i-1].Step || q.Priority != queues[i-1].Priority {
			levels = append(levels, nil)
		}
		levels[len(levels)-1] = append(levels[len(levels)-1], q)
	}
	return levels
}

// roundOf returns the groups of a level whose turns come next.
func roundOf(tx *ledger.Tx, queues level, rota model.Rota) (plan.Walk, error) {
	walkFrom := func(name string) (plan.Walk, error) {
		walks := make([]plan.Walk, len(queues))
		for i, q := range queues {
			var err error
			if walks[i].Groups, walks[i].ToTheEnd, err = tx.GroupsDue(q, name, plan.LongestRound); err != nil {
				return plan.Walk{}, err
			}
		}
		return plan.Merged(walks), nil
	}
	var around plan.Walk
	ahead, err := walkFrom(rota.Next)
	if err == nil && ahead.ToTheEnd && rota.Next != "" {
		around, err = walkFrom("")
	}
	return plan.Round(rota, ahead, around), err
}

// hand is the requests that a claim has locked for one step, in the order in which they go.
type hand struct {
	claim    *claim
	requests []model.Request
	most     int
	// expiries, if set, narrows the requests that it takes.
	expiries *model.Expiries
	// fits can be nil. Once it has turned one down, the hand is full.
	fits       func(model.Request) bool
	turnedDown bool
}

func (h *hand) room() int {
	if h.turnedDown {
		return 0
	}
	return h.most - len(h.requests)
}

// draw takes the oldest of a group, or with nil of any. It returns how many.
func (h *hand) draw(queues level, group *string, most int) (int, error) {
	if most <= 0 {
		return 0, nil
	}
	var due []model.Request
	for _, q := range queues {
		pick := h.claim.pick(q, most)
		pick.Group, pick.Expiries = group, h.expiries
		for _, r := range h.requests {
			if group == nil || r.Group == *group {
				pick.Except = append(pick.Except, r.WireKey)
			}
		}
		more, err := h.claim.tx.LockDue(q, pick)
		if err != nil {
			return 0, err
		}
		due = append(due, more...)
	}
	if len(queues) > 1 && !h.claim.room.fromTheBack {
		slices.SortStableFunc(due, func(a, b model.Request) int { return a.DueAt.Compare(b.DueAt) })
	}
	had := len(h.requests)
	for _, r := range due[:min(len(due), most)] {
		if h.turnedDown = h.fits != nil && !h.fits(r); h.turnedDown {
			break
		}
		h.requests = append(h.requests, r)
	}
	return len(h.requests) - had, nil
}

// deal fills a hand from a level. It returns the groups that had their turns or come next, and none
// if there is no need for turns.
func (h *hand) deal(queues level) (groups []string, err error) {
	if c := h.claim; queues[0].Step == model.First && !c.room.probe {
		rota := c.rotas.Of(queues[0].Priority)
		round, err := roundOf(c.tx, queues, *rota)
		if err != nil {
			return nil, err
		}
		if round.ToTheEnd && len(round.Groups) <= 1 {
			*rota = model.Rota{}
		} else {
			groups = round.Groups
		}
		if err := h.giveTurns(queues, groups, rota); err != nil {
			return nil, err
		}
	}
	_, err = h.draw(queues, nil, h.room())
	return groups, err
}

func (h *hand) giveTurns(queues level, groups []string, rota *model.Rota) error {
	for i := 0; i < len(groups) && h.room() > 0; {
		group, after := &groups[i], plan.AfterTurn(*rota, groups[i])
		if rota.Turns >= plan.LongestRound {
			group, after = nil, model.Rota{Next: rota.Next}
		}
		taken, err := h.draw(queues, group, max(h.room()/(len(groups)-i), 1))
		if err != nil || taken == 0 && h.turnedDown { // it keeps its turn until there is memory for it
			return err
		}
		if *rota = after; group != nil {
			i++
		}
	}
	return nil
}
