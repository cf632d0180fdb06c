package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// noticeGap is the least time between two notices of one ledger. To commit one takes a lock of the whole server.
	noticeGap = 150 * time.Millisecond
	// commitPatience is how long notices go on for a transaction of the application's, whose commit we do not see.
	commitPatience = time.Second
	// noticeTimeout bounds the sending of one. A notice that is lost only leaves its work to the next poll.
	noticeTimeout = 2 * time.Second
)

// notifier wakes the workers that a write cannot tell itself.
type notifier struct {
	store    *store
	watchers *watchers
	// open ends when the ledger is closed.
	open    context.Context
	stop    context.CancelFunc
	sending sync.WaitGroup

	mu sync.Mutex
	// sentAt is the time of the last notice. While isSending, they go on until one is sent after owedUntil.
	sentAt, owedUntil time.Time
	isSending         bool
}

func newNotifier(s *store, w *watchers) *notifier {
	n := &notifier{store: s, watchers: w}
	n.open, n.stop = context.WithCancel(context.Background())
	return n
}

// includeIn puts a notice in a transaction, unless the last one is too recent. It reports whether it did.
func (n *notifier) includeIn(tx *Tx) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.sentAt) < noticeGap {
		return false
	}
	n.sentAt = time.Now()
	tx.queue(n.store.dialect.Notify)
	return true
}

// sendFor has one notice sent as soon as the gap allows, and more for some time.
func (n *notifier) sendFor(d time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.owedUntil = wire.Latest(n.owedUntil, time.Now().Add(d))
	if !n.isSending && n.store.dialect.Notify != "" && n.open.Err() == nil {
		n.isSending = true
		n.sending.Go(n.sendOwed)
	}
}

func (n *notifier) sendOwed() {
	for more := true; more; {
		n.mu.Lock()
		next := n.sentAt.Add(noticeGap)
		n.mu.Unlock()
		isOpen := wait.Sleep(n.open, time.Until(next))

		n.mu.Lock()
		n.sentAt = time.Now()
		more = isOpen && n.sentAt.Before(n.owedUntil)
		n.isSending = more
		n.mu.Unlock()
		n.send()
	}
}

func (n *notifier) send() {
	if n.watchers.areDeaf() {
		n.watchers.tell(Work{Unknown: true})
	}
	ctx, cancel := context.WithTimeout(context.Background(), noticeTimeout)
	defer cancel()
	if conn, err := n.store.db.Begin(ctx, database.Reading); err == nil {
		defer conn.Close()
		_ = conn.Commit(ctx, database.Statements(n.store.dialect.Notify))
	}
}

func (n *notifier) close() {
	n.mu.Lock()
	n.stop()
	n.mu.Unlock()
	n.sending.Wait()
}
