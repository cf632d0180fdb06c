package ledger

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oncebird/bird/outbox/internal/model"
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

// Watch calls wake with the work that this process learns of, until stop is called. wake must not wait.
func (l *Ledger) Watch(wake func(Work)) (stop func()) {
	w := l.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all = append(w.all, &wake)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.all = slices.DeleteFunc(w.all, func(other *func(Work)) bool { return other == &wake })
	}
}

// watchers are the parts of the workers that run on one ledger.
type watchers struct {
	// noticesCome is set while they hear those of the database.
	noticesCome atomic.Bool

	mu  sync.Mutex
	all []*func(Work)
}

// tell reports whether there was anyone to tell.
func (w *watchers) tell(work Work) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, wake := range w.all {
		(*wake)(work)
	}
	return len(w.all) > 0
}

// areDeaf reports whether there are some that no notice reaches.
func (w *watchers) areDeaf() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.all) > 0 && !w.noticesCome.Load()
}
