package outbox

import (
	"context"
	"errors"
	"fmt"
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
}}

func (b *Box) schemaVersion(ctx context.Context, s session) (int, error) {
	tables, err := query(ctx, s, scanOne[int], b.dialect.HasLedger)
	if err != nil || tables[0] == 0 {
		return 0, err
	}
	versions, err := query(ctx, s, scanOne[int], `SELECT version FROM {version}`)
	switch {
	case err != nil:
		return 0, err
	case len(versions) != 1 || versions[0] < 1:
		return 0, errors.New("the table bird_outbox_version is damaged")
	case versions[0] > len(migrations):
		return 0, fmt.Errorf("%w: it is version %d, and this release knows up to %d", ErrSchemaTooNew, versions[0], len(migrations))
	}
	return versions[0], nil
}

// checkSchema refuses a database that is not ours to change. Otherwise it asks for
// a migration even at our latest version, since River has versions of its own.
func (b *Box) checkSchema(ctx context.Context) (migrate bool, err error) {
	switch version, err := b.schemaVersion(ctx, b.db); {
	case err != nil:
		return false, err
	case !b.config.mustExist:
		return true, nil
	case version == 0:
		return false, errors.New("it holds no outbox")
	case version < len(migrations):
		return false, fmt.Errorf("the schema is version %d, and has to be migrated to %d", version, len(migrations))
	}
	return false, nil
}

func (b *Box) migrate(ctx context.Context, tx session) error {
	version, err := b.schemaVersion(ctx, tx)
	if err != nil || version == len(migrations) {
		return err
	}
	for _, migration := range migrations[version:] {
		for _, statement := range migration {
			if _, err := tx.exec(ctx, statement); err != nil {
				return err
			}
		}
	}
	_, err = tx.exec(ctx, `UPDATE {version} SET version = $1`, len(migrations))
	return err
}
