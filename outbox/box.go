// Package outbox sends through Bird durably. Commit a send, with your own data if
// you like, and a worker sees it through crashes, outages and rate limits.
//
//	box, err := sqlite.Open(ctx, "outbox.db", client) // or postgres.Open
//	defer box.Close()
//	entry, err := box.EnqueueEmail(ctx, "receipt/ord_1", params)
//	err = box.Run(ctx) // works until ctx ends
//
// An entry is sent under one idempotency key for as long as Bird remembers it,
// and never after that. If it is still in doubt then, and Bird's lists give no
// proof, it waits for a person as [StateUnresolved]. The client's limit holds here
// too: on the weaker reading of Bird's guarantee, a request that took effect but
// is not listed yet can run again.
//
// River schedules the work. The outbox's own tables, the ledger, are the truth
// about each key.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/database"
)

var errNoClient = errors.New("outbox: it was opened without a client")

// Box is an outbox for one Bird workspace. It is safe for concurrent use.
type Box struct {
	client  *bird.Client
	config  config
	dialect database.Dialect

	db       session
	transact func(context.Context, func(session) error) error
	newRiver func(river.Config) (scheduler, error)
	closeDB  func() error

	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // read-locked by each Run
}

// scheduler is a River client of either database.
type scheduler interface {
	Start(context.Context) error
	Stopped() <-chan struct{}
}

// TxBox is a [Box] that can also enqueue inside the caller's own transaction, on
// the same database. A rollback sends nothing. After an error from a Tx method
// the transaction is as it was before, unless ctx ended or the database gave up on it.
type TxBox[Tx any] struct {
	*Box
	in func(Tx) session
}

// Open is for packages sqlite and postgres, and not for applications, which call
// the Open of one of those.
func Open[Tx any](ctx context.Context, driver database.Driver[Tx], client *bird.Client, opts ...Option) (*TxBox[Tx], error) {
	config, err := configure(opts)
	if err != nil {
		return nil, err
	}
	if config.mustExist && driver.Absent() {
		return nil, fmt.Errorf("outbox: there is no outbox: %w", fs.ErrNotExist)
	}
	inserter, err := driver.NewRiver(river.Config{Logger: slog.New(slog.DiscardHandler), FetchCooldown: fetchCooldown})
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	names := driver.Dialect().Replacer()
	in := func(tx Tx) session {
		return session{driver.In(tx), names, func(ctx context.Context, jobs []river.InsertManyParams) ([]*rivertype.JobInsertResult, error) {
			return inserter.InsertManyTx(ctx, tx, jobs)
		}}
	}
	b := &Box{
		client: client, config: config, dialect: driver.Dialect(), closeDB: driver.Close,
		db:       session{conn: driver.Pool(), names: names},
		newRiver: func(config river.Config) (scheduler, error) { return driver.NewRiver(config) },
		transact: func(ctx context.Context, do func(session) error) error {
			return driver.Transact(ctx, func(tx Tx) error { return do(in(tx)) })
		},
	}
	migrate, err := b.checkSchema(ctx)
	if migrate {
		err = driver.Migrate(ctx, func(tx Tx) error { return b.migrate(ctx, in(tx)) })
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: opening the database: %w", err)
	}
	b.life, b.end = context.WithCancel(context.Background())
	return &TxBox[Tx]{b, in}, nil
}

// Close stops any [Box.Run], waits for it, and closes what Open opened.
func (b *Box) Close() error {
	b.end()
	b.running.Lock()
	defer b.running.Unlock()
	return b.closeDB()
}
