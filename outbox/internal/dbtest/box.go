package dbtest

import (
	"context"
	"database/sql"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

// Box is an open outbox of either kind.
type Box struct {
	*outbox.Box
	SQLite *sqlite.Box // nil on PostgreSQL
	pgx    *postgres.Box
	pool   *pgxpool.Pool
	// These are set if pgx is not.
	sql *outbox.TxBox[*sql.Tx]
	db  *sql.DB
}

// Open is TryOpen that has to succeed.
func (d *DB) Open(client *bird.Client, opts ...outbox.Option) *Box {
	d.t.Helper()
	box, err := d.TryOpen(client, opts...)
	require.NoError(d.t, err)
	return box
}

// TryOpen opens an outbox that is closed when the test ends.
func (d *DB) TryOpen(client *bird.Client, opts ...outbox.Option) (*Box, error) {
	ctx, box, err := d.t.Context(), new(Box), error(nil)
	switch {
	case d.Schema == "" && d.isSettable:
		box.db = d.connect("sqlite", d.Location+"?_pragma=busy_timeout(10000)&_txlock=immediate")
		box.db.SetMaxOpenConns(1)
		box.sql, err = hidden.Of(outbox.TxBox[*sql.Tx]{}).Open(ctx, settable{sqlitedriver.New(box.db), box.db, d}, client, opts...)
	case d.Schema == "" && d.ViaDB:
		box.db = d.connect("sqlite", d.Location+"?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_txlock=immediate")
		box.SQLite, err = sqlite.OpenDB(ctx, box.db, client, opts...)
	case d.Schema == "":
		box.SQLite, err = sqlite.Open(ctx, d.Location, client, opts...)
	case d.ViaDB:
		box.db = d.connect("pgx", d.Location)
		box.sql, err = postgres.OpenDBSchema(ctx, box.db, d.Schema, client, opts...)
	default:
		box.pool, err = pgxpool.New(context.WithoutCancel(ctx), d.Location)
		require.NoError(d.t, err)
		d.t.Cleanup(box.pool.Close)
		box.pgx, err = postgres.OpenSchema(ctx, box.pool, d.Schema, client, opts...)
	}
	switch {
	case err != nil:
		return nil, err
	case box.SQLite != nil:
		box.Box, box.sql, box.db = box.SQLite.Box, box.SQLite.TxBox, box.SQLite.DB()
	case box.sql != nil:
		box.Box = box.sql.Box
	default:
		box.Box = box.pgx.Box
	}
	d.t.Cleanup(func() { require.NoError(d.t, box.Close()) })
	return box, nil
}

// Disconnect is Close that also closes the pool, for a test that opens many boxes.
func (b *Box) Disconnect() error {
	err := b.Close()
	if b.pool != nil {
		b.pool.Close()
	}
	return err
}

func (d *DB) connect(driver, source string) *sql.DB {
	db, err := sql.Open(driver, source)
	require.NoError(d.t, err)
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	d.t.Cleanup(func() { db.Close() })
	return db
}

// Tx is a transaction of the application's own, with the outbox's Tx methods bound to it.
type Tx struct {
	Exec             func(statement string) error
	Commit, Rollback func() error
	Enqueue          func(*bird.Operation) (*outbox.Entry, error)
	EnqueueEmail     func(string, bird.EmailSendParams) (*outbox.Entry, error)
	Add              func(...outbox.Message) ([]*outbox.Entry, error)
	AddWithin        func(context.Context, ...outbox.Message) ([]*outbox.Entry, error)
	Cancel           func(string) (*outbox.Entry, error)
	Replace          func(outbox.Message) (*outbox.Entry, error)
	EnqueueEmails    func([]outbox.Email) ([]*outbox.Entry, error)
}

// Begin starts a transaction.
func (b *Box) Begin(t *testing.T) Tx {
	ctx := t.Context()
	if b.sql != nil {
		tx, err := b.db.BeginTx(ctx, nil)
		require.NoError(t, err)
		return bind(t, b.sql, tx, Tx{Commit: tx.Commit, Rollback: tx.Rollback, Exec: func(statement string) error {
			_, err := tx.ExecContext(ctx, statement)
			return err
		}})
	}
	tx, err := b.pool.BeginTx(ctx, pgx.TxOptions{})
	require.NoError(t, err)
	ctx = context.WithoutCancel(ctx)
	return bind(t, b.pgx, tx, Tx{
		Commit: func() error { return tx.Commit(ctx) }, Rollback: func() error { return tx.Rollback(ctx) },
		Exec: func(statement string) error {
			_, err := tx.Exec(ctx, statement)
			return err
		},
	})
}

func bind[T any](t *testing.T, box *outbox.TxBox[T], native T, tx Tx) Tx {
	ctx := t.Context()
	t.Cleanup(func() { _ = tx.Rollback() })
	tx.Enqueue = func(op *bird.Operation) (*outbox.Entry, error) { return box.EnqueueTx(ctx, native, op) }
	tx.EnqueueEmail = func(key string, params bird.EmailSendParams) (*outbox.Entry, error) {
		return box.EnqueueEmailTx(ctx, native, key, params)
	}
	tx.EnqueueEmails = func(emails []outbox.Email) ([]*outbox.Entry, error) { return box.EnqueueEmailsTx(ctx, native, emails) }
	tx.Add = func(messages ...outbox.Message) ([]*outbox.Entry, error) { return box.AddTx(ctx, native, messages...) }
	tx.Cancel = func(key string) (*outbox.Entry, error) { return box.CancelTx(ctx, native, key) }
	tx.Replace = func(message outbox.Message) (*outbox.Entry, error) { return box.ReplaceTx(ctx, native, message) }
	tx.AddWithin = func(ctx context.Context, messages ...outbox.Message) ([]*outbox.Entry, error) {
		return box.AddTx(ctx, native, messages...)
	}
	return tx
}

// Start runs the outbox until stop is called, or the test ends.
func (b *Box) Start(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- b.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-result)
	})
	t.Cleanup(stop)
	return stop
}

// Settle runs the outbox until nothing is pending.
func (b *Box) Settle(t *testing.T) outbox.Counts {
	t.Helper()
	defer b.Start(t)()
	return b.Settled(t)
}

// Settled waits until nothing is pending.
func (b *Box) Settled(t *testing.T) outbox.Counts {
	t.Helper()
	Until(t, "nothing is pending", func() bool { return b.Count(t).Pending == 0 })
	return b.Count(t)
}

// Count is Counts that has to succeed.
func (b *Box) Count(t *testing.T) outbox.Counts {
	t.Helper()
	counts, err := b.Counts(t.Context())
	require.NoError(t, err)
	return counts
}

// Entry is Get that has to succeed.
func (b *Box) Entry(t *testing.T, key string) *outbox.Entry {
	t.Helper()
	entry, err := b.Get(t.Context(), key)
	require.NoError(t, err)
	return entry
}
