package ledger

import (
	"fmt"
	"strings"

	"github.com/oncebird/bird/outbox/internal/model"
)

// schemaVersion is that of the statements here. A released version never changes.
const schemaVersion = 4

// Package model says what the columns mean, and what their numbers are. Times are Unix
// milliseconds by the ledger's clock, and 0 is none.

const (
	entriesTable = `CREATE TABLE @entries (
		key {text} PRIMARY KEY, state {word}, wire_key {word},
		method {word}, path {word}, content_type {word}, digest {word}, bare_digest {word},
		size {count}, recipients {count}, listing {count}, is_batch {count},
		addresses {json}, aliases {json}, subject {word}, template {word},
		priority {count}, packing {count}, group_name {word}, expires_at {count}, at_most_once {count}, trace {word},
		created_at {count}, state_since {count},
		failure {json}, ids {json}, leg_id {word}, attempts {count}, history {json}, accepted_by {word},
		doubt_since {count}, doubt_until {count}, conflict_at {count},
		was_unresolved {count}, possible_duplicate {count}, cancel_wanted {count}, erased {count},
		chain {word}, fallback {json}, call_state {json}, watch {json}, fate {word}, told {word},
		body {blob} -- last, so that SQLite reads the rest without it
	) {table_options}`

	// Requests are apart from the entries because they change at every step, and SQLite
	// rewrites a whole row, body included.
	requestsTable = `CREATE TABLE @requests (
		wire_key {text} PRIMARY KEY, form {count}, members {count},
		step {count}, due_at {count}, lease {word}, attempts {count}, failure {json},
		lane {word}, priority {count}, size {count}, group_name {word}, paused {count}, deadline {count},
		doubt_since {count}, doubt_ended {count}, doubt_until {count}, ending {count}, runs {count}, lag_ns {count},
		other_clock {count}, listed {count}, cleared {count}, refused_since {count},
		assumed {count}, recheck {count}, unread_since {count}, history {json}, tried_at {count}, starts_later {count},
		may_be_double {count}
	) {table_options}`

	tasksTable = `CREATE TABLE @tasks (
		key {word}, kind {word}, queue {word}, wanted_at {count}, due_at {count}, lease {word},
		PRIMARY KEY (key, kind)
	) {narrow_table_options}`
)

var tables = spellOut(entriesTable, requestsTable, tasksTable,
	`CREATE TABLE @lanes (
		name {text} PRIMARY KEY, quota {count}, spent {count}, reset_at {count}, quota_source {count},
		hold {word}, hold_cause {word}, hold_at {count}, list_trouble {word}, probe_at {count}, claimed_at {count},
		gap_ns {count}, next_at {count}, slowed_at {count}, cursors {json}
	) {table_options}`,

	`CREATE TABLE @deliveries (
		message_id {word}, recipient_id {word}, mark {word}, person {count},
		address {word}, status {word}, reason {word}, occurred_at {count}, fate {word}, weight {count}, unmatched_at {count},
		PRIMARY KEY (message_id, recipient_id)
	) {table_options}`,

	// Two entries can have one of Bird's ids, as when it reuses a verification.
	`CREATE TABLE @links (id {word}, key {word}, PRIMARY KEY (id, key)) {table_options}`,
	// The index of the entries by the salted hash of each recipient.
	`CREATE TABLE @addresses (hash {count}, created_at {count}, key {word}, PRIMARY KEY (hash, created_at, key)) {table_options}`,
	`CREATE TABLE @tallies (group_name {word}, state {word}, fate {word}, id {count}, n {count}, PRIMARY KEY (group_name, state, fate, id)) {table_options}`,
	// The groups that are paused.
	`CREATE TABLE @pauses (name {text} PRIMARY KEY) {table_options}`,
	// The salted hashes of the keys that were erased, and of the API keys that are confirmed.
	`CREATE TABLE @tombstones (hash {text} PRIMARY KEY, ended_as {word}) {table_options}`,
	`CREATE TABLE @api_keys (hash {text} PRIMARY KEY) {table_options}`,
	// One row, with when a worker was last alive, and when one last began to clean.
	`CREATE TABLE @heartbeat (seen_at {count}, cleaned_at {count}) {table_options}`,
	`INSERT INTO @heartbeat (seen_at) VALUES (0)`,
)

var versionTable = spellOut(
	`CREATE TABLE @version (version {integer} NOT NULL, workspace {word}, salt {word}, retention {count}) {table_options}`,
	`INSERT INTO @version (version) VALUES (0)`,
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
	backlogFacts = `members, doubt_since, unread_since`
)

var indexes = pluck([]string{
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

// spellOut writes the usual kinds of column in full.
func spellOut(statements ...string) []string {
	return pluck(statements, strings.NewReplacer(
		"{word}", "{text} NOT NULL DEFAULT ''", "{json}", "{text} NOT NULL DEFAULT 'null'", "{count}", "{integer} NOT NULL DEFAULT 0",
	).Replace)
}
