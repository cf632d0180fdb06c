package outbox

import "sync"

// group runs concurrent calls of do as one call of run. Workers that claim at
// the same time then share one commit, which is most of the cost.
type group[T any] struct {
	run  func([]T) error
	turn chan struct{}

	mu   sync.Mutex
	open *round[T]
}

type round[T any] struct {
	items []T
	err   error
	done  chan struct{}
}

func newGroup[T any](run func([]T) error) *group[T] {
	return &group[T]{run: run, turn: make(chan struct{}, 1)}
}

// do returns when run has dealt with item. Whoever opens a round runs it, and
// others join until the round before is over.
func (g *group[T]) do(item T) error {
	g.mu.Lock()
	opener := g.open == nil
	if opener {
		g.open = &round[T]{done: make(chan struct{})}
	}
	r := g.open
	r.items = append(r.items, item)
	g.mu.Unlock()

	if opener {
		g.turn <- struct{}{}
		g.mu.Lock()
		g.open = nil
		g.mu.Unlock()
		r.err = g.run(r.items)
		<-g.turn
		close(r.done)
	}
	<-r.done
	return r.err
}
