// Package postgres keeps an outbox in PostgreSQL, for any number of workers on
// any number of machines. They share the work through row locks, and have no leader.
//
// With a pool of pgx, a worker hears of another process's entries by LISTEN. That takes one
// connection beside the pool's, however many outboxes run on it. Behind a pooler and with
// database/sql, a worker looks for them every second.
package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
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
	return open(ctx, pgxPool{pool}, name, client, opts)
}
