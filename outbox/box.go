// Package outbox sends through Bird durably. Commit a send, with your own data if
// you like, and a worker sees it through crashes, outages and rate limits.
//
//	box, err := sqlite.Open(ctx, "outbox.db", client) // or postgres.Open
//	defer box.Close()
//	entries, err := box.Add(ctx, outbox.Message{Key: "receipt/ord_1", Params: params})
//	err = box.Run(ctx) // works until ctx ends
//
// Each message becomes an entry, under a key that you choose. A worker is one call of [Box.Run] or [Box.Drain].
//
// An entry is in doubt while an attempt may have reached Bird, and the result is not known. It is then resent
// only if Bird's list of messages lacks it, and only in the 3 hours for which Bird remembers its key. After
// that it waits for a person, as [StateUnresolved].
//
// This is not "exactly once". If Bird forgets a key, and lists the message later than [WithListLag], it can go twice.
//
// On SQLite the outbox goes by Go's clock, so it follows the time of testing/synctest.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/follow"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/trust"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Box is an outbox for one Bird workspace. It is safe for concurrent use.
type Box struct {
	//lint:ignore U1000 Package hidden reaches it.
	hasTools
	client *bird.Client
	config config
	rules  plan.Rules

	ledger   *ledger.Ledger
	adds     *wait.Shared[[]*newEntry]
	apiKeys  *trust.APIKeys
	recorder *follow.Recorder
	endings  *worker.EndingLog
	closeDB  func() error

	// open ends when the box is closed, which stops each Run. mu keeps one from starting meanwhile.
	open    context.Context
	close   context.CancelFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

// TxBox is a [Box] that can also add, cancel and replace inside the caller's own transaction, on
// the same database. A rollback sends nothing. After an error from a Tx method the
// transaction is as it was before, unless the database gave up on it. Its next
// statement then fails.
type TxBox[Tx any] struct {
	*Box
	//lint:ignore U1000 Package hidden reaches it.
	hasOpener[Tx]
	driver database.Driver[Tx]
}

// writer runs a function in a transaction, whole or not at all.
type writer func(context.Context, func(*ledger.Tx)) error

// inside returns the writer for a transaction of the caller's.
func (b *TxBox[Tx]) inside(tx Tx) writer {
	return func(ctx context.Context, do func(*ledger.Tx)) error {
		return b.ledger.WriteInside(ctx, func() *database.Tx { return b.driver.Inside(tx) }, do)
	}
}

// hasOpener gives packages sqlite, sqlitedb and postgres their way to an opener.
type hasOpener[Tx any] = hidden.Has[opener[Tx]]

type opener[Tx any] struct{}

// Open opens the outbox that a driver reaches.
func (opener[Tx]) Open(ctx context.Context, driver database.Driver[Tx], client *bird.Client, opts ...Option) (*TxBox[Tx], error) {
	config, err := configure(opts)
	if err != nil {
		return nil, err
	}
	b := &Box{
		client: client, config: config, closeDB: driver.Close,
		rules:   plan.Rules{ListLag: config.listLag, Lease: config.lease, LongestBackoff: config.backoffMax, NewKey: uuid.NewString},
		apiKeys: trust.NewAPIKeys(), endings: worker.NewEndingLog(config.logger),
	}
	b.open, b.close = context.WithCancel(context.Background())
	b.ledger = ledger.New(driver, plan.StatusAmong, b.endings.Add, b.forgetBirdsTime)
	b.adds = b.sharedAdds()
	b.recorder = follow.NewRecorder(b.ledger, b.rules, b.apiKeys.Workspace)

	err = driver.Prepare(ctx, database.Settings{MustExist: config.mustExist, Lease: config.lease})
	if err == nil {
		err = b.readyLedger(ctx)
	}
	if err != nil {
		b.ledger.Close()
		return nil, fmt.Errorf("outbox: opening the database: %w", database.WithContextError(ctx, err))
	}
	// This is so that enqueueing can refuse another workspace. Run asks again, and reports.
	if sender, err := b.sender(); err == nil {
		b.apiKeys.Learn(ctx, sender)
		b.noteGuards(ctx, sender)
	}
	return &TxBox[Tx]{Box: b, driver: driver}, nil
}

// noteGuards lets birdoutbox know that it would send what the application's guards stop. A box
// that may only read fails at that, and sends nothing either.
func (b *Box) noteGuards(ctx context.Context, sender bridge.Sender) {
	if len(sender.Guards()) == 0 {
		return
	}
	if header, _ := ledger.Query(ctx, b.ledger, (*ledger.Tx).Header); !header.IsGuarded {
		_ = b.ledger.Write(ctx, (*ledger.Tx).NoteGuards)
	}
}

// inOwnWorkspace makes a write that checks the API key's workspace. That goes by the key as it was last seen, so
// a write that is refused is made again if the key has changed.
func (b *Box) inOwnWorkspace(ctx context.Context, write func() error) error {
	err := write()
	if !errors.Is(err, ErrWrongWorkspace) {
		return err
	}
	if sender, _ := b.sender(); sender != nil && sender.RotatesKey() {
		b.apiKeys.Learn(ctx, sender)
		return write()
	}
	return err
}

// readyLedger brings the schema up to date, and stores the retention if one is named.
func (b *Box) readyLedger(ctx context.Context) error {
	ready := b.ledger.Migrate
	if b.config.mustExist {
		ready = b.ledger.Check
	}
	if err := ready(ctx); err != nil {
		return err
	}
	header, err := ledger.Query(ctx, b.ledger, (*ledger.Tx).Header)
	retention := max(b.config.retention.Truncate(time.Millisecond), time.Millisecond)
	if err != nil || b.config.retention == 0 || header.Retention == retention {
		return err
	}
	return b.ledger.Write(ctx, func(tx *ledger.Tx) { tx.SetRetention(retention) })
}

func (b *Box) sender() (bridge.Sender, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	sender, err := bridge.Open(b.client).Sender(option.WithBackoff(b.config.backoffInitial, b.config.backoffMax))
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return sender, nil
}

func (b *Box) moment(tx *ledger.Tx) plan.Moment {
	clock := tx.Header().Clock
	return plan.Moment{Rules: b.rules, Now: clock.Now, BirdsNow: b.birdsTime(clock.NotBefore(clock.Now))}
}

func (b *Box) birdsTime(at time.Time) time.Time {
	if b.client == nil {
		return time.Time{}
	}
	return ledger.InMillis(bridge.Open(b.client).BirdsTime(at))
}

// forgetBirdsTime follows a jump of the ledger's clock. If that came of this machine's sleep, Bird's has moved too.
func (b *Box) forgetBirdsTime() {
	if b.client != nil {
		bridge.Open(b.client).ForgetBirdsTime()
	}
}

// Close stops any [Box.Run], waits for it, and closes what Open opened.
func (b *Box) Close() error {
	b.mu.Lock()
	b.close()
	b.mu.Unlock()
	b.running.Wait()
	b.ledger.Close()
	b.endings.Flush()
	return b.closeDB()
}
