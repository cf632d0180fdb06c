package sqlitedriver

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"

	"github.com/oncebird/bird/outbox/internal/database"
)

// handle is a *sql.DB or a *sql.Tx.
type handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// conn runs statements.
type conn struct {
	db handle
	// kept can be nil. Otherwise db is its handle, or a transaction of that.
	kept *statements
}

// send is not cut off in a transaction, as SQLite answers an interrupted write by rolling back all of it.
func (c conn) send(ctx context.Context, all []database.Statement) (err error) {
	tx, inTransaction := c.db.(*sql.Tx)
	if inTransaction {
		ctx = context.WithoutCancel(ctx)
	}
	var prepared *sql.Stmt
	for i, s := range all {
		if i == 0 || s.SQL != all[i-1].SQL {
			prepared = c.keptFor(ctx, s.SQL)
		}
		// Outside a transaction, closing it would wait for whoever has the connection by then.
		if inTransaction && prepared == nil {
			if prepared, err = tx.PrepareContext(ctx, s.SQL); err != nil {
				return err
			}
			defer prepared.Close()
		}
		args := listsAsJSON(s.Args)
		exec := func() (sql.Result, error) { return c.db.ExecContext(ctx, s.SQL, args...) }
		query := func() (*sql.Rows, error) { return c.db.QueryContext(ctx, s.SQL, args...) }
		if prepared != nil {
			exec = func() (sql.Result, error) { return prepared.ExecContext(ctx, args...) }
			query = func() (*sql.Rows, error) { return prepared.QueryContext(ctx, args...) }
		}
		if err := database.RunSQL(s, exec, query); err != nil {
			return err
		}
	}
	return nil
}

// keptFor returns nil for a statement that is not kept.
func (c conn) keptFor(ctx context.Context, statement string) *sql.Stmt {
	if c.kept == nil {
		return nil
	}
	prepared := c.kept.get(statement)
	if tx, ok := c.db.(*sql.Tx); ok && prepared != nil {
		return tx.StmtContext(ctx, prepared)
	}
	return prepared
}

func listsAsJSON(args []any) []any {
	for i, arg := range args {
		if list, ok := arg.([]string); ok {
			data, _ := json.Marshal(append([]string{}, list...)) // strings cannot fail
			args[i] = string(data)
		}
	}
	return args
}

// mostStatements are kept. An update has one for each set of columns that it can change.
const mostStatements = 200

// statements keeps those that have been used, since SQLite takes longer to prepare most of
// ours than to run them. Preparing needs a connection, and the only one can be in a transaction.
// So a statement is only noted at its first use.
type statements struct {
	db *sql.DB

	mu       sync.Mutex
	prepared map[string]*sql.Stmt // nil for one that is only noted
	noted    []string
}

// get returns nil for a statement that is not prepared yet.
func (s *statements) get(statement string) *sql.Stmt {
	s.mu.Lock()
	defer s.mu.Unlock()
	prepared, known := s.prepared[statement]
	if !known && s.prepared != nil && len(s.prepared) < mostStatements {
		s.prepared[statement], s.noted = nil, append(s.noted, statement)
	}
	return prepared
}

// prepareNoted must be called outside any transaction. What it cannot prepare is noted again at its next use.
func (s *statements) prepareNoted(ctx context.Context) {
	s.mu.Lock()
	noted := s.noted
	s.noted = nil
	s.mu.Unlock()
	for _, statement := range noted {
		prepared, err := s.db.PrepareContext(ctx, statement)
		s.mu.Lock()
		switch {
		case err != nil:
			delete(s.prepared, statement)
		case s.prepared == nil: // it was closed meanwhile
			_ = prepared.Close()
		default:
			s.prepared[statement] = prepared
		}
		s.mu.Unlock()
	}
}

func (s *statements) close() (err error) {
	s.mu.Lock()
	all := s.prepared
	s.prepared, s.noted = nil, nil
	s.mu.Unlock()
	for _, prepared := range all {
		if prepared != nil {
			err = errors.Join(err, prepared.Close())
		}
	}
	return err
}
