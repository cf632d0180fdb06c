package ledger

import (
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Backlog counts the pending entries of one lane.
type Backlog struct {
	Lane                     string
	Entries, InDoubt, Paused int
	// Unread are those that wait for a list that could not be read.
	Unread int
	// Waiting are the fallbacks that are not released.
	Waiting int
	// Postponed and Undecided are those that a guard has postponed, or has failed for.
	Postponed, Undecided int
	// FirstDue is zero if all are paused or waiting.
	FirstDue time.Time
}

func backlogRow(b *Backlog) row {
	return row{
		col("lane", &b.Lane), col(sumOf("entries"), &b.Entries), col(sumOf("in_doubt"), &b.InDoubt), col(sumOf("entries * paused"), &b.Paused),
		col(sumOf("unread"), &b.Unread), col(sumOf("CASE WHEN "+isWaiting+" THEN entries END"), &b.Waiting),
		col(sumOf("postponed"), &b.Postponed), col(sumOf("undecided * (1 - paused)"), &b.Undecided),
		col("coalesce(min(CASE WHEN paused = 0 AND NOT "+isWaiting+" THEN due_at END), 0)", &b.FirstDue),
	}
}

// backlogParts goes through the indexes of the queues and of the pauses, each in its own order. PostgreSQL
// steps quickly over the rows that are gone from those, and not over the ones in the table.
var backlogParts = `
	SELECT lane, step, 0 AS paused, ` + backlogSums + `, min(due_at) AS due_at FROM @requests WHERE paused = 0 GROUP BY lane, step
	UNION ALL SELECT lane, step, 1, ` + backlogSums + `, 0 FROM @requests WHERE paused = 1 GROUP BY group_name, lane, step`

var backlogSums = fmt.Sprintf(`sum(pending) AS entries,
	sum(pending) FILTER (WHERE doubt_since > 0) AS in_doubt, sum(pending) FILTER (WHERE unread_since > 0) AS unread,
	sum(pending) FILTER (WHERE ruling = %d) AS postponed, sum(pending) FILTER (WHERE ruling = %d) AS undecided`, screen.Postponed, screen.Failed)

// Backlogs returns those of the lanes that have one. It reads every request.
func (tx *Tx) Backlogs() []Backlog {
	return read(tx, backlogRow, `FROM (`+backlogParts+`) AS parts GROUP BY lane ORDER BY lane`)
}

// Left counts the entries that a worker still has to see to, short of waiting for a pause to end
// or for a later start, as after a postponement.
type Left struct {
	// Due are free of doubt. They include those that wait for another attempt.
	Due, InDoubt int
	// Calls are followed. Tasks are the decisions and the reads that hold something up.
	Calls, Tasks int
	Callbacks    int
}

// In these conditions $1 is the time now, and $2 and $3 are the arguments of [Tx.Left].
var (
	// isGoing is false for a request that is paused, unless that has been lifted or its time is up.
	isGoing     = `(paused = 0 OR deadline BETWEEN 1 AND $1 OR group_name {among}` + stragglers + `{end_among})`
	startsLater = fmt.Sprintf(`(step = %d AND (starts_later = 1 AND attempts = 0 AND ruling = 0 OR ruling = %d) AND due_at > $1)`, model.First, screen.Postponed)
	holdsUp     = fmt.Sprintf(`(wanted_at <= $2 OR kind = '%s' AND wanted_at <= $1 OR kind = '%s' AND queue < '%s')`,
		model.Decision, model.Read, model.ReadQueue(model.Close, ""))
)

func leftRow(l *Left) row {
	return row{
		col(pendingOf(`doubt_since = 0 AND NOT `+startsLater), &l.Due),
		col(pendingOf(`doubt_since > 0`), &l.InDoubt),
		col(`(SELECT count(*) FROM @entries WHERE `+isFollowedCall+`)`, &l.Calls),
		col(`(SELECT count(*) FROM @tasks WHERE queue`+isFollowing+` AND `+holdsUp+`)`, &l.Tasks),
		col(`(SELECT count(*) FROM @tasks WHERE queue {in}$3{end} AND wanted_at <= $1)`, &l.Callbacks),
	}
}

func pendingOf(where string) string {
	return `(SELECT ` + sumOf("pending") + ` FROM @requests WHERE ` + where + ` AND NOT ` + isWaiting + ` AND ` + isGoing + `)`
}

// Left reads the whole backlog, in one statement, so that an entry on its way from one count to
// another is not missed. Of the reads that hold up no fallback, it counts those that were due by a
// time. Of the callbacks, it counts some kinds. A task that is under way counts too.
func (tx *Tx) Left(readsDueBy time.Time, callbacks []model.TaskKind) Left {
	queues := slice.Map(callbacks, func(kind model.TaskKind) string { return string(kind) })
	return slice.First(read(tx, leftRow, ``, millisOf(tx.Now()), millisOf(readsDueBy), queues))
}
