// Package database is what the ledger needs of SQLite and of PostgreSQL.
//
// A transaction is given several statements at a time, so that a driver that can pipeline them
// makes one round trip of them. The drivers are in packages sqlitedriver and pgdriver.
package database

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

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
}

// Database holds one ledger.
type Database interface {
	Dialect() Dialect
	Begin(ctx context.Context, purpose Purpose) (*Tx, error)
	// Recover is told of a transaction that has failed, and reports whether the next try need not.
	Recover(ctx context.Context, err error) bool
	// Listen reports the notices of [Dialect.Notify] until ctx ends, or returns at once if none can
	// come. It also calls heard when they start or stop coming, and says whether they do.
	Listen(ctx context.Context, heard func(noticesCome bool))
	// Scrub clears the database's log of what was deleted, unless a reader still needs it. It waits for none.
	Scrub(ctx context.Context) (isClear bool, err error)
}

// Driver is one way to reach a database. The application's transactions on it are of type T.
type Driver[T any] interface {
	Database
	// Prepare checks the database before its first use.
	Prepare(ctx context.Context, settings Settings) error
	// Inside returns a transaction that is part of one of the application's.
	Inside(tx T) *Tx
	Close() error
}

// Dialect is where the two databases differ. A statement is empty where a database does not need it.
type Dialect struct {
	// Words spells a statement of the ledger's, in which these stand for what differs:
	//
	//   - @ before the name of one of our tables, and $ before the number of an argument.
	//   - {text}, {integer} and {blob} are the types of columns.
	//   - {table_options} ends a table. {narrow} follows it, if the rows are little more than their keys.
	//   - {now} is the database's clock in Unix milliseconds, or 0 where it has none.
	//   - {boot} is text that changes when the server is restarted or replaced.
	//   - {rowid} is the hidden column that locates a row.
	//   - {in} and {end} go around an argument that is a list, to test for membership. {among} and
	//     {end_among} do so around a subquery, which is run first.
	//   - {for_update} ends a SELECT whose rows are about to be changed. {skip_locked} does too, and
	//     passes over the rows that someone else is changing.
	Words *strings.Replacer
	// Clock is the ledger's, where {now} is 0.
	Clock func() time.Time
	// HasRowLocks is false where one transaction writes at a time.
	HasRowLocks bool
	// TakesArrays is set if one statement for many rows is quicker than one for each.
	TakesArrays bool

	// HasLedger is a query that counts our version table.
	HasLedger string
	// Location is a query for the name of our file, or of our database and schema.
	Location string
	// LockLedger takes at once the locks that a migration needs. Taken one by one, they can
	// make a worker the loser of a deadlock.
	LockLedger string
	// AfterMigration follows the migration of a ledger that existed.
	AfterMigration []string
	// KeepOutErasures and KeepOutReports each wait for the other's transactions.
	KeepOutErasures, KeepOutReports string
	// Notify wakes the workers of other processes, at the commit.
	Notify string

	// IsDuplicate reports whether an insert failed on a key that is taken.
	IsDuplicate func(error) bool
	// Contended reports whether a migration lost a race for a lock.
	Contended func(error) bool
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
