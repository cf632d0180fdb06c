package database

import (
	"context"
	"database/sql"
)

// SQL is a *sql.DB, a *sql.Conn or a *sql.Tx.
type SQL interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Exec is that of [Conn] for database/sql.
func Exec(ctx context.Context, db SQL, statement string, args []any) (int64, error) {
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query is that of [Conn] for database/sql.
func Query(ctx context.Context, db SQL, read func(Rows) error, statement string, args []any) error {
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}
