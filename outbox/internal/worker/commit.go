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
	// patience is how long a transaction waits for as many new items as the last had, if that
	// was shared. Otherwise callers that come straight back would take turns in two halves.
	patience time.Duration

	mu      sync.Mutex
	waiting []waiter[T]
	writing bool
	writer  sync.WaitGroup
	// gathered is closed once so many are waiting as are expected.
	gathered chan struct{}
	expected int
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
	if len(s.waiting) == s.expected {
		s.expected = 0
		close(s.gathered)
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
		errs := eachOrAll(items, s.write)
		gathered, shared := s.expect(len(group))
		for i, err := range errs {
			group[i].done(err)
		}
		if shared && !full {
			select {
			case <-gathered:
			case <-time.After(s.patience):
			}
		}
	}
}

// expect returns a channel that is closed once n more items have come, and whether that makes more than one.
func (s *sharedCommit[T]) expect(n int) (gathered <-chan struct{}, shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gathered, s.expected = make(chan struct{}), len(s.waiting)+n
	return s.gathered, s.expected > 1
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
