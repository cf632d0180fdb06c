package worker

import (
	"context"
	"sync"

	"github.com/oncebird/bird/outbox/internal/ledger"
)

// sharedCommit writes the items of many goroutines in few transactions: whatever arrives
// during one commit goes in the next.
type sharedCommit[T any] struct {
	// write makes one transaction. weight is about how many rows an item takes in it.
	write  func([]T) error
	weight func(T) int

	mu      sync.Mutex
	waiting []waiter[T]
	writing bool
	writer  sync.WaitGroup
}

type waiter[T any] struct {
	item T
	done chan error
}

// do returns once the item is committed. If ctx ends first, it may still be.
func (s *sharedCommit[T]) do(ctx context.Context, item T) error {
	done := make(chan error, 1)
	s.mu.Lock()
	if s.waiting = append(s.waiting, waiter[T]{item, done}); !s.writing {
		s.writing = true
		s.writer.Go(s.drain)
	}
	s.mu.Unlock()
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
	for group := s.next(); len(group) > 0; group = s.next() {
		items := make([]T, len(group))
		for i, w := range group {
			items[i] = w.item
		}
		for i, err := range eachOrAll(items, s.write) {
			group[i].done <- err
		}
	}
}

func (s *sharedCommit[T]) next() []waiter[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for rows := 0; n < len(s.waiting) && rows < 2*ledger.Chunk; n++ {
		rows += s.weight(s.waiting[n].item)
	}
	group := s.waiting[:n:n]
	if s.waiting, s.writing = s.waiting[n:], n > 0; len(s.waiting) == 0 {
		s.waiting = nil
	}
	return group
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
