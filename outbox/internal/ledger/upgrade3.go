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
	addColumns("@requests", count("may_be_double")),
	indexes,
)

func addColumns(table string, columns ...field) []string {
	return slice.Map(columns, func(f field) string { return `ALTER TABLE ` + table + ` ADD ` + definitionOf(f) })
}

// assumeDoubles is for the versions that did not keep which runs went by key alone. If the next does, so may they have.
const assumeDoubles = `UPDATE @requests SET may_be_double = 1 WHERE cleared = 0 AND runs > 1 AND attempts > 1`

func (tx *Tx) upgradeFrom3() {
	tx.execAll(from3...)
	tx.execAll(assumeDoubles)
	tx.stamp()
	// A number could be stored with a trunk prefix after its country code, which cleaning drops.
	tx.eachPage(`(addresses LIKE '%"+%' OR aliases LIKE '%"+%')`, func(before []model.Entry) {
		tx.SaveEntries(before, slice.Map(before, func(e model.Entry) model.Entry {
			e.Content.Envelope = e.Content.Envelope.Respelled()
			return e
		}))
	})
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
