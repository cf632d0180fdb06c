package ledger

import (
	"fmt"
	"strconv"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

func queueRow(q *model.Queue) row {
	return row{col("lane", &q.Lane), col("step", &q.Step), col("priority", &q.Priority), col("form", &q.Form), col("due_at", &q.DueAt)}
}

var isWaiting = fmt.Sprint("step = ", int(model.Wait))

// isFirstInItsQueue jumps through the index from one queue to the next. With bare columns to
// compare to, SQLite would seek by the lane alone, and walk through its whole backlog.
const isFirstInItsQueue = `wire_key {among}
	WITH RECURSIVE heads (head) AS (
		SELECT (SELECT wire_key FROM @requests WHERE paused = 0 ORDER BY ` + queueOrder + ` LIMIT 1)
		UNION ALL SELECT (
			SELECT (
				SELECT wire_key FROM @requests
				WHERE paused = 0 AND (` + queueOrder + `) > (h.lane, h.step + 0, h.priority + 0, h.form + 0, 9223372036854775807)
				ORDER BY ` + queueOrder + ` LIMIT 1
			) FROM @requests h WHERE h.wire_key = head
		) FROM heads WHERE head IS NOT NULL
	) SELECT head FROM heads
{end_among}`

// Queues returns those of every lane that are not empty, in no order. Paused requests are in none.
func (tx *Tx) Queues() []model.Queue {
	return read(tx, queueRow, `FROM @requests WHERE `+isFirstInItsQueue)
}

// Pick says which requests of a queue to take.
type Pick struct {
	Most        int
	FromTheBack bool
	// Except has wire keys.
	Except []string
	// Expiries, if set, narrows them by their deadlines.
	Expiries *model.Expiries
	// Group, if set, narrows first attempts to one group's. Its name is empty for those that have none.
	Group *string
}

// LockDue returns requests of a queue that are due, and that nobody else is changing.
func (tx *Tx) LockDue(q model.Queue, pick Pick) []model.Request { return tx.due(q, pick, skipLocked) }

// PeekDue is [Tx.LockDue] that takes no lock.
func (tx *Tx) PeekDue(q model.Queue, pick Pick) []model.Request { return tx.due(q, pick, "") }

func (tx *Tx) due(q model.Queue, pick Pick, mode lockMode) []model.Request {
	args := []any{q.Lane, int(q.Priority), int(q.Form), millisOf(tx.Now()), pick.Most}
	with := func(arg any) string {
		args = append(args, arg)
		return "$" + strconv.Itoa(len(args))
	}
	where := `lane = $1 AND priority = $2 AND form = $3 AND due_at <= $4`
	if pick.Group != nil {
		where += ` AND ` + byTurn + ` AND group_name = ` + with(*pick.Group)
	} else {
		where += ` AND paused = 0 AND step = ` + with(int(q.Step))
	}
	if len(pick.Except) > 0 {
		where += ` AND NOT (wire_key {in}` + with(pick.Except) + `{end})`
	}
	if e := pick.Expiries; e != nil && e.Never {
		where += ` AND (deadline = 0 OR deadline >= ` + with(millisOf(e.From)) + `)`
	} else if e != nil {
		where += ` AND deadline BETWEEN ` + with(millisOf(e.From)) + ` AND ` + with(millisOf(e.To))
	}
	order := ` ORDER BY due_at`
	if pick.FromTheBack {
		order += ` DESC`
	}
	return read(tx, requestRow, `FROM @requests WHERE `+where+order+` LIMIT $5 `+string(mode), args...)
}

// PeekPaused returns some requests that are paused.
func (tx *Tx) PeekPaused(most int) []model.Request {
	return read(tx, requestRow, `FROM @requests WHERE paused = 1 ORDER BY group_name LIMIT $1`, most)
}

// PeekRequests returns those that have some wire keys.
func (tx *Tx) PeekRequests(wireKeys []string) []model.Request {
	return read(tx, requestRow, `FROM @requests WHERE wire_key {in}$1{end}`, wireKeys)
}

// HasDeadlineBefore reports whether a request that is due in a lane has to go before a time.
func (tx *Tx) HasDeadlineBefore(lane string, t time.Time) bool {
	return len(values[int64](tx, `SELECT deadline FROM @requests
		WHERE deadline > 0 AND deadline <= $1 AND lane || '' = $2 AND paused + 0 = 0 AND due_at <= $3 ORDER BY deadline LIMIT 1`,
		millisOf(t), lane, millisOf(tx.Now()))) > 0
}

// Overdue returns the wire keys of some requests that are past their deadlines.
func (tx *Tx) Overdue() []string {
	return values[string](tx, `SELECT wire_key FROM @requests WHERE deadline > 0 AND deadline <= $1 ORDER BY deadline LIMIT $2`, millisOf(tx.Now()), Chunk)
}

// mostGroupsSeen bounds one walk through the groups of a queue, however many have nothing due yet.
const mostGroupsSeen = 1000

type groupSeen struct {
	name  string
	place int
}

// groupsDue jumps through that index from one group to the next.
var groupsDue = func() string {
	const queue = ` AND lane = $1 AND priority = $2 AND form = $3 AND group_name < $7 AND group_name `
	first := func(column, rest string) string {
		return `(SELECT ` + column + ` FROM @requests WHERE ` + byTurn + queue + rest + ` ORDER BY group_name, due_at LIMIT 1)`
	}
	return fmt.Sprintf(`WITH RECURSIVE seen (name, place) AS (
		SELECT %s, 1 UNION ALL SELECT %s, place + 1 FROM seen WHERE name IS NOT NULL AND place < %d
	) SELECT name, place FROM seen WHERE name IS NOT NULL AND (place = %[3]d OR %s <= $5) LIMIT $6`,
		first("group_name", ">= $4"), first("group_name", "> name"), mostGroupsSeen, first("due_at", "= name"))
}()

// GroupsDue returns some groups that have first attempts due in some queues. They are in the order of their
// names, which starts at one and comes round. Those with no group count as one whose name is empty. If
// they are not all, the last name is where it stopped, and may have nothing due.
func (tx *Tx) GroupsDue(queues []model.Queue, from string, most int) (names []string, isAll bool) {
	names, isAll = tx.groupsBetween(queues, from, afterAllText, most)
	if isAll && from != "" {
		earlier, isAll := tx.groupsBetween(queues, "", from, most)
		return append(names, earlier...), isAll
	}
	return names, isAll
}

// groupsBetween goes only as far as the walks through all of the queues have gone.
func (tx *Tx) groupsBetween(queues []model.Queue, from, until string, most int) (names []string, isAll bool) {
	fields := func(g *groupSeen) row { return row{col("name", &g.name), col("place", &g.place)} }
	reached := until
	for _, q := range queues {
		for i, g := range later(tx, fields, groupsDue, q.Lane, int(q.Priority), int(q.Form), from, millisOf(tx.Now()), most, until)() {
			names = append(names, g.name)
			if i+1 == most || g.place == mostGroupsSeen {
				reached = min(reached, g.name)
			}
		}
	}
	return slice.Filter(slice.Unique(names), func(name string) bool { return name <= reached }), reached == until
}

// Lane returns what the workers share about one, which is zero but for its name at first.
func (tx *Tx) Lane(name string) model.Lane {
	lane := slice.First(read(tx, laneRow, `FROM @lanes WHERE name = $1`, name))
	lane.Name = name
	return lane
}

// Lanes returns all that workers have had, by name.
func (tx *Tx) Lanes() []model.Lane { return read(tx, laneRow, `FROM @lanes ORDER BY name`) }

// LockLane is [Tx.Lane] for a worker that is about to take requests of it.
func (tx *Tx) LockLane(name string) model.Lane {
	tx.queue(`INSERT INTO @lanes (name) SELECT $1 WHERE (SELECT 1 FROM @lanes WHERE name = $2) IS NULL ON CONFLICT DO NOTHING`, name, name)
	return slice.First(read(tx, laneRow, `FROM @lanes WHERE name = $1 {for_update}`, name))
}

// SaveLane writes what a locked lane has become.
func (tx *Tx) SaveLane(before, after model.Lane) {
	rows{laneRow(&after)}.changedFrom(rows{laneRow(&before)}).update(tx, "@lanes", "")
}
