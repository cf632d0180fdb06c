package sqlitedriver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// Prepare refuses a handle that is unfit, and puts its file in WAL mode.
func (d Driver) Prepare(ctx context.Context, settings database.Settings) error {
	if err := d.checkConnections(ctx); err != nil {
		return err
	}
	return d.UseWAL(ctx, settings)
}

// UseWAL sets the mode, which is kept in the file. A tool that is given the wrong file leaves it alone.
func (d Driver) UseWAL(ctx context.Context, settings database.Settings) error {
	if settings.MustExist {
		return nil
	}
	// Of two processes that switch at once, one fails without the busy timeout.
	for start := time.Now(); ; wait.Sleep(ctx, 10*time.Millisecond) {
		if _, err := d.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); !isBusy(err) || time.Since(start) > BusyTimeout {
			return err
		}
	}
}

// checkConnections checks those that are idle and a new one, since a PRAGMA that the user
// has run holds for one connection only.
func (d Driver) checkConnections(ctx context.Context) error {
	stats := d.db.Stats()
	n := stats.Idle + 1
	if stats.MaxOpenConnections > 0 {
		n = max(min(n, stats.MaxOpenConnections-stats.InUse), 1)
	}
	for range n {
		c, err := d.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := d.check(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (d Driver) check(ctx context.Context, c *sql.Conn) error {
	const full = 2
	var (
		timeout, synchronous int
		file                 string
	)
	if err := c.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&timeout); err != nil {
		return err
	}
	if timeout == 0 {
		return d.advise("it has no busy timeout, so writes would fail with SQLITE_BUSY")
	}
	err := c.QueryRowContext(ctx, "SELECT synchronous, file FROM pragma_synchronous, pragma_database_list WHERE name = 'main'").Scan(&synchronous, &file)
	switch {
	case err != nil:
		return err
	case file == "":
		return ErrNeedsFile
	case synchronous < full:
		return d.advise("it does not sync fully, so a power cut could undo a commit")
	}
	immediate, err := beginsImmediately(ctx, c)
	if err == nil && !immediate {
		return d.advise("its transactions are deferred, so one that reads and then writes would fail whenever a worker has written in between")
	}
	return err
}

// ErrNeedsFile refuses a database in memory.
var ErrNeedsFile = errors.New("SQLite needs the path of a file, as what is in memory would be lost")

// beginsImmediately reports whether a transaction takes the write lock as it begins. No
// pragma tells, but a checkpoint is refused in one that has. It waits for no other writer.
func beginsImmediately(ctx context.Context, c *sql.Conn) (immediate bool, err error) {
	err = withoutWaiting(ctx, c, func(ctx context.Context) error {
		tx, err := c.BeginTx(ctx, nil)
		if isBusy(err) {
			immediate = true
			return nil
		} else if err != nil {
			return err
		}
		_, refusal := tx.ExecContext(ctx, "PRAGMA wal_checkpoint")
		immediate = refusal != nil && !isBusy(refusal)
		return tx.Rollback()
	})
	return immediate, err
}

// advise names the parameters in the spelling of the handle's driver.
func (d Driver) advise(fault string) error {
	parameters := "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)"
	if isMattns := strings.HasSuffix(fmt.Sprintf("%T", d.db.Driver()), "sqlite3.SQLiteDriver"); isMattns {
		parameters = "_txlock=immediate&_busy_timeout=10000&_sync=FULL"
	}
	return fmt.Errorf("%s; open it as file:NAME?%s", fault, parameters)
}
