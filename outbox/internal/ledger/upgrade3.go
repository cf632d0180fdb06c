package ledger

import (
	"fmt"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has all that is known of schema version 3. It kept the tasks in columns of the entries.

// entryColumnsOf3 are those that are copied as they are.
const entryColumnsOf3 = `key, state, wire_key, method, path, content_type, digest, bare_digest, size, recipients, listing, is_batch,
	addresses, aliases, subject, template, priority, packing, group_name, expires_at, at_most_once, trace, created_at, state_since,
	failure, ids, leg_id, attempts, history, accepted_by, doubt_since, doubt_until, conflict_at,
	was_unresolved, possible_duplicate, cancel_wanted, erased, chain, fallback, call_state, watch, fate, told, body`

// copyTasks makes a task of each old entry that has a time in a column, and meets a condition. queue is an expression.
func copyTasks(kind model.TaskKind, queue, timeColumn, where string) string {
	return fmt.Sprintf(`INSERT INTO @tasks (key, kind, queue, wanted_at, due_at)
		SELECT key, '%s', '%[1]s' || %s, %s, %[3]s FROM @old_entries WHERE %[3]s > 0 AND %s`, kind, queue, timeColumn, where)
}

var copyStateCallbacks = copyTasks(model.StateCallback, `''`, `notify_at`, `state <> 'pending'`)

var from3 = slices.Concat(
	// The entries are copied, so that the body stays their last column.
	[]string{
		`ALTER TABLE @entries RENAME TO bird_outbox_old_entries`,
		entriesTable,
		tasksTable,
		`INSERT INTO @entries (` + entryColumnsOf3 + `) SELECT ` + entryColumnsOf3 + ` FROM @old_entries`,
		copyStateCallbacks,
		copyTasks(model.DeliveryCallback, `''`, `tell_at`, `state <> 'pending'`),
		copyTasks(model.Decision, `''`, `errand_at`, `errand = ''`),
		copyTasks(model.Read, `' ' || errand`, `errand_at`, `errand <> ''`),
		`DROP TABLE @old_entries`,
		`DROP INDEX @requests_queue`,
		`DROP INDEX @requests_paused`,
		`ALTER TABLE @lanes RENAME COLUMN rotas TO cursors`,
	},
	addColumns("@requests", count("may_be_double"), count("pending"), count("bird_since"), count("bird_until"), count("ruling"), count("objections")),
	addColumns("@version", count("guarded")),
	addColumns("@pauses", count("id")),
	addColumns("@heartbeat", count("latest_at")),
	indexes,
	[]string{
		`UPDATE @requests AS r SET pending = (SELECT count(*) FROM @entries e WHERE ` + byWireKey + ` AND e.wire_key = r.wire_key)`,
		`UPDATE @heartbeat SET latest_at = seen_at`,
		// A head can still go after its fallback has. Its next decision notes that.
		`INSERT INTO @tasks (key, kind, queue, wanted_at, due_at)
		SELECT key, '` + string(model.Decision) + `', '` + string(model.Decision) + `', 1, 1 FROM @entries
		WHERE state IN ('pending', 'rejected', 'unresolved') AND key IN (SELECT chain FROM @entries WHERE chain <> '') ON CONFLICT DO NOTHING`,
	},
)

func addColumns(table string, columns ...field) []string {
	return slice.Map(columns, func(f field) string { return `ALTER TABLE ` + table + ` ADD ` + definitionOf(f) })
}

// forAllVersions fills in what none of the earlier ones kept.
var forAllVersions = []string{
	// They did not keep which runs went by key alone. If the next does, so may they have.
	`UPDATE @requests SET may_be_double = 1 WHERE cleared = 0 AND runs > 1 AND attempts > 1`,
	`UPDATE @entries AS e SET not_before = (SELECT due_at FROM @requests r WHERE r.wire_key = e.wire_key)
	WHERE state = 'pending' AND wire_key IN (SELECT wire_key FROM @requests WHERE starts_later = 1 AND attempts = 0)`,
	// Those of a pending entry were all counted by its request.
	`UPDATE @entries SET attempts = 0 WHERE state = 'pending' AND attempts <> 0`,
	// A report could outlive its entry. The next cleaning deletes those.
	`UPDATE @deliveries SET unmatched_at = 1 WHERE unmatched_at = 0 AND ` + isUnlinked,
}

func (tx *Tx) upgradeFrom3() {
	tx.execAll(from3...)
	tx.execAll(forAllVersions...)
	tx.stamp()
	tx.eachPage(`(addresses <> 'null' OR aliases <> 'null' OR call_state <> 'null')`, func(page []model.Entry) {
		tx.respell(page)
		tx.stripFormerCalls(pointers(page))
	})
}

// respell finds the addresses and the numbers in what was stored as it was given. It also moves those
// in the index that were there by their spellings, and not by their keys.
func (tx *Tx) respell(page []model.Entry) {
	var before, after []model.Entry
	for _, e := range page {
		respelled := e
		respelled.Content.Envelope = e.Content.Envelope.Respelled()
		if !slices.Equal(respelled.Content.Envelope.AddressKeys(), e.Content.Envelope.Addresses()) {
			before, after = append(before, e), append(after, respelled)
		}
	}
	tx.addressRows(pointers(before), model.Envelope.Addresses).remove(tx, "@addresses")
	tx.SaveEntries(before, after)
	tx.readdress(nil, pointers(after))
}

// eachPage goes through all entries that meet a condition.
func (tx *Tx) eachPage(where string, do func([]model.Entry)) {
	for after := ""; ; {
		page := tx.entries(`key > $1 AND `+where+` ORDER BY key LIMIT $2`, after, Chunk)
		if len(page) == 0 {
			return
		}
		after = page[len(page)-1].Key
		do(page)
		tx.saveTasks()
	}
}
