package wait

import (
	"context"
	"sync"
	"time"
)

// Sharing says how the items of a [Shared] are written.
type Sharing[T any] struct {
	// Write makes one transaction. It may be given an item again after it has failed.
	Write func(context.Context, []T) error
	// Weight is the share of a transaction that an item takes. A batch is full at 1.
	Weight func(T) float64
	// Gather is how long a batch waits to be as large as the last one. Otherwise callers that come
	// straight back would take turns in two halves.
	Gather time.Duration
	// Patience is how long an item may be held up by others, before it is written by itself.
	Patience time.Duration
}

// Shared writes the items of many goroutines in few transactions: whatever arrives during one
// commit goes in the next. It has no goroutine. The caller that starts a batch writes it.
type Shared[T any] struct {
	sharing Sharing[T]
	// writing is held by the batch that is being written, or is about to be.
	writing chan struct{}

	mu sync.Mutex
	// open is the batch that new items join, and can be nil.
	open *batch[T]
	// expected is the size that the next batch waits for, until gatherUntil.
	expected    int
	gatherUntil time.Time
}

type batch[T any] struct {
	items  []T
	weight float64
	grown  Signal
	// ctx ends once any of its callers gives up on it.
	ctx    context.Context
	cancel context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error
}

// NewShared returns one that needs no closing.
func NewShared[T any](sharing Sharing[T]) *Shared[T] {
	return &Shared[T]{sharing: sharing, writing: make(chan struct{}, 1)}
}

// Write returns once the item is committed. If its batch fails, the item is written by itself. So
// no caller gets an error that is about another's item or context.
func (s *Shared[T]) Write(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b, isFirst := s.join(ctx, item)
	defer context.AfterFunc(ctx, b.cancel)()
	if isFirst {
		s.write(ctx, b)
	} else {
		impatience := time.AfterFunc(s.sharing.Patience, b.cancel)
		<-b.done
		impatience.Stop()
	}
	if b.err != nil && len(b.items) > 1 {
		return s.sharing.Write(ctx, []T{item})
	}
	return b.err
}

func (s *Shared[T]) join(ctx context.Context, item T) (b *batch[T], isFirst bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isFirst = s.open == nil
	if isFirst {
		s.open = &batch[T]{grown: NewSignal(), done: make(chan struct{})}
		s.open.ctx, s.open.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	b = s.open
	b.items = append(b.items, item)
	b.weight += s.sharing.Weight(item)
	if b.weight >= 1 {
		s.open = nil
	}
	if s.isReady(b) {
		b.grown.Raise()
	}
	return b, isFirst
}

// isReady needs the lock.
func (s *Shared[T]) isReady(b *batch[T]) bool { return s.open != b || len(b.items) >= s.expected }

// write is run by the first caller of a batch, whose context is own.
func (s *Shared[T]) write(own context.Context, b *batch[T]) {
	defer close(b.done)
	defer b.cancel()
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
		s.gather(b)
	case <-time.After(s.sharing.Patience):
	case <-b.ctx.Done():
	}

	s.mu.Lock()
	if s.open == b {
		s.open = nil
	}
	s.mu.Unlock()
	ctx := b.ctx
	if len(b.items) == 1 {
		ctx = own
	}
	b.err = s.sharing.Write(ctx, b.items)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected, s.gatherUntil = len(b.items), time.Now().Add(s.sharing.Gather)
	if s.open != nil {
		s.expected += len(s.open.items)
	}
}

func (s *Shared[T]) gather(b *batch[T]) {
	for {
		s.mu.Lock()
		isReady, left := s.isReady(b), time.Until(s.gatherUntil)
		s.mu.Unlock()
		if isReady || left <= 0 {
			return
		}
		b.grown.Wait(context.Background(), time.After(left))
	}
}
