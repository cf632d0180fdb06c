package sqlitedriver

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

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
