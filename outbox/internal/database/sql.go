package database

import (
	"context"
	"database/sql"
)

// SQL is the part of a [Driver] that is the same for any *sql.DB.
type SQL struct {
	DB *sql.DB
	// Bind returns the arguments as the database's driver takes them.
	Bind    func(args []any) []any
	Options *sql.TxOptions
}

// Pool returns the database as a Conn.
func (s SQL) Pool() Conn { return sqlConn{s.DB, s.Bind} }

// In returns a transaction as a Conn.
func (s SQL) In(tx *sql.Tx) Conn { return sqlConn{tx, s.Bind} }

// Transact is that of [Driver].
func (s SQL) Transact(ctx context.Context, setup string, do func(*sql.Tx) error) error {
	tx, err := s.DB.BeginTx(ctx, s.Options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if setup != "" {
		if _, err := tx.ExecContext(ctx, setup); err != nil {
			return err
		}
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

type sqlConn struct {
	db interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	bind func([]any) []any
}

func (c sqlConn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := c.db.ExecContext(ctx, statement, c.bind(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c sqlConn) Query(ctx context.Context, read func(Rows) error, statement string, args ...any) error {
	rows, err := c.db.QueryContext(ctx, statement, c.bind(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}
