// Package sqlite keeps an outbox in a SQLite file, for one machine. It needs no
// cgo and no server. River calls its SQLite driver early-stage.
package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
)

// busyTimeout is how long a write waits for that of another process.
const busyTimeout = 10 * time.Second

// Box is an outbox in a SQLite file.
type Box struct {
	*outbox.TxBox[*sql.Tx]
	db *sql.DB
}

// DB returns the database, for tables of your own and for the transactions that
// the Tx methods take. It has one connection: while a transaction is open, every
// call outside it waits, those on the outbox too. Close closes it.
func (b *Box) DB() *sql.DB { return b.db }

// Open opens the outbox in the file at path, and creates or migrates it as
// needed. The client can be nil for an outbox that only is inspected.
func Open(ctx context.Context, path string, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("outbox: SQLite needs the path of a file")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: url.Values{
		// A deferred transaction that reads and then writes fails at once if
		// another process wrote in between, whatever the busy timeout.
		"_txlock": {"immediate"},
		// FULL, because a doubt that a power cut erased would allow a second send.
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(FULL)", "journal_size_limit(67108864)"},
	}.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	db.SetMaxOpenConns(1)
	box, err := outbox.Open(ctx, driver{db, absolute}, client, opts...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w (%s)", err, path), db.Close())
	}
	return &Box{box, db}, nil
}

type driver struct {
	*sql.DB
	path string
}

func (d driver) Absent() bool {
	_, err := os.Stat(d.path)
	return errors.Is(err, os.ErrNotExist)
}

func (d driver) Pool() database.Conn       { return conn{d.DB} }
func (driver) In(tx *sql.Tx) database.Conn { return conn{tx} }

func (d driver) Transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := d.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (d driver) NewRiver(config river.Config) (*river.Client[*sql.Tx], error) {
	return river.NewClient(riversqlite.New(d.DB), &config)
}

func (d driver) Migrate(ctx context.Context, ours func(*sql.Tx) error) error {
	migrator, err := rivermigrate.New(riversqlite.New(d.DB), nil)
	if err != nil {
		return err
	}
	if err := d.useWAL(ctx); err != nil {
		return err
	}
	return d.Transact(ctx, func(tx *sql.Tx) error {
		//nolint:staticcheck // Deprecated for PostgreSQL's sake. Here the transaction is the lock.
		if _, err := migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, nil); err != nil {
			return err
		}
		return ours(tx)
	})
}

// useWAL is part of migrating because the mode is kept in the file, and a tool
// that is given the wrong file has to leave it alone.
func (d driver) useWAL(ctx context.Context) error {
	// Of two processes that switch at once, one fails without the busy timeout.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		_, err := d.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if failed, ok := errors.AsType[*sqlite.Error](err); !ok || failed.Code() != sqlite3.SQLITE_BUSY || time.Since(start) > busyTimeout {
			return err
		}
	}
}

func (driver) Dialect() database.Dialect {
	return database.Dialect{
		Prefix: "bird_outbox_", Integer: "INTEGER", Blob: "BLOB", TableOptions: "STRICT",
		Now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		In:  "IN (SELECT value FROM json_each(", InEnd: "))", Elements: "json_each",
		HourAgo:   "datetime('now', '-1 hour')",
		HasLedger: "SELECT count(*) FROM sqlite_schema WHERE name = 'bird_outbox_version'",
		Cleanup:   "DELETE FROM river_notification WHERE created_at < {hour_ago}",
	}
}

type conn struct {
	db interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (c conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := c.db.ExecContext(ctx, statement, bind(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c conn) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	rows, err := c.db.QueryContext(ctx, statement, bind(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}

// bind gives lists as JSON.
func bind(args []any) []any {
	for i, arg := range args {
		if list, ok := arg.([]string); ok {
			data, _ := json.Marshal(list) // strings cannot fail
			args[i] = string(data)
		}
	}
	return args
}
