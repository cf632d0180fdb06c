// Package pgdriver keeps a ledger in a schema of PostgreSQL, through pgx or database/sql.
//
// Each transaction begins with the settings that the ledger's statements need. With pgx, the statements
// that come together go in one round trip, and workers hear of each other by LISTEN.
package pgdriver

import (
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// pool is what differs between that of pgx and that of database/sql. T is the type of its transactions.
type pool[T any] interface {
	// begin starts a transaction at the level READ COMMITTED, whose first statements are setup.
	begin(ctx context.Context, purpose database.Purpose, setup []database.Statement) (*database.Tx, error)
	// send runs statements in a transaction of the application's.
	send(ctx context.Context, tx T, statements []database.Statement) error
	// listen is [database.Database.Listen] for one schema.
	listen(ctx context.Context, s schema, heard func(bool))
	dropConnections(ctx context.Context)
}

// driver is a [database.Driver].
type driver[T any] struct {
	schema schema
	pool   pool[T]
	setups map[database.Purpose][]database.Statement
}

// OnPool returns the driver for a schema on a pool of pgx.
func OnPool(p *pgxpool.Pool, name string) database.Driver[pgx.Tx] {
	return &driver[pgx.Tx]{schema: schema(name), pool: pgxPool{p}}
}

// OnDB returns that for a schema on a handle of database/sql.
func OnDB(db *sql.DB, name string) database.Driver[*sql.Tx] {
	return &driver[*sql.Tx]{schema: schema(name), pool: sqlPool{db}}
}

func (d *driver[T]) Dialect() database.Dialect { return d.schema.dialect() }

// Close does nothing, as the pool is the application's.
func (d *driver[T]) Close() error { return nil }

// Scrub does nothing: what the server's files keep is for its vacuum and its backups.
func (d *driver[T]) Scrub(context.Context) (bool, error) { return true, nil }

func (d *driver[T]) Listen(ctx context.Context, heard func(bool)) {
	d.pool.listen(ctx, d.schema, heard)
}

func (d *driver[T]) Prepare(_ context.Context, settings database.Settings) error {
	d.setups = d.schema.setups(settings.Lease)
	return d.schema.check()
}

func (d *driver[T]) Begin(ctx context.Context, purpose database.Purpose) (*database.Tx, error) {
	return d.pool.begin(ctx, purpose, d.setups[purpose])
}

// Recover has a transaction repeated that lost a deadlock. It also notices a switchover, after which
// the pool's sessions stay on the old primary.
func (d *driver[T]) Recover(ctx context.Context, err error) bool {
	if stateOf(err) == readOnly {
		d.pool.dropConnections(ctx)
	}
	return stateOf(err) == readOnly || stateOf(err) == deadlock
}

// statementGrace is how long statements in the application's transaction may run on after their context
// has ended. To stop one, the drivers give up the connection, and with it the transaction.
const statementGrace = time.Second

func (d *driver[T]) Inside(tx T) *database.Tx {
	send := func(ctx context.Context, statements []database.Statement) error {
		ctx, cancel := wait.Lingering(ctx, statementGrace)
		defer cancel()
		return d.pool.send(ctx, tx, statements)
	}
	return database.Savepoint(send, enterTheirs, leaveTheirs)
}
