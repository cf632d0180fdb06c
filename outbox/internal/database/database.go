// Package database is what the ledger needs of SQLite and of PostgreSQL.
package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/oncebird/bird/outbox/internal/schedule"
)

// Rows is the part of a result set that the drivers share.
type Rows interface {
	Next() bool
	Scan(dest ...any) error
}

// AnyPlan begins a statement whose plan is right for tables of any size, and so can be kept.
const AnyPlan = "/* any plan */ "

// Conn runs statements in a transaction. An argument is a string, an integer, bytes, or a
// slice of one of those.
type Conn interface {
	// Exec returns the number of rows changed.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// Query gives the rows to read, and closes them.
	Query(ctx context.Context, read func(Rows) error, statement string, args ...any) error
	// OfferTurn tells the workers of other processes, at the commit, that a lane has work.
	OfferTurn(ctx context.Context, lane string) error
}

// Repeater is a [Conn] on which many small statements are quicker than one large one.
type Repeater interface {
	// Repeat runs a statement once for each row of arguments, and returns how many rows each changed.
	Repeat(ctx context.Context, statement string, rows [][]any) ([]int64, error)
}

// Purpose is what a transaction is for.
type Purpose int

// The purposes.
const (
	// Reading takes no lock. Each statement can see newer commits than the last.
	Reading Purpose = iota
	// Writing is durable once it has committed.
	Writing
	// Migrating is writing that keeps others from migrating.
	Migrating
)

// Settings are those of an outbox that concern its database.
type Settings struct {
	// MustExist forbids creating or changing anything.
	MustExist bool
	Lease     time.Duration
	Logger    *slog.Logger
}

// Database holds one ledger.
type Database interface {
	Dialect() Dialect
	// Transact commits if do returns nil, and otherwise rolls back.
	Transact(ctx context.Context, purpose Purpose, do func(Conn) error) error
	// Scrub clears the database's files of what was deleted, as far as it can.
	Scrub(ctx context.Context) error
}

// Driver is one way to reach a database, whose transactions are of type Tx.
type Driver[Tx any] interface {
	Database
	// Prepare checks the database before its first use.
	Prepare(ctx context.Context, settings Settings) error
	// Scheduler readies the scheduler. It is called once the ledger is up to date.
	Scheduler(ctx context.Context) (schedule.Scheduler, error)
	// Inside runs do, whole or not at all, in a transaction of the caller's.
	Inside(ctx context.Context, tx Tx, do func(Conn) error) error
	Close() error
}

// Dialect is where the two databases differ.
type Dialect struct {
	// Prefix comes before the names of our tables.
	Prefix string
	// Words has the SQL for each word in braces that the ledger's statements use.
	Words Words
	// HasLedger is a query that counts our version table.
	HasLedger string
	// LockLedger takes at once the locks that a migration needs. Taken one by one, they can
	// make a worker the loser of a deadlock. AfterMigration follows the migration of a ledger
	// that existed. KeepOutErasures and KeepOutReports each wait for the other's transactions.
	// Any of these can be empty.
	LockLedger, AfterMigration, KeepOutErasures, KeepOutReports string
	// ReadWholeTables, which can be empty too, comes before a statement that has to read all of one.
	ReadWholeTables string
	// MayRepeat reports whether a transaction failed in a way that the next try need not.
	MayRepeat func(error) bool
	// Contended reports whether a migration lost a race for a lock.
	Contended func(error) bool
}

// Words are those that the databases spell differently.
type Words struct {
	Text, Integer, Blob, TableOptions string
	// Parameter comes before the number of an argument.
	Parameter string
	// Now is the database's clock in Unix milliseconds, or 0 where that is Go's.
	Now string
	// Boot is text that changes when the server is restarted or replaced.
	Boot string
	// In and InEnd go around an argument that is a list, to test for membership.
	In, InEnd string
	// ForUpdate ends a SELECT whose rows are about to be changed. SkipLocked does too, and
	// passes over the rows that someone else is changing.
	ForUpdate, SkipLocked string
}

// WithContextError makes a failure match the error of a context that has ended. Drivers have their
// own words for a statement that was cut off, and callers must tell a stop from a database in trouble.
func WithContextError(ctx context.Context, err error) error {
	ended := ctx.Err()
	if err == nil || ended == nil || errors.Is(err, ended) {
		return err
	}
	return fmt.Errorf("%w: %w", ended, err)
}

// Savepoint runs do in a transaction, and undoes it if it fails. The end of ctx does not
// keep it from that.
func Savepoint(ctx context.Context, conn Conn, do func(Conn) error) (err, undoErr error) {
	if _, err := conn.Exec(ctx, `SAVEPOINT bird_outbox`); err != nil {
		return err, nil
	}
	ctx = context.WithoutCancel(ctx)
	if err = do(conn); err != nil {
		if _, undoErr := conn.Exec(ctx, `ROLLBACK TO bird_outbox`); undoErr != nil {
			return err, undoErr
		}
	}
	_, undoErr = conn.Exec(ctx, `RELEASE bird_outbox`)
	return err, undoErr
}
