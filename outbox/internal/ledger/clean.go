package ledger

import (
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// SetRetention stores how long settled entries are kept. It counts whole milliseconds.
func (tx *Tx) SetRetention(d time.Duration) {
	tx.exec(`UPDATE @version SET retention = $1`, d.Milliseconds())
}

// DeleteSettled deletes a chunk of the entries that entered a state before a time, and were added before
// a time of Bird's, with their reports. It returns how many. It leaves those that are followed, or in a chain that is not over.
func (tx *Tx) DeleteSettled(state model.State, before, addedBefore time.Time) int {
	old := pointers(tx.entries(byState+` AND state = $1 AND state_since < $2 AND created_by_bird < $4
		AND (SELECT 1 FROM @tasks t WHERE t.key = e.key AND t.kind`+isFollowing+` LIMIT 1) IS NULL
		AND (SELECT 1 FROM @entries f WHERE f.chain <> '' AND f.chain = CASE WHEN e.chain = '' THEN e.key ELSE e.chain END AND f.state = 'pending' LIMIT 1) IS NULL
		ORDER BY state_since LIMIT $3 {skip_locked}`, string(state), millisOf(before), Chunk, millisOf(addedBefore)))
	if len(old) == 0 {
		return 0
	}
	for _, e := range old {
		tx.count(e, -1)
	}
	tx.queue(`DELETE FROM @entries WHERE key {in}$1{end}`, keysOf(old))
	tx.queue(`DELETE FROM @tasks WHERE key {in}$1{end}`, keysOf(old))
	tx.readdress(old, nil)
	linkRows(old).remove(tx, "@links")
	tx.queue(`DELETE FROM @deliveries WHERE message_id {in}$1{end} AND `+isUnlinked, linkedIDs(old...))
	// Another entry has the id of any that is left, and may be deleted at the same moment. So it is looked at again.
	tx.queue(`UPDATE @deliveries SET unmatched_at = $2 WHERE message_id {in}$1{end}`, linkedIDs(old...), millisOf(tx.Now()))
	return len(old)
}

// DeleteUnmatched goes through a chunk of the reports that came before a time with an id that
// no entry had. It deletes those that still match none, and returns how many it went through.
func (tx *Tx) DeleteUnmatched(before time.Time) int {
	ids := values[string](tx, `SELECT message_id FROM @deliveries WHERE unmatched_at > 0 AND unmatched_at < $1 LIMIT $2`, millisOf(before), Chunk)
	if len(ids) == 0 {
		return 0
	}
	tx.noteLateReports(tx.keysWithReports(ids)) // in case neither the report nor the acceptance has seen the other
	tx.queue(`DELETE FROM @deliveries WHERE message_id {in}$1{end} AND `+isUnlinked, ids)
	// An event can have come in between, and is then still to be deleted.
	tx.queue(`UPDATE @deliveries SET unmatched_at = 0, mark = '' WHERE message_id {in}$1{end} AND NOT (`+isUnlinked+`)`, ids)
	return len(ids)
}

// Orphans returns the keys of some pending entries that have no request. It reads the whole backlog.
func (tx *Tx) Orphans() []string {
	return values[string](tx, `SELECT key FROM @entries e WHERE `+byWireKey+` AND NOT `+hasRequest+` LIMIT $1`, Chunk)
}
