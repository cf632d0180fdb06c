package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river/riverdriver"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// handle is what differs between a pool of pgx and one of database/sql.
type handle[Tx any] interface {
	// transact runs the statements of setup and then do, at the level READ COMMITTED.
	transact(ctx context.Context, setup string, do func(Tx) error) error
	exec(ctx context.Context, tx Tx, statement string, args []any) (int64, error)
	query(ctx context.Context, tx Tx, read func(database.Rows) error, statement string, args []any) error
	// dropConnections closes those of the pool.
	dropConnections(ctx context.Context)
	river() riverdriver.Driver[Tx]
	// close closes what was opened beside the user's pool.
	close() error
}

// driver is a [database.Driver].
type driver[Tx any] struct {
	schema   schema
	handle   handle[Tx]
	settings database.Settings
	jobs     *jobs[Tx]
}

func open[Tx any](ctx context.Context, h handle[Tx], name string, client *bird.Client, opts []outbox.Option) (box *outbox.TxBox[Tx], err error) {
	d := &driver[Tx]{schema: schema(name), handle: h}
	if err = d.schema.check(); err == nil {
		box, err = outbox.Open(ctx, d, client, opts...)
	}
	if err != nil {
		return nil, errors.Join(err, h.close())
	}
	return box, nil
}

func (d *driver[Tx]) Dialect() database.Dialect { return d.schema.dialect() }
func (d *driver[Tx]) Close() error              { return d.handle.close() }

// Scrub does nothing: what the server's files keep is for its vacuum and its backups.
func (d *driver[Tx]) Scrub(context.Context) error { return nil }

func (d *driver[Tx]) Prepare(_ context.Context, settings database.Settings) (err error) {
	d.settings = settings
	d.jobs, err = newJobs(d.handle.river(), string(d.schema), settings.Logger)
	return err
}

func (d *driver[Tx]) Scheduler(ctx context.Context) (schedule.Scheduler, error) {
	if d.settings.MustExist {
		return d.jobs, nil
	}
	err := d.jobs.migrate(ctx, func(do func(Tx) error) error { return d.transact(ctx, database.Migrating, do) })
	if err != nil {
		return nil, fmt.Errorf("migrating River's tables: %w", err)
	}
	return d.jobs, nil
}

func (d *driver[Tx]) Transact(ctx context.Context, purpose database.Purpose, do func(database.Conn) error) error {
	return d.transact(ctx, purpose, func(tx Tx) error { return do(conn[Tx]{driver: d, tx: tx}) })
}

func (d *driver[Tx]) transact(ctx context.Context, purpose database.Purpose, do func(Tx) error) error {
	err := d.handle.transact(ctx, d.schema.setup(purpose, d.settings.Lease), do)
	if stateOf(err) == readOnly { // after a switchover, the pool's sessions stay on the old primary
		d.handle.dropConnections(ctx)
	}
	return err
}

// statementGrace is how long a statement in the user's transaction may run on after its context
// has ended. To stop one, the drivers give up the connection, and with it the transaction.
const statementGrace = time.Second

func (d *driver[Tx]) Inside(ctx context.Context, tx Tx, do func(database.Conn) error) error {
	return errors.Join(database.Savepoint(ctx, conn[Tx]{driver: d, tx: tx, grace: statementGrace}, do))
}

type conn[Tx any] struct {
	driver *driver[Tx]
	tx     Tx
	grace  time.Duration
}

func (c conn[Tx]) run(ctx context.Context, do func(context.Context) error) error {
	if c.grace == 0 {
		return do(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	longer, cancel := schedule.Lingering(ctx, c.grace)
	defer cancel()
	return do(longer)
}

func (c conn[Tx]) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = c.run(ctx, func(ctx context.Context) error {
		changed, err = c.driver.handle.exec(ctx, c.tx, statement, args)
		return err
	})
	return changed, err
}

func (c conn[Tx]) Query(ctx context.Context, read func(database.Rows) error, statement string, args ...any) error {
	return c.run(ctx, func(ctx context.Context) error { return c.driver.handle.query(ctx, c.tx, read, statement, args) })
}

func (c conn[Tx]) OfferTurn(ctx context.Context, lane string) error {
	return c.run(ctx, func(ctx context.Context) error { return c.driver.jobs.offerTurn(ctx, c.tx, lane) })
}
