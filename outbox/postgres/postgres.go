// Package postgres keeps an outbox in PostgreSQL, for any number of workers on
// any number of machines. They share the work through row locks, and have no leader.
//
// With a pool of pgx, a worker hears of another process's entries by LISTEN. That takes one
// connection beside the pool's, however many outboxes run on it. Behind a pooler and with
// database/sql, a worker looks for them every second.
package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/pgdriver"
)

// DefaultSchema is where [Open] keeps the outbox's tables.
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
	return open(ctx, pgdriver.OnPool(pool, name), client, opts)
}

// DBBox is an outbox in PostgreSQL whose Tx methods take a *sql.Tx.
type DBBox = outbox.TxBox[*sql.Tx]

// OpenDB is [Open] for a database/sql handle, such as that of GORM or sqlc, with
// the driver of pgx or of lib/pq. The handle stays the caller's to close.
func OpenDB(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	return OpenDBSchema(ctx, db, DefaultSchema, client, opts...)
}

// OpenDBSchema is [OpenDB] in another schema. Each Bird workspace needs its own.
func OpenDBSchema(ctx context.Context, db *sql.DB, name string, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	if db == nil {
		return nil, errors.New("outbox: the database is nil")
	}
	return open(ctx, pgdriver.OnDB(db, name), client, opts)
}

func open[Tx any](ctx context.Context, driver database.Driver[Tx], client *bird.Client, opts []outbox.Option) (*outbox.TxBox[Tx], error) {
	return hidden.Of(outbox.TxBox[Tx]{}).Open(ctx, driver, client, opts...)
}
