package pgdriver

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"

	"github.com/lib/pq"

	"github.com/oncebird/bird/outbox/internal/database"
)

// sqlPool takes a round trip for each statement, as database/sql has no pipelines. It has no notices either.
type sqlPool struct{ db *sql.DB }

func (sqlPool) listen(context.Context, schema, func(bool)) {}

// dropConnections gets those that are idle. Each of the others fails once more.
func (p sqlPool) dropConnections(ctx context.Context) {
	for range p.db.Stats().Idle {
		if c, err := p.db.Conn(ctx); err == nil {
			_ = c.Raw(func(any) error { return sqldriver.ErrBadConn })
		}
	}
}

func (p sqlPool) begin(ctx context.Context, _ database.Purpose, setup []database.Statement) (*database.Tx, error) {
	tx, err := p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	send := func(ctx context.Context, statements []database.Statement) error { return p.send(ctx, tx, statements) }
	return &database.Tx{Send: send, Begin: setup, Finish: tx.Commit, Release: func() { _ = tx.Rollback() }}, nil
}

func (sqlPool) send(ctx context.Context, tx *sql.Tx, statements []database.Statement) error {
	for _, s := range statements {
		args := listsAsArrays(s.Args)
		exec := func() (sql.Result, error) { return tx.ExecContext(ctx, s.SQL, args...) }
		query := func() (*sql.Rows, error) { return tx.QueryContext(ctx, s.SQL, args...) }
		if err := database.RunSQL(s, exec, query); err != nil {
			return err
		}
	}
	return nil
}

func listsAsArrays(args []any) []any {
	for i, arg := range args {
		switch arg.(type) {
		case []string, []int64, [][]byte:
			args[i] = pq.Array(arg)
		}
	}
	return args
}
