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

// erasing has a connection overwrite what is deleted.
const erasing = `PRAGMA secure_delete = ON`

// Driver is a [database.Driver]. The handle stays its caller's to close.
type Driver struct {
	db     *sql.DB
	writes *writeLine
	kept   *statements
}

// New returns the driver of a handle.
func New(db *sql.DB) Driver {
	return Driver{db, newWriteLine(), &statements{db: db, prepared: map[string]*sql.Stmt{}}}
}

// Close closes the driver's statements.
func (d Driver) Close() error { return d.kept.close() }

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
	kept := d.kept
	if kept.prepareNoted(ctx); purpose == database.Reading {
		return do(conn{d.db, kept})
	} else if purpose == database.Migrating {
		kept = nil
	}
	return d.writing(ctx, func(c *sql.Conn) (err error) {
		ctx, committed := context.WithoutCancel(ctx), false
		tx, err := c.BeginTx(ctx, nil) // which takes the write lock, as the handle is checked for that
		if err != nil {
			return err
		}
		defer func() {
			if committed {
				return
			}
			_ = tx.Rollback()                                                                         // after a commit that failed, this does nothing
			if _, err := c.ExecContext(ctx, "ROLLBACK"); err != nil && !says(err, "no transaction") { // nobody may get it in an unknown state
				_ = c.Raw(func(any) error { return driver.ErrBadConn })
			}
		}()
		if err = do(conn{tx, kept}); err == nil {
			err = tx.Commit()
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
	if err := makeDurable(context.WithoutCancel(ctx), c); err != nil {
		return err
	}
	return do(c)
}

// makeDurable sets a connection up for a write, as a handle of the user's can open new ones.
// A doubt that a power cut erased would allow a second send. On macOS, a plain sync stops at
// the disk's cache.
func makeDurable(ctx context.Context, c *sql.Conn) error {
	settings, isSet := erasing+`; PRAGMA synchronous = FULL`, false
	if err := c.QueryRowContext(ctx, `PRAGMA fullfsync`).Scan(&isSet); err != nil {
		return err
	}
	if !isSet { // setting it has every statement of the connection prepared anew
		settings += `; PRAGMA fullfsync = ON`
	}
	_, err := c.ExecContext(ctx, settings)
	return err
}

// Inside is that of [database.Driver].
func (Driver) Inside(ctx context.Context, tx *sql.Tx, do func(database.Conn) error) error {
	if _, err := (conn{db: tx}).Exec(ctx, erasing); err != nil {
		return err
	}
	err, undoErr := database.Savepoint(ctx, conn{db: tx}, do)
	if undoErr != nil {
		// SQLite has ended the transaction, as it can on a full disk. Unless database/sql is
		// told, the caller's next write would commit by itself.
		_ = tx.Rollback()
	}
	return errors.Join(err, undoErr)
}
