// Package database is what the outbox needs of SQLite and of PostgreSQL.
package database

import (
	"context"
	"strings"

	"github.com/riverqueue/river"
)

// Rows is the part of a result set that both drivers share.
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
	// Absent reports that there is no database, and that a statement would create one.
	Absent() bool
	Pool() Conn
	In(tx Tx) Conn
	// Transact commits if do returns nil, and otherwise rolls back.
	Transact(ctx context.Context, do func(Tx) error) error
	NewRiver(config river.Config) (*river.Client[Tx], error)
	// Migrate brings River's tables up to date and then runs ours, while no other
	// process does the same.
	Migrate(ctx context.Context, ours func(Tx) error) error
	Dialect() Dialect
	Close() error
}

// Dialect is where the SQL of the two differs.
type Dialect struct {
	// Prefix and RiverPrefix come before the names of our tables and of River's.
	Prefix, RiverPrefix string
	Integer, Blob       string
	TableOptions        string
	// Now is the database's clock, in Unix milliseconds.
	Now string
	// HourAgo compares with River's timestamps.
	HourAgo string
	// In and InEnd go around an argument that is a list, to test for membership.
	In, InEnd string
	// Elements is the function that has a row for each value of a JSON array.
	Elements string
	// SkipLocked ends a SELECT whose rows are about to be changed.
	SkipLocked string
	// HasLedger is a query that counts our version table.
	HasLedger string
	// Cleanup is a statement that River's leader would otherwise run, or empty.
	Cleanup string
}

// Replacer fills in the names in braces that the outbox's statements use.
func (d Dialect) Replacer() *strings.Replacer {
	return strings.NewReplacer(
		"{entries}", d.Prefix+"entries", "{requests}", d.Prefix+"requests", "{version}", d.Prefix+"version",
		"{jobs}", d.RiverPrefix+"river_job", "{integer}", d.Integer, "{blob}", d.Blob, "{table_options}", d.TableOptions,
		"{now}", d.Now, "{hour_ago}", d.HourAgo, "{skip_locked}", d.SkipLocked,
		"{in}", d.In, "{end}", d.InEnd, "{elements}", d.Elements,
	)
}
