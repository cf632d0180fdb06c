// Package database is what the outbox needs of SQLite and of PostgreSQL.
package database

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river/riverdriver"
)

// Rows is the part of a result set that the drivers share.
type Rows interface {
	Next() bool
	Scan(dest ...any) error
}

// Conn runs statements, on a pool or in a transaction. Arguments are $1, $2 and
// so on. A []string goes with "{in}$1{end}".
type Conn interface {
	// Exec returns the number of rows changed.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// Query gives the rows to read, and closes them.
	Query(ctx context.Context, read func(Rows) error, statement string, args ...any) error
}

// Driver is one database, whose transactions are of type Tx.
type Driver[Tx any] interface {
	// Prepare checks the database's settings before its first use. It may change
	// them, and create the database, unless mustExist is set. A warning is logged.
	Prepare(ctx context.Context, mustExist bool) (warning string, err error)
	Pool() Conn
	In(tx Tx) Conn
	// Transact runs the statements of setup and then do. It commits if do returns
	// nil, and otherwise rolls back.
	Transact(ctx context.Context, setup string, do func(Tx) error) error
	River() riverdriver.Driver[Tx]
	Dialect() Dialect
	Close() error
}

// Dialect is where the two databases differ.
type Dialect struct {
	// Schema is set where the outbox has one to itself. River can then have a leader.
	Schema string
	// Prefix comes before the names of our tables.
	Prefix        string
	Integer, Blob string
	TableOptions  string
	// Now is the database's clock, in Unix milliseconds.
	Now string
	// In and InEnd go around an argument that is a list, to test for membership.
	In, InEnd string
	// Elements is the function that has a row for each value of a JSON array.
	Elements string
	// ForUpdate ends a SELECT whose rows are about to be changed. SkipLocked does too,
	// and passes over the rows that someone else is changing.
	ForUpdate, SkipLocked string
	// HasLedger is a query that counts our version table.
	HasLedger string

	// Setup starts each transaction of ours. If it is set, a read that has to keep
	// to its indexes gets a transaction too.
	Setup string
	// WriteLock is a first statement for a transaction that will write, or empty.
	WriteLock string
	// Migrating starts a transaction that migrates, and keeps others from doing so.
	Migrating string
	// LockLedger takes at once the locks that altering the tables needs, or is empty.
	// Taken one by one over a long migration, they can make a worker the loser of a deadlock.
	LockLedger string
	// Contended reports whether a migration lost a race for a lock, and can try again.
	Contended func(error) bool
	// Deadlocked reports whether a transaction was ended to let another through.
	Deadlocked func(error) bool
}

// Replacer fills in the names in braces that the outbox's statements use. idle is
// how long a transaction may stand still before the database ends it.
func (d Dialect) Replacer(idle time.Duration) *strings.Replacer {
	names := []string{
		"{integer}", d.Integer, "{blob}", d.Blob, "{table_options}", d.TableOptions, "{now}", d.Now,
		"{for_update}", d.ForUpdate, "{skip_locked}", d.SkipLocked, "{in}", d.In, "{end}", d.InEnd, "{elements}", d.Elements,
		"{idle}", strconv.FormatInt(idle.Milliseconds(), 10),
	}
	for _, table := range []string{"version", "entries", "requests", "lanes", "groups", "ids", "deliveries"} {
		names = append(names, "{"+table+"}", d.Prefix+table)
	}
	return strings.NewReplacer(names...)
}
