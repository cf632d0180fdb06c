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
// River schedules the work. The outbox's own tables, the ledger, are the truth
// about each key.
package outbox

import (
	"context"
	"errors"
	"sync"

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
	transact atomically
	jobs     engine
	closeDB  func() error

	workspaces workspaces
	gaps       gaps
	// enqueued wakes a Run of this box.
	enqueued chan struct{}
	// offered has, for each lane, the time.Time at which a turn was last offered.
	offered sync.Map

	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // read-locked by each Run
}

// TxBox is a [Box] that can also enqueue inside the caller's own transaction, on
// the same database. A rollback sends nothing. After an error from a Tx method
// the transaction is as it was before, unless ctx ended or the database gave up on it.
type TxBox[Tx any] struct {
	*Box
	in func(Tx) session
}

// transactAgain is transact for work that can deadlock with a worker's, as it takes
// its locks in another order. If the database picks it to give way, it starts again.
func (b *Box) transactAgain(ctx context.Context, do func(session) error) error {
	const most = 5
	for tries := 1; ; tries++ {
		err := b.transact(ctx, do)
		if err == nil || tries == most || !b.dialect.Deadlocked(err) {
			return err
		}
	}
}

// read runs statements that only read, and that have to keep to their indexes.
func (b *Box) read(ctx context.Context, do func(session) error) error {
	if b.dialect.Setup == "" {
		return do(b.db)
	}
	return b.transact(ctx, do)
}

// Close stops any [Box.Run], waits for it, and closes what Open opened.
func (b *Box) Close() error {
	b.end()
	b.running.Lock()
	defer b.running.Unlock()
	return b.closeDB()
}
