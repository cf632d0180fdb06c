package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/oncebird/bird/outbox/internal/database"
)

type driver struct {
	database.SQL
	// opened is zero if the handle is the caller's.
	opened location
	// writer is held by each transaction of ours. Waiting for it is fair, and
	// SQLite's own wait for its lock is not.
	writer chan struct{}
}

func newDriver(db *sql.DB, opened location) driver {
	return driver{database.SQL{DB: db, Bind: listsAsJSON}, opened, make(chan struct{}, 1)}
}

func listsAsJSON(args []any) []any {
	for i, arg := range args {
		if list, ok := arg.([]string); ok {
			data, _ := json.Marshal(list) // strings cannot fail
			args[i] = string(data)
		}
	}
	return args
}

func (d driver) Prepare(ctx context.Context, mustExist bool) (warning string, err error) {
	if d.opened.path == "" {
		err = d.checkSettings(ctx)
	} else if _, absent := os.Stat(d.opened.path); mustExist && errors.Is(absent, fs.ErrNotExist) {
		err = fmt.Errorf("there is no outbox: %w", fs.ErrNotExist)
	}
	// The mode is kept in the file, and a tool that is given the wrong one has to leave it alone.
	if err == nil && !mustExist {
		err = d.useWAL(ctx)
	}
	return d.opened.warning, err
}

func (d driver) checkSettings(ctx context.Context) error {
	const full = 2
	var (
		timeout, synchronous int
		file                 string
	)
	err := d.DB.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&timeout)
	if err == nil && timeout > 0 {
		err = d.DB.QueryRowContext(ctx, "SELECT synchronous, file FROM pragma_synchronous, pragma_database_list WHERE name = 'main'").Scan(&synchronous, &file)
	}
	switch {
	case err != nil:
		return err
	case timeout == 0:
		return errors.New("it has no busy timeout, so writes would fail with SQLITE_BUSY; add ?_pragma=busy_timeout(10000)&_txlock=immediate to its name")
	case file == "":
		return errNeedsFile
	case synchronous < full:
		return errors.New("it does not sync fully, so a power cut could cause a second send; add _pragma=synchronous(FULL) to its name")
	}
	return nil
}

func (d driver) useWAL(ctx context.Context) error {
	// Of two processes that switch at once, one fails without the busy timeout.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if _, err := d.DB.ExecContext(ctx, "PRAGMA journal_mode = WAL"); !locked(err) || time.Since(start) > busyTimeout {
			return err
		}
	}
}

// locked goes by SQLite's own words, which every driver passes on.
func locked(err error) bool { return err != nil && strings.Contains(err.Error(), "database is locked") }

func (d driver) Transact(ctx context.Context, setup string, do func(*sql.Tx) error) error {
	select {
	case d.writer <- struct{}{}:
		defer func() { <-d.writer }()
		return d.SQL.Transact(ctx, setup, do)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d driver) Close() error {
	if d.opened.path == "" {
		return nil
	}
	return d.DB.Close()
}

func (d driver) River() riverdriver.Driver[*sql.Tx] {
	return withoutNotifications{riversqlite.New(d.DB)}
}

// withoutNotifications turns off what SQLite only imitates. River would poll a
// table for them 20 times a second, and without a leader would never empty it.
type withoutNotifications struct{ *riversqlite.Driver }

func (withoutNotifications) SupportsListener() bool     { return false }
func (withoutNotifications) SupportsListenNotify() bool { return false }

func (d driver) Dialect() database.Dialect {
	dialect := database.Dialect{
		Prefix: "bird_outbox_", Integer: "INTEGER", Blob: "BLOB", TableOptions: "STRICT",
		Now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		In:  "IN (SELECT value FROM json_each(", InEnd: "))", Elements: "json_each",
		HasLedger: "SELECT count(*) FROM sqlite_schema WHERE name = 'bird_outbox_version'",
		Contended: locked, Deadlocked: func(error) bool { return false },
	}
	if d.opened.path == "" { // its transactions may be deferred ones
		dialect.WriteLock = "UPDATE {version} SET version = version WHERE 0"
	}
	return dialect
}
