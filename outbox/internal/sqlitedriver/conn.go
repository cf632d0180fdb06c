package sqlitedriver

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/oncebird/bird/outbox/internal/database"
)

// handle is a *sql.DB, a *sql.Conn or a *sql.Tx.
type handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// conn runs statements. In a transaction, the end of a context stops the next one and not
// the one that is running: SQLite answers an interrupted write by rolling back all of it.
type conn struct {
	db handle
	// kept can be nil. Otherwise db is its handle, or a transaction of that.
	kept *statements
}

// prepared returns nil for a statement that is not kept.
func (c conn) prepared(ctx context.Context, statement string) *sql.Stmt {
	if c.kept == nil {
		return nil
	}
	prepared := c.kept.get(statement)
	if tx, ok := c.db.(*sql.Tx); ok && prepared != nil {
		return tx.StmtContext(ctx, prepared)
	}
	return prepared
}

func (c conn) uninterrupted(ctx context.Context) (context.Context, error) {
	if _, pooled := c.db.(*sql.DB); pooled {
		return ctx, nil
	}
	return context.WithoutCancel(ctx), ctx.Err()
}

func (c conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	ctx, err := c.uninterrupted(ctx)
	if err != nil {
		return 0, err
	}
	if prepared := c.prepared(ctx, statement); prepared != nil {
		return database.Changed(prepared.ExecContext(ctx, listsAsJSON(args)...))
	}
	return database.Changed(c.db.ExecContext(ctx, statement, listsAsJSON(args)...))
}

func (c conn) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	ctx, err := c.uninterrupted(ctx)
	if err != nil {
		return err
	}
	return database.ReadAll(func() (*sql.Rows, error) {
		if prepared := c.prepared(ctx, statement); prepared != nil {
			return prepared.QueryContext(ctx, listsAsJSON(args)...)
		}
		return c.db.QueryContext(ctx, statement, listsAsJSON(args)...)
	}, read)
}

func (c conn) Repeat(ctx context.Context, statement string, rows [][]any) ([]int64, error) {
	ctx, err := c.uninterrupted(ctx)
	if err != nil {
		return nil, err
	}
	prepared := c.prepared(ctx, statement)
	if prepared == nil {
		if prepared, err = c.db.PrepareContext(ctx, statement); err != nil {
			return nil, err
		}
		defer prepared.Close()
	}
	changed := make([]int64, len(rows))
	for i, args := range rows {
		if changed[i], err = database.Changed(prepared.ExecContext(ctx, args...)); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// OfferTurn does nothing, as each process sweeps for itself.
func (conn) OfferTurn(context.Context, string) error { return nil }

func listsAsJSON(args []any) []any {
	for i, arg := range args {
		if list, ok := arg.([]string); ok {
			data, _ := json.Marshal(append([]string{}, list...)) // strings cannot fail
			args[i] = string(data)
		}
	}
	return args
}
