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
	// Calls are followed. Errands are about calls and chains, and hold something up.
	Calls, Errands int
	// These are due for each callback.
	States, Fates int
}

func countOf(from string) string { return `(SELECT count(*) FROM ` + from + `)` }

func membersOf(where string) string {
	return `(SELECT coalesce(` + sumOf("members") + `, 0) FROM @requests WHERE ` + where + `)`
}

const (
	isFollowedCall = `errand_at > 0 AND leg_id <> ''`
	// isGoing is false for a request that is paused, unless that has been lifted or its time is up.
	isGoing = `(paused = 0 OR deadline BETWEEN 1 AND $1 OR group_name NOT IN (SELECT name FROM @pauses))`
)

var (
	startsLater = fmt.Sprintf(`(step = %d AND starts_later = 1 AND attempts = 0 AND due_at > $1)`, model.First)
	leftColumns = columns[Left]{
		number(membersOf(`doubt_since = 0 AND NOT `+isWaiting+` AND NOT `+startsLater+` AND `+isGoing), func(l *Left) *int { return &l.Due }),
		number(membersOf(`doubt_since > 0 AND NOT `+isWaiting+` AND `+isGoing), func(l *Left) *int { return &l.InDoubt }),
		number(countOf(`@entries WHERE `+isFollowedCall), func(l *Left) *int { return &l.Calls }),
		number(countOf(`@entries WHERE errand_at > 0 AND (errand_at <= $2 OR errand = '' AND errand_at <= $1 OR errand <> '' AND errand < $3)`),
			func(l *Left) *int { return &l.Errands }),
		number(countOf(`@entries WHERE notify_at > 0 AND notify_at <= $1`), func(l *Left) *int { return &l.States }),
		number(countOf(`@entries WHERE tell_at > 0 AND tell_at <= $1`), func(l *Left) *int { return &l.Fates }),
	}
)

// Left reads the whole backlog, in one statement, so that an entry on its way from one count to
// another is not missed. Of the reads that hold up no fallback, it counts those that were due by a time.
func (tx *Tx) Left(readsDueBy time.Time) (Left, error) {
	if err := tx.execIfAny(tx.ledger.dialect.ReadWholeTables); err != nil {
		return Left{}, err
	}
	found, err := leftColumns.read(tx, ``, millisOf(tx.Now()), millisOf(readsDueBy), string(model.ReadQueue(model.Close, "")))
	if err != nil {
		return Left{}, err
	}
	return found[0], nil
}

// FollowedCalls returns those that [Left] counts.
func (tx *Tx) FollowedCalls() ([]model.Entry, error) {
	return entryColumns.read(tx, `FROM @entries WHERE `+isFollowedCall)
}
