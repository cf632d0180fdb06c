// Package outbox sends through Bird durably. Commit a send, with your own data if
// you like, and a worker sees it through crashes, outages and rate limits.
//
//	box, err := sqlite.Open(ctx, "outbox.db", client) // or postgres.Open
//	defer box.Close()
//	entries, err := box.Add(ctx, outbox.Message{Key: "receipt/ord_1", Params: params})
//	err = box.Run(ctx) // works until ctx ends
//
// An entry is sent under one idempotency key for as long as Bird remembers it,
// and never after that. If it is still in doubt then, and Bird's lists give no
// proof, it waits for a person as [StateUnresolved]. The client's limit holds here
// too: on the weaker reading of Bird's guarantee, a request that took effect can
// run again if Bird's list does not show it within [WithListLag].
//
// The outbox's own tables, the ledger, are the truth about each key. On SQLite it goes by
// Go's clock, so it follows the time of testing/synctest.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
	"github.com/oncebird/bird/outbox/internal/worker"
)

var errNoClient = errors.New("outbox: it was opened without a client")

// Box is an outbox for one Bird workspace. It is safe for concurrent use.
type Box struct {
	client *bird.Client
	config config
	rules  plan.Rules

	ledger    *ledger.Ledger
	scheduler schedule.Scheduler
	apiKeys   *worker.APIKeys
	recorder  *worker.Recorder
	endings   *worker.EndingLog
	closeDB   func() error

	mu sync.Mutex
	// workers has, for each Run, what stops it. It is nil once the box is closed.
	workers map[*worker.Worker]context.CancelFunc
	running sync.WaitGroup
}

// TxBox is a [Box] that can also enqueue inside the caller's own transaction, on
// the same database. A rollback sends nothing. After an error from a Tx method the
// transaction is as it was before, unless the database gave up on it. Its next
// statement then fails.
type TxBox[Tx any] struct {
	*Box
	driver database.Driver[Tx]
}

// writer runs a function in a transaction, whole or not at all.
type writer func(context.Context, func(*ledger.Tx) error) error

// inside returns the writer for a transaction of the caller's.
func (b *TxBox[Tx]) inside(tx Tx) writer {
	enclosure := func(ctx context.Context, do func(database.Conn) error) error { return b.driver.Inside(ctx, tx, do) }
	return func(ctx context.Context, do func(*ledger.Tx) error) error {
		return b.ledger.WriteInside(ctx, enclosure, do)
	}
}

// Open is for packages sqlite, sqlitedb and postgres, and not for applications, which call
// the Open of one of those.
func Open[Tx any](ctx context.Context, driver database.Driver[Tx], client *bird.Client, opts ...Option) (*TxBox[Tx], error) {
	config, err := configure(opts)
	if err != nil {
		return nil, err
	}
	b := &Box{
		client: client, config: config, closeDB: driver.Close, workers: map[*worker.Worker]context.CancelFunc{},
		rules:   plan.Rules{ListLag: config.listLag, Lease: config.lease, LongestBackoff: config.backoffMax, NewKey: uuid.NewString},
		apiKeys: worker.NewAPIKeys(), endings: worker.NewEndingLog(config.logger),
	}
	b.ledger = ledger.New(driver, plan.FateAmong, b.changed)
	b.recorder = worker.NewRecorder(b.ledger, b.apiKeys, b.rules)

	err = driver.Prepare(ctx, database.Settings{MustExist: config.mustExist, Lease: config.lease, Logger: config.logger})
	if err == nil {
		err = b.readyLedger(ctx)
	}
	if err == nil {
		b.scheduler, err = driver.Scheduler(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: opening the database: %w", database.WithContextError(ctx, err))
	}
	// This is so that enqueueing can refuse another workspace. Run asks again, and reports.
	if courier, err := b.courier(); err == nil {
		_, _ = b.apiKeys.Current(ctx, courier)
	}
	return &TxBox[Tx]{b, driver}, nil
}

// readyLedger brings the schema up to date, and stores the retention if one is named.
func (b *Box) readyLedger(ctx context.Context) error {
	ready := b.ledger.Migrate
	if b.config.mustExist {
		ready = b.ledger.Check
	}
	if err := ready(ctx); err != nil || b.config.retention == 0 {
		return err
	}
	return b.ledger.SetRetention(ctx, b.config.retention)
}

func (b *Box) courier() (bridge.Courier, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	courier, err := bridge.Open(b.client).Courier(option.WithBackoff(b.config.backoffInitial, b.config.backoffMax))
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return courier, nil
}

func (b *Box) moment(tx *ledger.Tx) plan.Moment { return worker.MomentOf(tx, b.rules) }

// Close stops any [Box.Run], waits for it, and closes what Open opened.
func (b *Box) Close() error {
	b.mu.Lock()
	for _, stop := range b.workers {
		stop()
	}
	b.workers = nil
	b.mu.Unlock()
	b.running.Wait()
	b.recorder.Close()
	b.endings.Flush()
	return b.closeDB()
}
