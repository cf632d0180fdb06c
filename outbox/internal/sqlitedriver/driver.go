// Package sqlitedriver keeps a ledger in SQLite, through any driver of database/sql. It
// imports none.
//
// A process's writes wait in one line, and each takes SQLite's write lock as it begins. So no
// statement needs a row lock. Prepared statements are kept, as they take long to prepare.
package sqlitedriver

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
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

// Listen returns at once, as SQLite has no notices.
func (Driver) Listen(context.Context, func(bool)) {}

// Recover is false, as no transaction loses a race where one writes at a time.
func (Driver) Recover(context.Context, error) bool { return false }

// Dialect is SQLite's.
func (Driver) Dialect() database.Dialect {
	return database.Dialect{
		Words: strings.NewReplacer(
			"@", "bird_outbox_", "$", "?", // to SQLite, $1 is a name, which some drivers bind by where it first appears
			"{text}", "TEXT", "{integer}", "INTEGER", "{blob}", "BLOB", "{table_options}", "STRICT", "{narrow}", ", WITHOUT ROWID",
			"{in}", "IN (SELECT value FROM json_each(", "{end}", "))", "{among}", "IN (", "{end_among}", ")",
			"{now}", "0", "{boot}", "''", "{rowid}", "rowid", "{for_update}", "", "{skip_locked}", "",
		),
		Clock:          time.Now,
		HasLedger:      "SELECT count(*) FROM sqlite_master WHERE name = 'bird_outbox_version'",
		Location:       `SELECT file FROM pragma_database_list WHERE name = 'main'`,
		AfterMigration: overwriteFreePages,
		IsDuplicate:    func(error) bool { return false }, // a transaction that has looked for a key has the write lock
		Contended:      isBusy,
	}
}

// overwriteFreePages is for a file that earlier releases wrote without secure_delete.
var overwriteFreePages = []string{
	`CREATE TABLE @filler AS
		WITH RECURSIVE pages (n) AS (SELECT freelist_count FROM pragma_freelist_count UNION ALL SELECT n - 1 FROM pages WHERE n > 1)
		SELECT zeroblob(page_size) FROM pages, pragma_page_size`,
	`DROP TABLE @filler`,
}

// says goes by SQLite's own words, which every driver passes on.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

func isBusy(err error) bool { return says(err, "database is locked") }

// Begin is that of [database.Database].
func (d Driver) Begin(ctx context.Context, purpose database.Purpose) (*database.Tx, error) {
	d.kept.prepareNoted(ctx)
	switch purpose {
	case database.Reading:
		return &database.Tx{Send: conn{d.db, d.kept}.send}, nil
	case database.Migrating: // its statements are run once
		return d.beginWrite(ctx, nil)
	default:
		return d.beginWrite(ctx, d.kept)
	}
}

// Inside is that of [database.Driver].
func (Driver) Inside(tx *sql.Tx) *database.Tx {
	inner := database.Savepoint(conn{db: tx}.send, database.Statements(erasing), nil)
	inner.Failed = func(undoErr error) {
		// SQLite has ended the transaction, as it can on a full disk. Unless database/sql is
		// told, the caller's next write would commit by itself.
		if undoErr != nil {
			_ = tx.Rollback()
		}
	}
	return inner
}

// Scrub empties the log, which has the earlier versions of each page that secure_delete has
// overwritten. It does not wait for readers, since it would hold the write lock meanwhile.
func (d Driver) Scrub(ctx context.Context) (emptied bool, err error) {
	c, release, err := d.connectInTurn(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	err = withoutWaiting(ctx, c, func(ctx context.Context) error {
		var busy, pages, copied int
		err := c.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &copied)
		emptied = busy == 0
		return err
	})
	return emptied, err
}
