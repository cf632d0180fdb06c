package ledger

import (
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
)

// This file lets a worker notice that the clock has been set back, even if none was running then. The
// ledger keeps the latest time at which it was written to.

// noteInterval is how far the clock has to have moved for a process to note the time again.
const noteInterval = 5 * time.Second

// noteTime is the last step of a write of our own. It waits for no other.
func (tx *Tx) noteTime() {
	if !tx.isOwnWrite || !tx.hasHeader || tx.Now().Sub(timeOf(tx.store.notedAt.Load())).Abs() < noteInterval {
		return
	}
	tx.hasNotedTime = true
	tx.queue(`UPDATE @heartbeat SET latest_at = $1 WHERE {rowid} {among}SELECT {rowid} FROM @heartbeat WHERE latest_at < $1 {skip_locked}{end_among}`, millisOf(tx.Now()))
}

// nowOrFirst is the ledger's time, in a statement whose first argument is [store.ownNow].
const nowOrFirst = `coalesce(nullif({now}, 0), $1)`

func (s *store) ownNow() int64 { return millisOf(s.dialect.Clock()) }

// latestTimes has the time that was noted. A transaction of the application's notes none, so it also has that of any
// pending entry from the future.
const latestTimes = `SELECT latest_at AS latest FROM @heartbeat UNION ALL
	SELECT coalesce(max(state_since), 0) FROM @entries WHERE ` + byState + ` AND state = 'pending' AND state_since > ` + nowOrFirst

// WasSetBack reports whether the ledger has been written to at a time that is now in the future.
func (tx *Tx) WasSetBack() bool {
	latest := wire.Latest(values[time.Time](tx, latestTimes, tx.store.ownNow())...)
	tx.queueHeader() // anew, as a write can have come in between
	return tx.flush() && isAhead(latest, tx.Now())
}

func isAhead(past, now time.Time) bool { return past.Sub(now) > doubt.ClockSlack }

// EndSetBack makes all tasks due that are not leased, and bounds the leases of the rest. Each works out
// anew what it waits for. It passes over those that are being changed. The ledger then counts as in time.
func (tx *Tx) EndSetBack(longestLease time.Duration) {
	now, leaseEnd := millisOf(tx.Now()), millisOf(tx.Now().Add(longestLease))
	tx.queue(`UPDATE @tasks SET wanted_at = $1, due_at = CASE WHEN lease = '' THEN $1 WHEN due_at > $2 THEN $2 ELSE due_at END
		WHERE (key, kind) IN (SELECT key, kind FROM @tasks WHERE due_at > $1 {skip_locked})`, now, leaseEnd)
	tx.queue(`UPDATE @deliveries SET unmatched_at = $1
		WHERE (message_id, recipient_id) IN (SELECT message_id, recipient_id FROM @deliveries WHERE unmatched_at > 0 AND unmatched_at > $1 {skip_locked})`, now)
	tx.queue(`UPDATE @heartbeat SET latest_at = $1`, now)
}
