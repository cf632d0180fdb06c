// Package postgres keeps an outbox in PostgreSQL, for any number of workers on
// any number of machines.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
)

// DefaultSchema is where [Open] keeps the ledger and River's tables, apart from
// those of any River client of the application's own.
const DefaultSchema = "bird_outbox"

var schemaPattern = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

// Box is an outbox in PostgreSQL.
type Box = outbox.TxBox[pgx.Tx]

// Open opens the outbox in [DefaultSchema], and creates or migrates it as needed.
// The pool stays the caller's to close. The client can be nil for an outbox that
// only is inspected.
func Open(ctx context.Context, pool *pgxpool.Pool, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	return OpenSchema(ctx, pool, DefaultSchema, client, opts...)
}

// OpenSchema is [Open] in another schema. Each Bird workspace needs its own.
func OpenSchema(ctx context.Context, pool *pgxpool.Pool, schema string, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	switch {
	case pool == nil:
		return nil, errors.New("outbox: the pool is nil")
	case !schemaPattern.MatchString(schema):
		return nil, fmt.Errorf("outbox: schema %q is not up to 40 lower-case letters, digits and underscores", schema)
	}
	return outbox.Open(ctx, driver{pool, schema}, client, opts...)
}

type driver struct {
	pool   *pgxpool.Pool
	schema string
}

func (driver) Absent() bool               { return false }
func (d driver) Pool() database.Conn      { return conn{d.pool} }
func (driver) In(tx pgx.Tx) database.Conn { return conn{tx} }
func (driver) Close() error               { return nil }

func (d driver) Transact(ctx context.Context, do func(pgx.Tx) error) error {
	// The planner prefers to scan a few thousand rows, which is slower here. With
	// that ruled out, it would take a scan that it cannot avoid for worth compiling.
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
	return pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{BeginQuery: begin}, do)
}

func (d driver) NewRiver(config river.Config) (*river.Client[pgx.Tx], error) {
	config.Schema = d.schema
	return river.NewClient(riverpgxv5.New(d.pool), &config)
}

func (d driver) Migrate(ctx context.Context, ours func(pgx.Tx) error) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(d.pool), &rivermigrate.Config{Schema: d.schema})
	if err != nil {
		return err
	}
	pooled, err := d.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// Taken out of the pool, so that a pool of one has room for the migrator.
	// Closing it releases the lock.
	lock := pooled.Hijack()
	defer lock.Close(ctx)
	if _, err := lock.Exec(ctx, "SELECT pg_advisory_lock(hashtext($1))", "bird outbox "+d.schema); err != nil {
		return err
	}
	// IF NOT EXISTS would need the right to create schemas even where this one exists.
	var exists bool
	if err := lock.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", d.schema).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		if _, err := lock.Exec(ctx, `CREATE SCHEMA "`+d.schema+`"`); err != nil {
			return err
		}
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	return d.Transact(ctx, ours)
}

func (d driver) Dialect() database.Dialect {
	schema := `"` + d.schema + `".`
	return database.Dialect{
		Prefix: schema + "bird_outbox_", RiverPrefix: schema, Integer: "BIGINT", Blob: "BYTEA",
		Now: "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)",
		In:  "= ANY(", InEnd: ")", Elements: "jsonb_array_elements",
		HourAgo:    "now() - interval '1 hour'",
		SkipLocked: "FOR UPDATE SKIP LOCKED",
		HasLedger:  "SELECT count(*) FROM pg_tables WHERE schemaname = '" + d.schema + "' AND tablename = 'bird_outbox_version'",
	}
}

type conn struct {
	db interface {
		Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
}

func (c conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	tag, err := c.db.Exec(ctx, statement, withMode(statement, args)...)
	return tag.RowsAffected(), err
}

func (c conn) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	rows, err := c.db.Query(ctx, statement, withMode(statement, args)...)
	if err != nil {
		return err
	}
	err = read(rows)
	rows.Close()
	return cmp.Or(err, rows.Err())
}

// withMode has a statement that searches planned anew each time. An outbox goes
// from empty to large in seconds, and a plan kept from before would read it all
// for each key.
func withMode(statement string, args []any) []any {
	if !strings.Contains(statement, "WHERE") {
		return args
	}
	return append([]any{pgx.QueryExecModeCacheDescribe}, args...)
}
