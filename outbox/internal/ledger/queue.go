package ledger

import (
	"strconv"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// queueOrder is that of the index in which requests wait.
const queueOrder = `lane, step, priority, form, due_at`

var queueColumns = columns[model.Queue]{
	text("lane", func(q *model.Queue) *string { return &q.Lane }),
	number("step", func(q *model.Queue) *model.Step { return &q.Step }),
	number("priority", func(q *model.Queue) *model.Priority { return &q.Priority }),
	number("form", func(q *model.Queue) *model.Form { return &q.Form }),
	instant("due_at", func(q *model.Queue) *time.Time { return &q.DueAt }),
}

// firstOfEachQueue jumps through the index from one queue to the next. With bare columns to
// compare to, SQLite would seek by the lane alone, and walk through its whole backlog.
var firstOfEachQueue = `
	WITH RECURSIVE heads AS (
		SELECT * FROM (SELECT ` + queueOrder + ` FROM @requests WHERE paused = 0 ORDER BY ` + queueOrder + ` LIMIT 1) AS first
		UNION ALL
		SELECT ` + queueColumns.list("r.%s") + ` FROM heads h CROSS JOIN @requests r WHERE r.wire_key = (
			SELECT wire_key FROM @requests
			WHERE paused = 0 AND (` + queueOrder + `) > (h.lane, h.step + 0, h.priority + 0, h.form + 0, 9223372036854775807)
			ORDER BY ` + queueOrder + ` LIMIT 1)
	) SELECT * FROM heads`

// Queues returns those of every lane that are not empty. Paused requests are in none.
func (tx *Tx) Queues() ([]model.Queue, error) { return queueColumns.scan(tx, firstOfEachQueue) }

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
func (tx *Tx) LockDue(q model.Queue, pick Pick) ([]model.Request, error) {
	return tx.due(q, pick, `{skip_locked}`)
}

// PeekDue is [Tx.LockDue] that takes no lock.
func (tx *Tx) PeekDue(q model.Queue, pick Pick) ([]model.Request, error) { return tx.due(q, pick, "") }

func (tx *Tx) due(q model.Queue, pick Pick, lock string) ([]model.Request, error) {
	args := []any{q.Lane, int(q.Priority), int(q.Form), millisOf(tx.Now()), pick.Most}
	where, order := `lane = $1 AND priority = $2 AND form = $3 AND due_at <= $4`, ` ORDER BY due_at`
	mark := func(arg any) string {
		args = append(args, arg)
		return "$" + strconv.Itoa(len(args))
	}
	if pick.Group != nil {
		where += ` AND ` + inLine + ` AND group_name = ` + mark(*pick.Group)
	} else {
		where += ` AND paused = 0 AND step = ` + mark(int(q.Step))
	}
	if len(pick.Except) > 0 {
		where += ` AND NOT (wire_key {in}` + mark(pick.Except) + `{end})`
	}
	if e := pick.Expiries; e != nil && e.Never {
		where += ` AND (deadline = 0 OR deadline >= ` + mark(millisOf(e.From)) + `)`
	} else if e != nil {
		where += ` AND deadline BETWEEN ` + mark(millisOf(e.From)) + ` AND ` + mark(millisOf(e.To))
	}
	if pick.FromTheBack {
		order += ` DESC`
	}
	return requestColumns.read(tx, `FROM @requests WHERE `+where+order+` LIMIT $5 `+lock, args...)
}

// PeekPaused returns one request that is paused, if there is one.
func (tx *Tx) PeekPaused() ([]model.Request, error) {
	return requestColumns.read(tx, `FROM @requests WHERE paused = 1 ORDER BY group_name LIMIT 1`)
}

// PeekRequests returns those that have some wire keys.
func (tx *Tx) PeekRequests(wireKeys []string) ([]model.Request, error) {
	return requestColumns.read(tx, `FROM @requests WHERE wire_key {in}$1{end}`, wireKeys)
}

// HasDeadlineBefore reports whether a request that is due in a lane has to go before a time.
func (tx *Tx) HasDeadlineBefore(lane string, t time.Time) (bool, error) {
	found, err := values[int64](tx, `SELECT deadline FROM @requests
		WHERE deadline > 0 AND deadline <= $1 AND lane || '' = $2 AND paused + 0 = 0 AND due_at <= $3 ORDER BY deadline LIMIT 1`,
		millisOf(t), lane, millisOf(tx.Now()))
	return len(found) > 0, err
}

// Overdue returns the wire keys of some requests that are past their deadlines.
func (tx *Tx) Overdue() ([]string, error) {
	return values[string](tx, `SELECT wire_key FROM @requests WHERE deadline > 0 AND deadline <= $1 ORDER BY deadline LIMIT $2`, millisOf(tx.Now()), Chunk)
}

// Lane returns what the workers share about one, which is zero but for its name at first.
func (tx *Tx) Lane(name string) (model.Lane, error) { return tx.lane(name, "") }

// LockLane is [Tx.Lane] for a worker that is about to take requests of it.
func (tx *Tx) LockLane(name string) (model.Lane, error) {
	lane, err := tx.lane(name, `{for_update}`)
	if err != nil || lane != (model.Lane{Name: name}) {
		return lane, err
	}
	if _, err := tx.exec(`INSERT INTO @lanes (name) VALUES ($1) ON CONFLICT DO NOTHING`, name); err != nil {
		return lane, err
	}
	return tx.lane(name, `{for_update}`)
}

func (tx *Tx) lane(name, lock string) (model.Lane, error) {
	found, err := laneColumns.read(tx, `FROM @lanes WHERE name = $1 `+lock, name)
	if len(found) == 0 {
		return model.Lane{Name: name}, err
	}
	return found[0], err
}

// SaveLane writes what a locked lane has become.
func (tx *Tx) SaveLane(before, after model.Lane) error {
	rows := []*model.Lane{&after}
	return laneColumns.changed([]*model.Lane{&before}, rows).update(tx, "@lanes", laneColumns[0], "", rows)
}
