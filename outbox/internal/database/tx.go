package database

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/slice"
)

// undoTimeout bounds a rollback, which the end of a context does not stop.
const undoTimeout = 30 * time.Second

// Rows is the part of a result that the drivers share.
type Rows interface {
	Next() bool
	Err() error
	Scan(dest ...any) error
}

// Statement is SQL with its arguments. An argument is a string, an integer, bytes, or a slice of one of those.
type Statement struct {
	SQL  string
	Args []any
	// Scan is given each row of the result, and is nil for a statement whose rows are not wanted.
	Scan func(Rows) error
	// Changed, if set, is given the number of rows that such a statement has changed.
	Changed func(int64) error
}

// Tx is a transaction. After an error it can only be closed. A driver sets Send, and whatever else it needs.
type Tx struct {
	Send func(context.Context, []Statement) error
	// Begin and End travel with the first and the last of its own statements, and so cost no round trip.
	Begin, End, Undo []Statement
	// Finish commits one that has no End.
	Finish func() error
	// Failed is called if it is closed without a commit. Its error is from Undo. Release is always called, and last.
	Failed  func(undoErr error)
	Release func()

	hasBegun, hasEnded bool
}

// Savepoint returns a transaction inside another. enter follows its start, and leave comes before its end.
func Savepoint(send func(context.Context, []Statement) error, enter, leave []Statement) *Tx {
	release := Statements(`RELEASE bird_outbox`)
	return &Tx{
		Send:  send,
		Begin: slices.Concat(Statements(`SAVEPOINT bird_outbox`), enter),
		End:   slices.Concat(leave, release),
		Undo:  slices.Concat(Statements(`ROLLBACK TO bird_outbox`), release),
	}
}

// Statements returns some that have no arguments.
func Statements(texts ...string) []Statement {
	return slice.Map(texts, func(text string) Statement { return Statement{SQL: text} })
}

// Run runs statements in order.
func (tx *Tx) Run(ctx context.Context, statements []Statement) error {
	if err := ctx.Err(); err != nil || len(statements) == 0 {
		return err
	}
	if !tx.hasBegun {
		tx.hasBegun = true
		statements = slices.Concat(tx.Begin, statements)
	}
	return tx.Send(ctx, statements)
}

// Commit runs the last statements, and commits. An error from their Scan or Changed can come
// too late to stop that.
func (tx *Tx) Commit(ctx context.Context, last []Statement) error {
	err := tx.Run(ctx, slices.Concat(last, tx.End))
	if err == nil && tx.Finish != nil {
		err = tx.Finish()
	}
	tx.hasEnded = err == nil
	return err
}

// Close rolls back what is not committed.
func (tx *Tx) Close() {
	if tx.Release != nil {
		defer tx.Release()
	}
	if tx.hasEnded {
		return
	}
	err := tx.undo()
	if tx.Failed != nil {
		tx.Failed(err)
	}
}

// undo sends its statements one by one, as PostgreSQL prepares nothing else until it has rolled back.
func (tx *Tx) undo() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), undoTimeout)
	defer cancel()
	for i := 0; tx.hasBegun && i < len(tx.Undo) && err == nil; i++ {
		err = tx.Send(ctx, tx.Undo[i:i+1])
	}
	return err
}

// RunSQL runs a statement through one of two functions of database/sql, whichever it needs.
func RunSQL(s Statement, exec func() (sql.Result, error), query func() (*sql.Rows, error)) error {
	if s.Scan != nil {
		rows, err := query() //nolint:rowserrcheck // ScanAll checks it.
		if err != nil {
			return err
		}
		defer rows.Close()
		return s.ScanAll(rows)
	}
	result, err := exec()
	if err != nil || s.Changed == nil {
		return err
	}
	n, err := result.RowsAffected()
	if err != nil {
		return err
	}
	return s.Changed(n)
}

// ScanAll gives each row of a result to Scan.
func (s Statement) ScanAll(rows Rows) error {
	for rows.Next() {
		if err := s.Scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
