package ledger

import (
	"fmt"

	"github.com/oncebird/bird/outbox/internal/model"
)

// mostGroupsSeen bounds one walk through the groups of a queue, however many have nothing due yet.
const mostGroupsSeen = 1000

type groupSeen struct {
	name  string
	place int
}

var groupSeenColumns = columns[groupSeen]{
	text("name", func(g *groupSeen) *string { return &g.name }),
	number("place", func(g *groupSeen) *int { return &g.place }),
}

// groupsDue jumps through that index from one group to the next.
var groupsDue = func() string {
	const queue = ` AND lane = $1 AND priority = $2 AND form = $3 AND group_name `
	first := func(column, rest string) string {
		return `(SELECT ` + column + ` FROM @requests WHERE ` + byTurn + queue + rest + ` ORDER BY group_name, due_at LIMIT 1)`
	}
	return fmt.Sprintf(`WITH RECURSIVE seen (name, place) AS (
		SELECT %s, 1 UNION ALL SELECT %s, place + 1 FROM seen WHERE name IS NOT NULL AND place < %d
	) SELECT name, place FROM seen WHERE name IS NOT NULL AND (place = %[3]d OR %s <= $5) LIMIT $6`,
		first("group_name", ">= $4"), first("group_name", "> name"), mostGroupsSeen, first("due_at", "= name"))
}()

// GroupsDue returns some groups that have first attempts due in a queue, in the order of their names
// and starting at one. Those with no group count as one whose name is empty. If it has not come to the
// end, the last name is where it stopped, and may have nothing due.
func (tx *Tx) GroupsDue(q model.Queue, from string, most int) (names []string, toTheEnd bool) {
	seen := groupSeenColumns.later(tx, groupsDue, q.Lane, int(q.Priority), int(q.Form), from, millisOf(tx.Now()), most)()
	toTheEnd = len(seen) == 0 || len(seen) < most && seen[len(seen)-1].place < mostGroupsSeen
	return pluck(seen, func(g groupSeen) string { return g.name }), toTheEnd
}
