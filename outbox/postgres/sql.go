package postgres

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/lib/pq"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
)

// DBBox is an outbox in PostgreSQL whose Tx methods take a *sql.Tx.
type DBBox = outbox.TxBox[*sql.Tx]

// OpenDB is [Open] for a database/sql handle, such as that of GORM or sqlc, with
// the driver of pgx or of lib/pq. The handle stays the caller's to close.
func OpenDB(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	return OpenDBSchema(ctx, db, DefaultSchema, client, opts...)
}

// OpenDBSchema is [OpenDB] in another schema. Each Bird workspace needs its own.
func OpenDBSchema(ctx context.Context, db *sql.DB, name string, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	if db == nil {
		return nil, errors.New("outbox: the database is nil")
	}
	h := sqlHandle{db: db, forRiver: db}
	if _, h.isPgx = db.Driver().(*stdlib.Driver); !h.isPgx {
		h.forRiver = sql.OpenDB(inTransactions{db})
	}
	return open(ctx, h, name, client, opts)
}

type sqlHandle struct {
	db, forRiver *sql.DB
	isPgx        bool
}

func (h sqlHandle) river() riverdriver.Driver[*sql.Tx] { return riverdatabasesql.New(h.forRiver) }

func (h sqlHandle) close() error {
	if h.forRiver == h.db {
		return nil
	}
	return h.forRiver.Close()
}

// dropConnections gets those that are idle. Each of the others fails once more.
func (h sqlHandle) dropConnections(ctx context.Context) {
	for range h.db.Stats().Idle {
		if c, err := h.db.Conn(ctx); err == nil {
			_ = c.Raw(func(any) error { return sqldriver.ErrBadConn })
		}
	}
}

func (h sqlHandle) transact(ctx context.Context, setup string, do func(*sql.Tx) error) error {
	tx, err := h.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, setup); err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (h sqlHandle) exec(ctx context.Context, tx *sql.Tx, statement string, args []any) (int64, error) {
	return database.Changed(tx.ExecContext(ctx, statement, h.bind(args)...))
}

func (h sqlHandle) query(ctx context.Context, tx *sql.Tx, read func(database.Rows) error, statement string, args []any) error {
	return database.ReadAll(func() (*sql.Rows, error) { return tx.QueryContext(ctx, statement, h.bind(args)...) }, read)
}

// bind returns the arguments as the handle's driver takes them.
func (h sqlHandle) bind(args []any) (bound []any) {
	if h.isPgx { // see planAnew
		bound = append(bound, pgx.QueryExecModeExec)
	}
	for _, arg := range args {
		switch arg.(type) {
		case []string, []int64, [][]byte:
			arg = pq.Array(arg)
		}
		bound = append(bound, arg)
	}
	return bound
}
