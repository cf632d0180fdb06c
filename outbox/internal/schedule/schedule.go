// Package schedule says when a worker works: it gives lanes their turns, and has the chores
// done now and then. It carries no state, so a turn that is spare or lost does no harm.
package schedule

import (
	"context"
	"sync"
	"time"
)

// CleanInterval is how often the ledger is cleaned.
const CleanInterval = 5 * time.Minute

// Callback is one of those that a worker can have.
type Callback string

// The callbacks.
const (
	States Callback = "callbacks"
	Fates  Callback = "fates"
)

// Due is what a sweep has found.
type Due struct {
	Lanes     []string
	Callbacks []Callback
}

// Work is a worker, as its scheduler sees it. It reports its own errors.
type Work interface {
	// Turn has a lane take what is due in it. It returns at once.
	Turn(lane string)
	// Callbacks are those that the worker has. CallBack has it make the calls that are due, if it
	// has that one, and returns at once.
	Callbacks() []Callback
	CallBack(Callback)
	// Sweep ends what has expired, takes up what is followed, and returns what is due.
	Sweep() Due
	Clean()
}

// Scheduler schedules the workers of one outbox.
type Scheduler interface {
	// Run drives a worker until ctx ends. Its error means that it could not start.
	Run(ctx context.Context, work Work) error
	// Poll is how often a lane that has just had work looks for more by itself, or zero.
	Poll() time.Duration
}

// Give hands what is due to one worker.
func (d Due) Give(work Work) {
	for _, lane := range d.Lanes {
		work.Turn(lane)
	}
	for _, callback := range d.Callbacks {
		work.CallBack(callback)
	}
}

// Loop is the scheduler for one machine, on which each process sweeps for itself.
type Loop struct{}

// Poll is zero, as the sweep is frequent enough.
func (Loop) Poll() time.Duration { return 0 }

// Run is that of [Scheduler].
func (Loop) Run(ctx context.Context, work Work) error {
	var cleaner sync.WaitGroup
	cleaner.Go(func() { Every(ctx, CleanInterval, work.Clean) })
	Every(ctx, time.Second, func() { work.Sweep().Give(work) })
	cleaner.Wait()
	return nil
}
