package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/database"
)

const (
	// minIdle is the least time that a transaction of ours may stand still.
	minIdle = 5 * time.Second
	// migrationPatience is how long a migration keeps trying for its locks.
	migrationPatience = 2 * time.Minute
)

// Open is for packages sqlite and postgres, and not for applications, which call
// the Open of one of those.
func Open[Tx any](ctx context.Context, driver database.Driver[Tx], client *bird.Client, opts ...Option) (*TxBox[Tx], error) {
	config, err := configure(opts)
	if err != nil {
		return nil, err
	}
	dialect := driver.Dialect()
	jobs, err := newRiverEngine(driver.River(), dialect.Schema)
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	names := dialect.Replacer(min(max(config.lease, minIdle), time.Hour))
	in := func(tx Tx) session {
		return session{conn: driver.In(tx), names: names, writeLock: dialect.WriteLock, offerTurn: func(ctx context.Context, lane string, t tier) error {
			return jobs.offerTurn(ctx, tx, lane, t)
		}}
	}
	setup := names.Replace(dialect.Setup + dialect.WriteLock)
	b := &Box{
		client: client, config: config, dialect: dialect, closeDB: driver.Close, jobs: jobs,
		db: session{conn: driver.Pool(), names: names}, enqueued: make(chan struct{}, 1),
		gaps: gaps{turn: make(chan struct{}, 1)},
		transact: func(ctx context.Context, do func(session) error) error {
			return driver.Transact(ctx, setup, func(tx Tx) error { return do(in(tx)) })
		},
	}

	// migrateOnce takes one step, and reports whether there are more.
	migrateOnce := func() (more bool, err error) {
		err = driver.Transact(ctx, dialect.Migrating, func(tx Tx) (err error) {
			if more, err = jobs.migrateOnce(ctx, tx); more || err != nil {
				return err
			}
			return b.migrate(ctx, in(tx))
		})
		return more, err
	}
	warning, err := driver.Prepare(ctx, config.mustExist)
	if warning != "" {
		config.logger.Warn("bird outbox: " + warning)
	}
	if err == nil {
		err = b.bringUpToDate(ctx, migrateOnce)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: opening the database: %w", err)
	}
	if client != nil {
		// So that enqueueing can refuse another workspace. Run asks again, and reports.
		_ = b.learnWorkspace(ctx)
	}
	b.life, b.end = context.WithCancel(context.Background())
	return &TxBox[Tx]{b, in}, nil
}

// bringUpToDate migrates if that is needed. A schema that is current takes no lock.
func (b *Box) bringUpToDate(ctx context.Context, migrateOnce func() (more bool, err error)) error {
	for start := time.Now(); ; {
		if current, err := b.checkSchema(ctx); current || err != nil {
			return err
		}
		more, err := migrateOnce()
		switch {
		case err != nil && b.dialect.Contended(err) && time.Since(start) < migrationPatience:
			sleep(ctx, 100*time.Millisecond)
		case err != nil || !more:
			return err
		}
	}
}
