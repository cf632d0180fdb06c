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

func (p pgxPool) begin(ctx context.Context, purpose database.Purpose, setup []database.Statement) (*database.Tx, error) {
	if purpose == database.Reading {
		// There is nothing to begin or end, as PostgreSQL makes a transaction of each round trip.
		return &database.Tx{Send: func(ctx context.Context, statements []database.Statement) error {
			return p.pool.SendBatch(ctx, batchOf(slices.Concat(setup, statements))).Close()
		}}, nil
	}
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &database.Tx{
		Send: func(ctx context.Context, statements []database.Statement) error {
			return conn.SendBatch(ctx, batchOf(statements)).Close()
		},
		Begin: append(database.Statements("BEGIN ISOLATION LEVEL READ COMMITTED"), setup...),
		End:   database.Statements("COMMIT"), Undo: database.Statements("ROLLBACK"),
		Release: conn.Release, // the pool drops one that is still in a transaction
	}, nil
}

func batchOf(statements []database.Statement) *pgx.Batch {
	batch := new(pgx.Batch)
	for _, s := range statements {
		queued := batch.Queue(s.SQL, s.Args...)
		switch {
		case s.Scan != nil:
			queued.Query(func(rows pgx.Rows) error { return s.ScanAll(rows) })
		case s.Changed != nil:
			queued.Exec(func(tag pgconn.CommandTag) error { return s.Changed(tag.RowsAffected()) })
		}
	}
	return batch
}
