package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// migrations[n] takes the schema from version n to n+1. A released one never
// changes. Times are Unix milliseconds by the database's clock, and 0 is none.
//
// An entry is one key of the user's. A request is what goes on the wire for one
// pending entry, or for a batch of them. It is apart from the entries because it
// changes at every attempt, and SQLite rewrites a whole row, body included.
var migrations = [][]string{{
	`CREATE TABLE {version} (version {integer} NOT NULL) {table_options}`,
	`INSERT INTO {version} VALUES (0)`,

	`CREATE TABLE {entries} (
		key            TEXT PRIMARY KEY,
		state          TEXT NOT NULL,
		wire_key       TEXT NOT NULL,
		place          {integer} NOT NULL, -- orders a batch
		method         TEXT NOT NULL,
		path           TEXT NOT NULL,
		content_type   TEXT NOT NULL,
		digest         TEXT NOT NULL, -- of the request, and outlives its body
		ids            TEXT NOT NULL DEFAULT 'null',
		failure        TEXT NOT NULL DEFAULT 'null',
		attempts       {integer} NOT NULL DEFAULT 0,
		in_doubt_since {integer} NOT NULL DEFAULT 0,
		created_at     {integer} NOT NULL,
		changed_at     {integer} NOT NULL,
		notify_at      {integer} NOT NULL DEFAULT 0, -- when the callback is due
		body           {blob} -- last, so that SQLite reads the rest without it
	) {table_options}`,
	`CREATE INDEX bird_outbox_entries_state ON {entries} (state, changed_at, key)`,
	`CREATE INDEX bird_outbox_entries_wire ON {entries} (wire_key) WHERE state NOT IN ('accepted', 'rejected', 'unresolved')`,
	`CREATE INDEX bird_outbox_entries_notify ON {entries} (notify_at) WHERE notify_at > 0`,

	`CREATE TABLE {requests} (
		wire_key       TEXT PRIMARY KEY,
		queue          TEXT NOT NULL,
		batch_size     {integer} NOT NULL, -- 0 for an entry on its own
		job_id         {integer} NOT NULL, -- 0 until it is due and has a job
		due_at         {integer} NOT NULL, -- the next attempt, or the end of the lease
		lease          TEXT NOT NULL DEFAULT '',
		in_doubt_since {integer} NOT NULL,
		earlier_doubt  {integer} NOT NULL DEFAULT 0, -- in_doubt_since before the lease
		attempts       {integer} NOT NULL,
		failure        TEXT NOT NULL
	) {table_options}`,
	`CREATE INDEX bird_outbox_requests_due ON {requests} (due_at) WHERE job_id = 0`,
}, {
	// Version 2 only adds, since a process of version 1 may still be running. Of
	// requests it no longer uses queue, job_id, due_at and earlier_doubt; see adopt.go.
	`ALTER TABLE {requests} ADD lane TEXT NOT NULL DEFAULT ''`,
	`ALTER TABLE {requests} ADD tier {integer} NOT NULL DEFAULT 2`,     // its place in the lane now
	`ALTER TABLE {requests} ADD priority {integer} NOT NULL DEFAULT 2`, // its tier while it is free of doubt
	`ALTER TABLE {requests} ADD next_at {integer} NOT NULL DEFAULT 0`,  // the next step, or the end of the lease
	`ALTER TABLE {requests} ADD size {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {requests} ADD doubt_until {integer} NOT NULL DEFAULT 0`, // the list's lag counts from here
	`ALTER TABLE {requests} ADD doubts {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {requests} ADD list_down_since {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {requests} ADD restored_at {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {requests} ADD packing {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {requests} ADD expires_at {integer} NOT NULL DEFAULT 0`, // the first of its entries'
	`ALTER TABLE {requests} ADD group_name TEXT NOT NULL DEFAULT ''`,     // of an entry on its own
	`CREATE INDEX bird_outbox_requests_lane ON {requests} (lane, tier, next_at)`,
	`CREATE INDEX bird_outbox_requests_loose ON {requests} (lane, tier, next_at) WHERE packing = 1`,
	`CREATE INDEX bird_outbox_requests_expiry ON {requests} (expires_at) WHERE expires_at > 0 AND tier > 0`,
	`CREATE INDEX bird_outbox_requests_group ON {requests} (group_name, tier) WHERE group_name <> ''`,

	`ALTER TABLE {entries} ADD was_unresolved {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD leg_id TEXT NOT NULL DEFAULT ''`,
	`ALTER TABLE {entries} ADD priority {integer} NOT NULL DEFAULT 2`,
	`ALTER TABLE {entries} ADD packable {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD group_name TEXT NOT NULL DEFAULT ''`,
	`ALTER TABLE {entries} ADD expires_at {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD cancel_wanted {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD erased {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD conflicted {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD recipients {integer} NOT NULL DEFAULT 0`, // 0 if their number is not known
	`ALTER TABLE {entries} ADD proof_from {integer} NOT NULL DEFAULT 0`, // its last doubt, once it has settled
	`ALTER TABLE {entries} ADD proof_until {integer} NOT NULL DEFAULT 0`,
	`ALTER TABLE {entries} ADD trace TEXT NOT NULL DEFAULT ''`,
	`CREATE INDEX bird_outbox_entries_group ON {entries} (group_name, state, key) WHERE group_name <> ''`,

	`CREATE TABLE {groups} (name TEXT PRIMARY KEY) {table_options}`, // those that are paused
	`CREATE TABLE {lanes} (name TEXT PRIMARY KEY, held TEXT NOT NULL, held_by TEXT NOT NULL, seen_at {integer} NOT NULL) {table_options}`,

	// Two entries can have one id, as when Bird reuses a verification.
	`CREATE TABLE {ids} (id TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (id, key)) {table_options}`,
	`CREATE INDEX bird_outbox_ids_key ON {ids} (key)`,
	`CREATE TABLE {deliveries} (
		message_id   TEXT NOT NULL,
		recipient_id TEXT NOT NULL,
		address      TEXT NOT NULL,
		status       TEXT NOT NULL,
		reason       TEXT NOT NULL,
		occurred_at  {integer} NOT NULL,
		fate         TEXT NOT NULL,
		weight       {integer} NOT NULL, -- a heavier report replaces this one
		unmatched_at {integer} NOT NULL, -- set if no entry had the id when it came
		PRIMARY KEY (message_id, recipient_id)
	) {table_options}`,
	`CREATE INDEX bird_outbox_deliveries_unmatched ON {deliveries} (unmatched_at) WHERE unmatched_at > 0`,

	`ALTER TABLE {version} ADD workspace TEXT NOT NULL DEFAULT ''`,
	`ALTER TABLE {version} ADD river_version {integer} NOT NULL DEFAULT 0`,
}}

// readHeader returns the ledger's clock. It refuses an outbox that a later release
// has migrated, or that belongs to another workspace.
func (b *Box) readHeader(ctx context.Context, s session) (clock, error) {
	at, version, workspace := clock{asked: time.Now()}, 0, ""
	_, err := query(ctx, s, func(rows database.Rows) (struct{}, error) {
		return struct{}{}, rows.Scan(&version, &workspace, &at.now)
	}, `SELECT version, workspace, {now} FROM {version}`)
	at.told = time.Now()
	if err = cmp.Or(err, checkVersion(version)); err != nil {
		return at, err
	}
	return at, b.workspaces.check(workspace)
}

func checkVersion(version int) error {
	switch {
	case version < 1:
		return errors.New("the table bird_outbox_version is damaged")
	case version > len(migrations):
		return fmt.Errorf("%w: it is version %d, and this release knows up to %d", ErrSchemaTooNew, version, len(migrations))
	}
	return nil
}

func (b *Box) schemaVersion(ctx context.Context, s session) (int, error) {
	tables, err := query(ctx, s, scanOne[int], b.dialect.HasLedger)
	if err != nil || tables[0] == 0 {
		return 0, err
	}
	versions, err := query(ctx, s, scanOne[int], `SELECT version FROM {version}`)
	if err != nil || len(versions) != 1 {
		return 0, cmp.Or(err, checkVersion(0))
	}
	return versions[0], checkVersion(versions[0])
}

// checkSchema reports whether our tables and River's are up to date. It refuses a
// database that is not, if that is not ours to change.
func (b *Box) checkSchema(ctx context.Context) (current bool, err error) {
	switch version, err := b.schemaVersion(ctx, b.db); {
	case err != nil:
		return false, err
	case version == len(migrations) && b.config.mustExist:
		return true, nil
	case version == len(migrations):
		// River's own check would take SQLite's write lock.
		rivers, err := query(ctx, b.db, scanOne[int], `SELECT river_version FROM {version}`)
		return err == nil && rivers[0] >= b.jobs.version(), err
	case !b.config.mustExist:
		return false, nil
	case version == 0:
		return false, errors.New("it holds no outbox")
	default:
		return false, fmt.Errorf("the schema is version %d, and has to be migrated to %d; open it once without WithoutMigration", version, len(migrations))
	}
}

func (b *Box) migrate(ctx context.Context, tx session) error {
	version, err := b.schemaVersion(ctx, tx)
	if err != nil {
		return err
	}
	if lock := b.dialect.LockLedger; lock != "" && version > 0 && version < len(migrations) {
		if _, err := tx.exec(ctx, lock); err != nil {
			return err
		}
	}
	for _, migration := range migrations[version:] {
		for _, statement := range migration {
			if _, err := tx.exec(ctx, statement); err != nil {
				return err
			}
		}
	}
	_, err = tx.exec(ctx, `UPDATE {version} SET version = $1, river_version = $2`, len(migrations), b.jobs.version())
	return err
}
