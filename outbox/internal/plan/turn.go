package plan

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// The groups of one priority take turns, in the order of their names. A turn is one batch, or a share of
// the single sends that can go at once.

// LongestRound is how many groups have their turns before the oldest requests get one. Otherwise a
// stream of new groups, each named after the last, could keep the turn from ever coming round.
const LongestRound = 16

// Walk is the groups that have something due in one queue, from some name on.
type Walk struct {
	Groups   []string
	ToTheEnd bool
}

// Merged returns one walk for several queues, which goes as far as all of them have gone.
func Merged(walks []Walk) Walk {
	all := Walk{ToTheEnd: true}
	for _, w := range walks {
		all.Groups = append(all.Groups, w.Groups...)
	}
	all.Groups = slices.Compact(slices.Sorted(slices.Values(all.Groups)))
	for _, w := range walks {
		if !w.ToTheEnd {
			all.Groups, all.ToTheEnd = slices.DeleteFunc(all.Groups, func(name string) bool { return name > w.Groups[len(w.Groups)-1] }), false
		}
	}
	return all
}

// Round returns the groups whose turns come next. ahead is the walk from the cursor's place, and
// around the one from the first name, which is needed only if ahead came to the end.
func Round(cursor model.Cursor, ahead, around Walk) Walk {
	if !ahead.ToTheEnd || cursor.Next == "" {
		return ahead
	}
	earlier := slices.DeleteFunc(slices.Clone(around.Groups), func(name string) bool { return name >= cursor.Next })
	return Walk{slices.Concat(ahead.Groups, earlier), around.ToTheEnd || len(earlier) < len(around.Groups)}
}

// AfterTurn returns the cursor once a group has had its turn.
func AfterTurn(cursor model.Cursor, group string) model.Cursor {
	if group < cursor.Next { // it has come round
		cursor.Turns = 0
	}
	return model.Cursor{Next: model.NameAfter(group), Turns: cursor.Turns + 1}
}
