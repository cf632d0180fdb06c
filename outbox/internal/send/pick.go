package send

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// longestRound is how many groups have their turns before the oldest requests get one. Otherwise a
// stream of new groups, each named after the last, could keep the turn from ever coming round.
const longestRound = 16

// level is the queues of a lane that have one step and one priority. Its first attempts go by
// turns among their groups, and all else by its time. A turn is one batch, or a share of the single
// sends that can go at once.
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

// isPackable reports whether a queue's messages can go in a batch with others.
func isPackable(q model.Queue) bool { return q.Step == model.First && q.Form == model.Loose }

// picker locks the requests that a claim takes for one step, in the order in which they go.
type picker struct {
	tx   *ledger.Tx
	most int
	// except has wire keys. expiries, if set, narrows the requests too.
	except   []string
	expiries *model.Expiries
	// fits can be nil. Once it has turned a request down, no other is picked.
	fits               func(model.Request) bool
	cursors            *model.Cursors
	probe, fromTheBack bool

	picked     []model.Request
	turnedDown bool
}

// wanted is how many more it may pick.
func (p *picker) wanted() int {
	if p.turnedDown {
		return 0
	}
	return p.most - len(p.picked)
}

// pickOldest picks the oldest of a group, or with nil of any. It returns how many.
func (p *picker) pickOldest(queues level, group *string, most int) int {
	if most <= 0 {
		return 0
	}
	pick := ledger.Pick{Most: most, Group: group, Expiries: p.expiries, Except: slices.Clone(p.except)}
	pick.FromTheBack = p.fromTheBack && queues[0].Step == model.First
	for _, r := range p.picked {
		if group == nil || r.Group == *group {
			pick.Except = append(pick.Except, r.WireKey)
		}
	}
	due := slices.Concat(slice.Map(queues, func(q model.Queue) []model.Request { return p.tx.LockDue(q, pick) })...)
	if len(queues) > 1 && !p.fromTheBack {
		slices.SortStableFunc(due, func(a, b model.Request) int { return a.DueAt.Compare(b.DueAt) })
	}

	had, due := len(p.picked), due[:min(len(due), most)]
	p.picked = slices.Grow(p.picked, len(due))
	for _, r := range due {
		if p.fits != nil && !p.fits(r) {
			p.turnedDown = true
			break
		}
		p.picked = append(p.picked, r)
	}
	return len(p.picked) - had
}

// pickInTurns picks from a level. It returns the groups that had their turns or come next, and none
// if there is no need for turns.
func (p *picker) pickInTurns(queues level) (groups []string) {
	if queues[0].Step == model.First && !p.probe && p.wanted() > 0 {
		cursor := p.cursors.Of(queues[0].Priority)
		var isAll bool
		groups, isAll = p.tx.GroupsDue(queues, cursor.Next, longestRound)
		if isAll && len(groups) <= 1 {
			*cursor, groups = model.Cursor{}, nil
		}
		p.giveTurns(queues, groups, cursor)
	}
	p.pickOldest(queues, nil, p.wanted())
	return groups
}

func (p *picker) giveTurns(queues level, groups []string, cursor *model.Cursor) {
	for i := 0; i < len(groups) && p.wanted() > 0; {
		group, after := &groups[i], cursor.After(groups[i])
		if cursor.Turns >= longestRound { // the oldest requests get one, whatever their groups
			group, after = nil, model.Cursor{Next: cursor.Next}
		}
		taken := p.pickOldest(queues, group, max(p.wanted()/(len(groups)-i), 1))
		if taken == 0 && p.turnedDown { // it keeps its turn until there is memory for it
			return
		}
		*cursor = after
		if group != nil {
			i++
		}
	}
}

// pickBatch picks the messages of one batch from a level, or one request that is a batch already. What
// its own group leaves of a batch is filled by the next groups, and then by less urgent queues of all that are due.
func (p *picker) pickBatch(queues level, all []model.Queue, limits channel.BatchLimits, now time.Time) []model.Request {
	size := p.most
	p.most = min(size, 1)
	groups := p.pickInTurns(queues)
	if len(p.picked) == 0 || p.picked[0].Form != model.Loose {
		return p.picked
	}
	first := p.picked[0]
	p.most, p.expiries = size, new(plan.ExpiriesBeside(first, now))

	levels := levelsOf(slice.Filter(all, func(q model.Queue) bool { return isPackable(q) && q.Priority <= first.Priority }))
	if len(groups) > 0 {
		groups = append([]string{first.Group}, slices.DeleteFunc(groups, func(name string) bool { return name == first.Group })...)
	}
	for i := range groups {
		p.pickOldest(levels[0], &groups[i], p.wanted())
	}
	for _, queues := range levels {
		p.pickOldest(queues, nil, p.wanted())
	}
	return plan.Choose(p.picked, limits, now)
}
