package ledger

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// schemaVersion is that of the statements here, and of the columns in rows.go. A released version never changes.
const schemaVersion = 4

// table returns the statement that creates one, with its primary key. Each column but a blob has Go's
// zero as its default. Times are Unix milliseconds by the ledger's clock, and 0 is none.
func table(name, key string, columns ...field) string {
	definitions := slice.Map(columns, definitionOf)
	if key != "" {
		definitions = append(definitions, `PRIMARY KEY (`+key+`)`)
	}
	return `CREATE TABLE ` + name + ` (` + strings.Join(definitions, ", ") + `) {table_options}`
}

func definitionOf(f field) string {
	switch zero := f.get(); zero.kind {
	case textKind:
		return f.column + ` {text} NOT NULL DEFAULT '` + zero.text + `'`
	case integerKind:
		return fmt.Sprint(f.column, ` {integer} NOT NULL DEFAULT `, zero.number)
	default:
		return f.column + ` {blob}`
	}
}

func word(column string) field  { return col(column, new(string)) }
func count(column string) field { return col(column, new(int)) }

var (
	entriesTable = table("@entries", "key", wholeEntryRow(new(model.Entry))...)
	tasksTable   = table("@tasks", "key, kind", taskRow(new(model.Task))...) + `{narrow}`

	tables = []string{
		entriesTable,
		tasksTable,
		table("@requests", "wire_key", requestRow(new(model.Request))...),
		table("@lanes", "name", laneRow(new(model.Lane))...),
		table("@deliveries", "message_id, recipient_id", reportRow(new(model.Report))...),
		table("@links", "id, key", linkRow("", "")...),
		table("@addresses", "hash, created_at, key", addressRow(0, time.Time{}, "")...),
		table("@tallies", "group_name, state, fate, id", tallyRow(new(tally))...),
		table("@tombstones", "hash", tombstoneRow(new(tombstone))...),
		table("@pauses", "name", pauseRow(new(Pause))...),
		table("@api_keys", "hash", word("hash")), // the salted hashes of those that are confirmed
		// One row, with when a worker was last alive, and the latest time at which the ledger was written to.
		table("@heartbeat", "", count("seen_at"), count("latest_at")),
		`INSERT INTO @heartbeat (seen_at) VALUES (0)`,
	}

	versionTable = []string{
		table("@version", "", count("version"), word("workspace"), word("salt"), count("retention"), count("guarded")),
		`INSERT INTO @version (version) VALUES (0)`,
	}
)

// These are the conditions of indexes. A statement that has one can use that index, and no other can.
const (
	byState   = `state_since + 0 > 0` // which is true of every entry
	byWireKey = `state || '' = 'pending'`
	byGroup   = `group_name <> ''`
)

// byTurn is that of the index in which first attempts wait by group.
var byTurn = fmt.Sprint(`paused + 0 = 0 AND step + 0 = `, int(model.First))

const (
	// queueOrder is that of the index in which requests wait.
	queueOrder = `lane, step, priority, form, due_at`
	// backlogFacts end the indexes of the requests, so that a backlog is counted from those alone.
	backlogFacts = `pending, doubt_since, unread_since, ruling`
)

var indexes = slice.Map([]string{
	`entries_state ON @entries (state, state_since, key) WHERE ` + byState,
	`entries_wire ON @entries (wire_key) WHERE ` + byWireKey,
	`entries_group ON @entries (group_name, state, key) WHERE ` + byGroup,
	`entries_fate ON @entries (group_name, fate, key) WHERE fate <> ''`,
	`entries_chain ON @entries (chain) WHERE chain <> ''`,
	`requests_queue ON @requests (` + queueOrder + `, ` + backlogFacts + `) WHERE paused = 0`,
	`requests_turn ON @requests (lane, priority, form, group_name, due_at) WHERE ` + byTurn,
	`requests_deadline ON @requests (deadline) WHERE deadline > 0`,
	`requests_paused ON @requests (group_name, lane, step, ` + backlogFacts + `) WHERE paused = 1`,
	`tasks_queue ON @tasks (queue, due_at)`,
	`deliveries_unmatched ON @deliveries (unmatched_at) WHERE unmatched_at > 0`,
	`deliveries_mark ON @deliveries (mark) WHERE mark <> ''`,
}, func(index string) string { return `CREATE INDEX IF NOT EXISTS bird_outbox_` + index })
