package pgdriver

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird/outbox/internal/database"
)

// pgxPool sends the statements that it is given together in one round trip.
type pgxPool struct{ pool *pgxpool.Pool }

var (
	begin    = database.Statements("BEGIN ISOLATION LEVEL READ COMMITTED")
	commit   = database.Statements("COMMIT")
	rollback = database.Statements("ROLLBACK")
)

func (p pgxPool) dropConnections(context.Context) { p.pool.Reset() }

// send has the first statement run before any is prepared. That one sets the savepoint, without which a
// statement that cannot be prepared would spoil the application's transaction.
func (p pgxPool) send(ctx context.Context, tx pgx.Tx, statements []database.Statement) (err error) {
	const name = "github.com/oncebird/bird/outbox: prepared"
	data := tx.Conn().PgConn().CustomData()
	prepared, isKept := data[name].(map[string]bool)
	if !isKept {
		prepared = map[string]bool{}
		data[name] = prepared
	}
	defer func() {
		if err != nil { // pgx forgets them too
			clear(prepared)
		}
	}()
	if len(statements) > 1 && slices.ContainsFunc(statements, func(s database.Statement) bool { return !prepared[s.SQL] }) {
		if err := tx.SendBatch(ctx, batchOf(statements[:1])).Close(); err != nil {
			return err
		}
		prepared[statements[0].SQL] = true
		statements = statements[1:]
	}
	for _, s := range statements {
		prepared[s.SQL] = true
	}
	return tx.SendBatch(ctx, batchOf(statements)).Close()
}

func (p pgxPool) begin(ctx context.Context, purpose database.Purpose, setup []database.Statement) (database.Tx, error) {
	if purpose == database.Reading {
		return pgxRead{p.pool, setup}, nil
	}
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &database.Bracket{
		Send: func(ctx context.Context, statements []database.Statement) error {
			return conn.SendBatch(ctx, batchOf(statements)).Close()
		},
		Begin: slices.Concat(begin, setup), End: commit, Undo: rollback,
		Closed: func(error) { conn.Release() }, // the pool drops one that is still in a transaction
	}, nil
}

// pgxRead has no transaction to begin or end. PostgreSQL makes one of each round trip.
type pgxRead struct {
	pool  *pgxpool.Pool
	setup []database.Statement
}

func (r pgxRead) Run(ctx context.Context, statements []database.Statement) error {
	if len(statements) == 0 {
		return nil
	}
	return r.pool.SendBatch(ctx, batchOf(slices.Concat(r.setup, statements))).Close()
}

func (r pgxRead) Commit(ctx context.Context, last []database.Statement) error {
	return r.Run(ctx, last)
}
func (r pgxRead) Close() {}

func batchOf(statements []database.Statement) *pgx.Batch {
	batch := new(pgx.Batch)
	for _, s := range statements {
		queued := batch.Queue(s.SQL, s.Args...)
		switch {
		case s.Scan != nil:
			queued.Query(func(rows pgx.Rows) error {
				for rows.Next() {
					if err := s.Scan(rows); err != nil {
						return err
					}
				}
				return rows.Err()
			})
		case s.Changed != nil:
			queued.Exec(func(tag pgconn.CommandTag) error { return s.Changed(tag.RowsAffected()) })
		}
	}
	return batch
}
