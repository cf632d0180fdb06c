// Package sqlitedriver keeps a ledger in SQLite, through any driver of database/sql. It
// imports none.
package sqlitedriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// BusyTimeout is how long a write should wait for that of another process.
const BusyTimeout = 10 * time.Second

// These are set on a connection for each write, as a handle of the user's can open new ones.
const (
	// erasing overwrites what is deleted.
	erasing = `PRAGMA secure_delete = ON`
	// durable matters since a doubt that a power cut erased would allow a second send. On
	// macOS, a plain sync stops at the disk's cache.
	durable = `PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON`
)

// Driver is a [database.Driver]. The handle stays its caller's to close.
type Driver struct {
	db     *sql.DB
	writes *writeLine
}

// New returns the driver of a handle.
func New(db *sql.DB) Driver { return Driver{db, newWriteLine()} }

// Close does nothing.
func (Driver) Close() error { return nil }

// Scheduler is a loop in the process.
func (Driver) Scheduler(context.Context) (schedule.Scheduler, error) { return schedule.Loop{}, nil }

// Dialect is SQLite's.
func (Driver) Dialect() database.Dialect {
	return database.Dialect{
		Prefix: "bird_outbox_",
		Words: database.Words{
			Text: "TEXT", Integer: "INTEGER", Blob: "BLOB", TableOptions: "STRICT",
			// To SQLite, $1 is a name, which some drivers bind by where it first appears.
			Parameter: "?", Now: "0", Boot: "''", In: "IN (SELECT value FROM json_each(", InEnd: "))",
		},
		HasLedger:      "SELECT count(*) FROM sqlite_master WHERE name = 'bird_outbox_version'",
		AfterMigration: overwriteFreePages,
		MayRepeat:      func(error) bool { return false }, Contended: isBusy,
	}
}

// says goes by SQLite's own words, which every driver passes on.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

func isBusy(err error) bool { return says(err, "database is locked") }

// Transact is that of [database.Database].
func (d Driver) Transact(ctx context.Context, purpose database.Purpose, do func(database.Conn) error) error {
	if purpose == database.Reading {
		return do(conn{d.db})
	}
	return d.writing(ctx, func(c *sql.Conn) (err error) {
		// A deferred transaction that reads and then writes fails at once if another
		// connection wrote in between, whatever the busy timeout.
		if _, err := (conn{c}).Exec(ctx, erasing+"; "+durable+"; BEGIN IMMEDIATE"); err != nil {
			return err
		}
		ctx, committed := context.WithoutCancel(ctx), false
		defer func() {
			if committed {
				return
			}
			if _, err := c.ExecContext(ctx, "ROLLBACK"); err != nil && !says(err, "no transaction") { // nobody may get it in an unknown state
				_ = c.Raw(func(any) error { return driver.ErrBadConn })
			}
		}()
		if err = do(conn{c}); err == nil {
			_, err = c.ExecContext(ctx, "COMMIT")
		}
		committed = err == nil
		return err
	})
}

// writing gives do a connection, in its turn among this process's writes.
func (d Driver) writing(ctx context.Context, do func(*sql.Conn) error) error {
	if err := d.writes.enter(ctx); err != nil {
		return err
	}
	defer d.writes.leave()
	c, err := d.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return do(c)
}

// Inside is that of [database.Driver].
func (Driver) Inside(ctx context.Context, tx *sql.Tx, do func(database.Conn) error) error {
	if _, err := (conn{tx}).Exec(ctx, erasing); err != nil {
		return err
	}
	err, undoErr := database.Savepoint(ctx, conn{tx}, do)
	if undoErr != nil {
		// SQLite has ended the transaction, as it can on a full disk. Unless database/sql is
		// told, the caller's next write would commit by itself.
		_ = tx.Rollback()
	}
	return errors.Join(err, undoErr)
}
