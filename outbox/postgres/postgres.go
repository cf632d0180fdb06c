// Package postgres keeps an outbox in PostgreSQL, for any number of workers on
// any number of machines.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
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
	return open(ctx, pgxHandle{pool, planAnew(pool.Config().ConnConfig)}, name, client, opts)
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

type pgxHandle struct {
	pool *pgxpool.Pool
	mode pgx.QueryExecMode
}

func (h pgxHandle) river() riverdriver.Driver[pgx.Tx] { return riverpgxv5.New(h.pool) }
func (h pgxHandle) dropConnections(context.Context)   { h.pool.Reset() }
func (h pgxHandle) close() error                      { return nil }

func (h pgxHandle) transact(ctx context.Context, setup string, do func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, h.pool, pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; " + setup}, do)
}

// withMode leaves to the pool's own mode the statements whose plans can be kept.
func (h pgxHandle) withMode(statement string, args []any) []any {
	if strings.HasPrefix(statement, database.AnyPlan) {
		return args
	}
	return append([]any{h.mode}, args...)
}

func (h pgxHandle) exec(ctx context.Context, tx pgx.Tx, statement string, args []any) (int64, error) {
	tag, err := tx.Exec(ctx, statement, h.withMode(statement, args)...)
	return tag.RowsAffected(), err
}

func (h pgxHandle) query(ctx context.Context, tx pgx.Tx, read func(database.Rows) error, statement string, args []any) error {
	rows, err := tx.Query(ctx, statement, h.withMode(statement, args)...)
	if err != nil {
		return err
	}
	err = read(rows)
	rows.Close()
	return cmp.Or(err, rows.Err())
}
