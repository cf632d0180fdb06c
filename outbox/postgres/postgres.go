// Package postgres keeps an outbox in PostgreSQL, for any number of workers on
// any number of machines.
package postgres

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
)

// DefaultSchema is where [Open] keeps the ledger and River's tables, apart from
// those of any River client of the application's own.
const DefaultSchema = "bird_outbox"

// Box is an outbox in PostgreSQL.
type Box = outbox.TxBox[pgx.Tx]

// Open opens the outbox in [DefaultSchema], and creates or migrates it as needed.
// The pool stays the caller's to close. The client can be nil for an outbox that
// only is inspected.
func Open(ctx context.Context, pool *pgxpool.Pool, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	return OpenSchema(ctx, pool, DefaultSchema, client, opts...)
}

// OpenSchema is [Open] in another schema. Each Bird workspace needs its own.
func OpenSchema(ctx context.Context, pool *pgxpool.Pool, name string, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	if pool == nil {
		return nil, errors.New("outbox: the pool is nil")
	}
	if err := schema(name).check(); err != nil {
		return nil, err
	}
	return outbox.Open(ctx, driver{schema(name), pool, planAnew(pool.Config().ConnConfig)}, client, opts...)
}

// planAnew returns a mode that the pool allows, and that keeps no plans. A plan
// that was made for an empty outbox would read all of a large one for each key.
func planAnew(config *pgx.ConnConfig) pgx.QueryExecMode {
	switch {
	case config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement:
		return config.DefaultQueryExecMode
	case config.DescriptionCacheCapacity > 0:
		return pgx.QueryExecModeCacheDescribe
	}
	return pgx.QueryExecModeExec
}

type driver struct {
	schema
	pool *pgxpool.Pool
	mode pgx.QueryExecMode
}

func (d driver) Pool() database.Conn               { return conn{d.pool, d.mode} }
func (d driver) In(tx pgx.Tx) database.Conn        { return conn{tx, d.mode} }
func (d driver) River() riverdriver.Driver[pgx.Tx] { return riverpgxv5.New(d.pool) }

func (d driver) Transact(ctx context.Context, setup string, do func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; " + setup}, do)
}

type conn struct {
	db interface {
		Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
	mode pgx.QueryExecMode
}

func (c conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	tag, err := c.db.Exec(ctx, statement, append([]any{c.mode}, args...)...)
	return tag.RowsAffected(), err
}

func (c conn) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	rows, err := c.db.Query(ctx, statement, append([]any{c.mode}, args...)...)
	if err != nil {
		return err
	}
	err = read(rows)
	rows.Close()
	return cmp.Or(err, rows.Err())
}
