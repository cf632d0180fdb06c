package sqlitedriver

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/oncebird/bird/outbox/internal/database"
)

// conn runs statements. In a transaction, the end of a context stops the next one and not
// the one that is running: SQLite answers an interrupted write by rolling back all of it.
type conn struct{ db database.SQL }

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
	return database.Exec(ctx, c.db, statement, listsAsJSON(args))
}

func (c conn) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	ctx, err := c.uninterrupted(ctx)
	if err != nil {
		return err
	}
	return database.Query(ctx, c.db, read, statement, listsAsJSON(args))
}

func (c conn) Repeat(ctx context.Context, statement string, rows [][]any) ([]int64, error) {
	ctx, err := c.uninterrupted(ctx)
	if err != nil {
		return nil, err
	}
	prepared, err := c.db.PrepareContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	changed := make([]int64, len(rows))
	for i, args := range rows {
		result, err := prepared.ExecContext(ctx, args...)
		if err == nil {
			changed[i], err = result.RowsAffected()
		}
		if err != nil {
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
