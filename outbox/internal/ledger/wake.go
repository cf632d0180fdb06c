package ledger

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// Work is what a write has left to do, or a poll has found due.
type Work struct {
	// Lanes have requests, and Tasks are the kinds of which there are some.
	Lanes []string
	Tasks []model.TaskKind
	// Overdue is set if a request is past its deadline.
	Overdue bool
	// Unknown is set if only a poll can tell what there is.
	Unknown bool
}

func (w Work) isEmpty() bool { return len(w.Lanes) == 0 && len(w.Tasks) == 0 && !w.Overdue }

func appendNew[T comparable](all []T, item T) []T {
	if slices.Contains(all, item) {
		return all
	}
	return append(all, item)
}

// Wake has the commit wake a lane, although nothing in it has changed.
func (tx *Tx) Wake(lane string) { tx.work.Lanes = appendNew(tx.work.Lanes, lane) }

// wakers tells the workers of this process of work, and has those of others sent a notice.
type wakers struct {
	store *store
	// noticesCome is set while this process hears those of the database.
	noticesCome atomic.Bool
	// open ends when the ledger is closed.
	open    context.Context
	stop    context.CancelFunc
	sending sync.WaitGroup

	mu sync.Mutex
	// watchers has one for each worker that runs on the ledger.
	watchers map[*func(Work)]bool
	// sentAt is the time of the last notice. While isSending, they go on until one is sent after owedUntil.
	sentAt, owedUntil time.Time
	isSending         bool
}

func newWakers(s *store) *wakers {
	open, stop := context.WithCancel(context.Background())
	return &wakers{store: s, open: open, stop: stop, watchers: map[*func(Work)]bool{}}
}

// Watch calls wake with the work that this process learns of, until stop is called. wake must not wait.
func (l *Ledger) Watch(wake func(Work)) (stop func()) {
	w := l.wakers
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers[&wake] = true
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.watchers, &wake)
	}
}

// tell reports whether there was anyone to tell.
func (w *wakers) tell(work Work) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for wake := range w.watchers {
		(*wake)(work)
	}
	return len(w.watchers) > 0
}

const (
	// noticeGap is the least time between two notices of one ledger. To commit one takes a lock of the whole server.
	noticeGap = 150 * time.Millisecond
	// commitPatience is how long notices go on for a transaction of the application's, whose commit we do not see.
	commitPatience = time.Second
	// noticeTimeout bounds the sending of one. A notice that is lost only leaves its work to the next poll.
	noticeTimeout = 2 * time.Second
)

// includeIn puts a notice in a transaction, unless the last one is too recent. It reports whether all
// workers will learn of the commit by that.
func (w *wakers) includeIn(tx *Tx) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.sentAt) < noticeGap {
		return false
	}
	w.sentAt = time.Now()
	tx.queue(w.store.dialect.Notify)
	return len(w.watchers) == 0 || w.noticesCome.Load()
}

// notifyFor has one notice sent as soon as the gap allows, and more for some time.
func (w *wakers) notifyFor(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.owedUntil = wire.Latest(w.owedUntil, time.Now().Add(d))
	if !w.isSending && w.store.dialect.Notify != "" && w.open.Err() == nil {
		w.isSending = true
		w.sending.Go(w.sendOwed)
	}
}

func (w *wakers) sendOwed() {
	for more := true; more; {
		w.mu.Lock()
		next := w.sentAt.Add(noticeGap)
		w.mu.Unlock()
		isOpen := wait.Sleep(w.open, time.Until(next))

		w.mu.Lock()
		w.sentAt = time.Now()
		more = isOpen && w.sentAt.Before(w.owedUntil)
		w.isSending = more
		w.mu.Unlock()
		w.send()
	}
}

func (w *wakers) send() {
	if !w.noticesCome.Load() {
		w.tell(Work{Unknown: true})
	}
	ctx, cancel := context.WithTimeout(context.Background(), noticeTimeout)
	defer cancel()
	if conn, err := w.store.db.Begin(ctx, database.Reading); err == nil {
		defer conn.Close()
		_ = conn.Commit(ctx, database.Statements(w.store.dialect.Notify))
	}
}

func (w *wakers) close() {
	w.mu.Lock()
	w.stop()
	w.mu.Unlock()
	w.sending.Wait()
}
