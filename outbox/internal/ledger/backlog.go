package ledger

import (
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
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

var isWaiting = fmt.Sprint("step = ", int(model.Wait))

var backlogColumns = columns[Backlog]{
	text("lane", func(b *Backlog) *string { return &b.Lane }),
	number(sumOf("entries"), func(b *Backlog) *int { return &b.Entries }),
	number(sumOf("in_doubt"), func(b *Backlog) *int { return &b.InDoubt }),
	number(sumOf("entries * paused"), func(b *Backlog) *int { return &b.Paused }),
	number(sumOf("unread"), func(b *Backlog) *int { return &b.Unread }),
	number(sumOf("CASE WHEN "+isWaiting+" THEN entries ELSE 0 END"), func(b *Backlog) *int { return &b.Waiting }),
	instant("coalesce(min(CASE WHEN paused = 0 AND NOT "+isWaiting+" THEN due_at END), 0)", func(b *Backlog) *time.Time { return &b.FirstDue }),
}

func sumOf(value string) string { return `CAST(sum(` + value + `) AS {integer})` }

// backlogParts counts each request as one entry from the indexes of the queues and of the pauses,
// and then adds what is more to say of a few. To sort them all by lane would take SQLite three times as long.
const backlogParts = `
	SELECT lane, step, 0 AS paused, count(*) AS entries, 0 AS in_doubt, 0 AS unread, min(due_at) AS due_at
		FROM @requests WHERE paused = 0 GROUP BY lane, step
	UNION ALL SELECT lane, step, 1, count(*), 0, 0, 0 FROM @requests WHERE paused = 1 GROUP BY group_name, lane, step
	UNION ALL SELECT lane, step, paused, members - 1, CASE WHEN doubt_since > 0 THEN members ELSE 0 END, CASE WHEN unread_since > 0 THEN members ELSE 0 END, due_at
		FROM @requests WHERE members <> 1 OR doubt_since > 0 OR unread_since > 0`

// Backlogs returns those of the lanes that have one. It reads every request.
func (tx *Tx) Backlogs() ([]Backlog, error) {
	if err := tx.execIfAny(tx.ledger.dialect.ReadWholeTables); err != nil {
		return nil, err
	}
	return backlogColumns.read(tx, `FROM (`+backlogParts+`) AS parts GROUP BY lane ORDER BY lane`)
}
