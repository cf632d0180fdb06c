package ledger

import (
	"time"
)

// Backlog counts the pending entries of one lane.
type Backlog struct {
	Lane                     string
	Entries, InDoubt, Paused int
	// Unread are those that wait for a list that could not be read.
	Unread int
	// Waiting are the fallbacks that are not released.
	Waiting int
	// FirstDue is zero if all are paused or waiting.
	FirstDue time.Time
}

var backlogColumns = columns[Backlog]{
	text("lane", func(b *Backlog) *string { return &b.Lane }),
	number(sumOf("entries"), func(b *Backlog) *int { return &b.Entries }),
	number(sumOf("in_doubt"), func(b *Backlog) *int { return &b.InDoubt }),
	number(sumOf("entries * paused"), func(b *Backlog) *int { return &b.Paused }),
	number(sumOf("unread"), func(b *Backlog) *int { return &b.Unread }),
	number(sumOf("CASE WHEN "+isWaiting+" THEN entries END"), func(b *Backlog) *int { return &b.Waiting }),
	instant("coalesce(min(CASE WHEN paused = 0 AND NOT "+isWaiting+" THEN due_at END), 0)", func(b *Backlog) *time.Time { return &b.FirstDue }),
}

// backlogParts goes through the indexes of the queues and of the pauses, each in its own order. PostgreSQL
// steps quickly over the rows that are gone from those, and not over the ones in the table.
const backlogParts = `
	SELECT lane, step, 0 AS paused, ` + backlogSums + `, min(due_at) AS due_at FROM @requests WHERE paused = 0 GROUP BY lane, step
	UNION ALL SELECT lane, step, 1, ` + backlogSums + `, 0 FROM @requests WHERE paused = 1 GROUP BY group_name, lane, step`

const backlogSums = `sum(members) AS entries,
	sum(members) FILTER (WHERE doubt_since > 0) AS in_doubt, sum(members) FILTER (WHERE unread_since > 0) AS unread`

// Backlogs returns those of the lanes that have one. It reads every request.
func (tx *Tx) Backlogs() []Backlog {
	return backlogColumns.read(tx, `FROM (`+backlogParts+`) AS parts GROUP BY lane ORDER BY lane`)
}
