package postgres

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"io"

	"github.com/oncebird/bird/outbox/internal/database"
)

// inTransactions is a connector to the user's handle that runs every statement in a
// transaction. It is for River on lib/pq, which prepares a statement and runs it in two round
// trips. Outside a transaction, a pooler can give the second to another server connection.
type inTransactions struct{ db *sql.DB }

func (c inTransactions) Driver() sqldriver.Driver { return c.db.Driver() }

func (c inTransactions) Connect(context.Context) (sqldriver.Conn, error) {
	return &borrower{db: c.db}, nil
}

// borrower holds one of the user's connections only during a transaction.
type borrower struct {
	db *sql.DB
	tx *sql.Tx
}

func (*borrower) Close() error                                { return nil }
func (*borrower) CheckNamedValue(*sqldriver.NamedValue) error { return nil }
func (*borrower) Prepare(string) (sqldriver.Stmt, error)      { return nil, errors.ErrUnsupported }
func (*borrower) Begin() (sqldriver.Tx, error)                { return nil, errors.ErrUnsupported }

func (b *borrower) BeginTx(ctx context.Context, _ sqldriver.TxOptions) (_ sqldriver.Tx, err error) {
	b.tx, err = b.db.BeginTx(ctx, nil)
	return b, err
}

func (b *borrower) Commit() error   { return b.end((*sql.Tx).Commit) }
func (b *borrower) Rollback() error { return b.end((*sql.Tx).Rollback) }

func (b *borrower) end(how func(*sql.Tx) error) error {
	defer func() { b.tx = nil }()
	return how(b.tx)
}

// run makes one statement, in a transaction of its own if there is no other.
func (b *borrower) run(ctx context.Context, named []sqldriver.NamedValue, do func(args []any) error) error {
	args := make([]any, len(named))
	for i, arg := range named {
		args[i] = arg.Value
	}
	if b.tx != nil {
		return do(args)
	}
	if _, err := b.BeginTx(ctx, sqldriver.TxOptions{}); err != nil {
		return err
	}
	if err := do(args); err != nil {
		_ = b.Rollback()
		return err
	}
	return b.Commit()
}

func (b *borrower) ExecContext(ctx context.Context, statement string, named []sqldriver.NamedValue) (sqldriver.Result, error) {
	var changed int64
	err := b.run(ctx, named, func(args []any) (err error) {
		changed, err = database.Changed(b.tx.ExecContext(ctx, statement, args...))
		return err
	})
	return sqldriver.RowsAffected(changed), err
}

func (b *borrower) QueryContext(ctx context.Context, statement string, named []sqldriver.NamedValue) (sqldriver.Rows, error) {
	all := new(copiedRows)
	return all, b.run(ctx, named, func(args []any) error {
		rows, err := b.tx.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for all.columns, err = rows.Columns(); err == nil && rows.Next(); {
			row, targets := make([]any, len(all.columns)), make([]any, len(all.columns))
			for i := range row {
				targets[i] = &row[i]
			}
			err, all.rows = rows.Scan(targets...), append(all.rows, row)
		}
		return errors.Join(err, rows.Err())
	})
}

// copiedRows outlive their transaction.
type copiedRows struct {
	columns []string
	rows    [][]any
}

func (c *copiedRows) Columns() []string { return c.columns }
func (c *copiedRows) Close() error      { return nil }

func (c *copiedRows) Next(row []sqldriver.Value) error {
	if len(c.rows) == 0 {
		return io.EOF
	}
	for i, value := range c.rows[0] {
		row[i] = value
	}
	c.rows = c.rows[1:]
	return nil
}
