package ledger

import (
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Left counts the entries that a worker still has to see to, short of waiting for a pause to end
// or for a later start.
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
	isGoing     = `(paused = 0 OR deadline BETWEEN 1 AND $1 OR ` + isPaused("group_name") + ` = 0)`
	startsLater = fmt.Sprintf(`(step = %d AND starts_later = 1 AND attempts = 0 AND due_at > $1)`, model.First)
	holdsUp     = fmt.Sprintf(`(wanted_at <= $2 OR kind = '%s' AND wanted_at <= $1 OR kind = '%s' AND queue < '%s')`,
		model.Decision, model.Read, model.ReadQueue(model.Close, ""))

	leftColumns = columns[Left]{
		number(membersOf(`doubt_since = 0 AND NOT `+startsLater), func(l *Left) *int { return &l.Due }),
		number(membersOf(`doubt_since > 0`), func(l *Left) *int { return &l.InDoubt }),
		number(`(SELECT count(*) `+followedCalls+`)`, func(l *Left) *int { return &l.Calls }),
		number(`(SELECT count(*) FROM @tasks WHERE queue`+isFollowing+` AND `+holdsUp+`)`, func(l *Left) *int { return &l.Tasks }),
		number(`(SELECT count(*) FROM @tasks WHERE queue {in}$3{end} AND wanted_at <= $1)`, func(l *Left) *int { return &l.Callbacks }),
	}
)

func membersOf(where string) string {
	return `(SELECT ` + sumOf("members") + ` FROM @requests WHERE ` + where + ` AND NOT ` + isWaiting + ` AND ` + isGoing + `)`
}

// Left reads the whole backlog, in one statement, so that an entry on its way from one count to
// another is not missed. Of the reads that hold up no fallback, it counts those that were due by a
// time. Of the callbacks, it counts some kinds. A task that is under way counts too.
func (tx *Tx) Left(readsDueBy time.Time, callbacks []model.TaskKind) (left Left) {
	queues := pluck(callbacks, func(kind model.TaskKind) string { return string(kind) })
	for _, found := range leftColumns.read(tx, ``, millisOf(tx.Now()), millisOf(readsDueBy), queues) {
		left = found
	}
	return left
}
