package ledger

import "strings"

// schemaVersion is that of the statements here. A released version never changes.
const schemaVersion = 3

// Package model says what the columns mean, and what their numbers are. Times are Unix
// milliseconds by the ledger's clock, and 0 is none.
var tables = spellOut(
	// The state's default is the only one that an insert gives it.
	`CREATE TABLE @entries (
		key {text} PRIMARY KEY, state {text} NOT NULL DEFAULT 'pending', wire_key {word},
		method {word}, path {word}, content_type {word}, digest {word}, bare_digest {word},
		size {count}, recipients {count}, listing {count}, is_batch {count},
		priority {count}, packing {count}, group_name {word}, expires_at {count}, trace {word},
		created_at {count}, state_since {count}, notify_at {count},
		failure {json}, ids {json}, leg_id {word}, attempts {count},
		doubt_since {count}, doubt_until {count}, conflict_at {count},
		was_unresolved {count}, possible_duplicate {count}, cancel_wanted {count}, erased {count},
		at_most_once {count}, chain {word}, fallback {json}, call_state {json}, watch {json},
		errand {word}, errand_at {count}, told {word}, tell_at {count},
		addresses {json}, aliases {json}, subject {word}, template {word}, history {json}, accepted_by {word}, fate {word},
		body {blob} -- last, so that SQLite reads the rest without it
	) {table_options}`,

	// Requests are apart from the entries because they change at every step, and SQLite
	// rewrites a whole row, body included.
	`CREATE TABLE @requests (
		wire_key {text} PRIMARY KEY, form {count}, members {count},
		step {count}, due_at {count}, lease {word}, attempts {count}, failure {json},
		lane {word}, priority {count}, size {count}, group_name {word}, paused {count}, deadline {count},
		doubt_since {count}, doubt_ended {count}, doubt_until {count}, ending {count}, runs {count}, lag_ns {count},
		other_clock {count}, listed {count}, cleared {count}, refused_since {count},
		assumed {count}, recheck {count}, unread_since {count}, history {json}, tried_at {count}, starts_later {count}
	) {table_options}`,

	`CREATE TABLE @lanes (
		name {text} PRIMARY KEY, quota {count}, spent {count}, reset_at {count}, quota_source {count},
		hold {word}, hold_cause {word}, hold_at {count}, list_trouble {word}, probe_at {count}, claimed_at {count},
		gap_ns {count}, next_at {count}, slowed_at {count}, rotas {json}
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
	// One row, with when a worker was last alive.
	`CREATE TABLE @heartbeat (seen_at {count}) {table_options}`,
	`INSERT INTO @heartbeat VALUES (0)`,
)

var header = spellOut(
	`CREATE TABLE @version (version {integer} NOT NULL, workspace {word}, salt {word}, retention {count}) {table_options}`,
	`INSERT INTO @version (version) VALUES (0)`,
)

// isPending is the condition of the index by wire key. Asked for the state itself, a planner
// without statistics takes the index by state, and walks the whole backlog.
const isPending = `state || '' = 'pending'`

var indexes = []string{
	`CREATE INDEX bird_outbox_entries_state ON @entries (state, state_since, key)`,
	`CREATE INDEX bird_outbox_entries_wire ON @entries (wire_key) WHERE ` + isPending,
	`CREATE INDEX bird_outbox_entries_notify ON @entries (notify_at) WHERE notify_at > 0`,
	`CREATE INDEX bird_outbox_entries_group ON @entries (group_name, state, key) WHERE group_name <> ''`,
	`CREATE INDEX bird_outbox_entries_fate ON @entries (group_name, fate, key) WHERE fate <> ''`,
	`CREATE INDEX bird_outbox_entries_chain ON @entries (chain) WHERE chain <> ''`,
	`CREATE INDEX bird_outbox_entries_errand ON @entries (errand, errand_at) WHERE errand_at > 0`,
	`CREATE INDEX bird_outbox_entries_tell ON @entries (tell_at) WHERE tell_at > 0`,
	`CREATE INDEX bird_outbox_requests_queue ON @requests (` + queueOrder + `) WHERE paused = 0`,
	`CREATE INDEX bird_outbox_requests_turn ON @requests (lane, priority, form, group_name, due_at) WHERE ` + inLine,
	`CREATE INDEX bird_outbox_requests_deadline ON @requests (deadline) WHERE deadline > 0`,
	`CREATE INDEX bird_outbox_requests_paused ON @requests (group_name, lane, step) WHERE paused = 1`,
	`CREATE INDEX bird_outbox_deliveries_unmatched ON @deliveries (unmatched_at) WHERE unmatched_at > 0`,
	`CREATE INDEX bird_outbox_deliveries_mark ON @deliveries (mark) WHERE mark <> ''`,
}

// spellOut writes the usual kinds of column in full.
func spellOut(statements ...string) []string {
	return pluck(statements, strings.NewReplacer(
		"{word}", "{text} NOT NULL DEFAULT ''", "{json}", "{text} NOT NULL DEFAULT 'null'", "{count}", "{integer} NOT NULL DEFAULT 0",
	).Replace)
}
