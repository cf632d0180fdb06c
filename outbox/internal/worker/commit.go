package worker

import (
	"context"
	"sync"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
)

// sharedCommit writes the items of many goroutines in few transactions: whatever arrives
// during one commit goes in the next.
type sharedCommit[T any] struct {
	// write makes one transaction. weight is about how many rows an item takes in it.
	write  func([]T) error
	weight func(T) int
	// pause follows a transaction that was shared but not full, so that the next takes more.
	pause time.Duration

	mu      sync.Mutex
	waiting []waiter[T]
	writing bool
	writer  sync.WaitGroup
}

type waiter[T any] struct {
	item T
	done func(error)
}

// submit returns at once. done hears how the item's commit went, and must not wait.
func (s *sharedCommit[T]) submit(item T, done func(error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting = append(s.waiting, waiter[T]{item, done}); !s.writing {
		s.writing = true
		s.writer.Go(s.drain)
	}
}

// do returns once the item is committed. If ctx ends first, it may still be.
func (s *sharedCommit[T]) do(ctx context.Context, item T) error {
	done := make(chan error, 1)
	s.submit(item, func(err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// wait returns once nothing is being written. No call of do may come with it.
func (s *sharedCommit[T]) wait() { s.writer.Wait() }

func (s *sharedCommit[T]) drain() {
	for group, full := s.next(); len(group) > 0; group, full = s.next() {
		items := make([]T, len(group))
		for i, w := range group {
			items[i] = w.item
		}
		for i, err := range eachOrAll(items, s.write) {
			group[i].done(err)
		}
		if len(group) > 1 && !full {
			time.Sleep(s.pause)
		}
	}
}

func (s *sharedCommit[T]) next() (group []waiter[T], full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for rows := 0; n < len(s.waiting) && rows < 2*ledger.Chunk; n++ {
		rows += s.weight(s.waiting[n].item)
	}
	group, full = s.waiting[:n:n], n < len(s.waiting)
	if s.waiting, s.writing = s.waiting[n:], n > 0; len(s.waiting) == 0 {
		s.waiting = nil
	}
	return group, full
}

// eachOrAll writes items together, and returns an error for each. If that fails although the
// database takes an empty write, it writes them one by one, so that a bad row stops no other.
func eachOrAll[T any](items []T, write func([]T) error) []error {
	errs, err := make([]error, len(items)), write(items)
	oneByOne := err != nil && len(items) > 1 && write(nil) == nil
	for i := range items {
		if errs[i] = err; oneByOne {
			errs[i] = write(items[i : i+1])
		}
	}
	return errs
}
