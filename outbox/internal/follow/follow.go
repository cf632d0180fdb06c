// Package follow does what comes after a send.
//
//   - A [Recorder] takes in what Bird reports of a message, by an event or by a read.
//   - A [Follower] reads calls and the messages that fallbacks wait on, and decides on their chains.
//   - [Callbacks] tells the application.
//
// The last two work through the ledger's table of tasks. Each change to an entry gives it the tasks
// that follow from it, in the same transaction. A task that talks to the outside is leased, as a request is.
package follow

import (
	"cmp"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Follower is the [worker.Part] that follows calls and chains.
type Follower struct {
	worker *worker.Worker
	trust  worker.Trust
	wake   wait.Signal
	reader *reader
}

// New returns one that has to be run. The client is that of the worker's sender.
func New(w *worker.Worker, trust worker.Trust, client *bird.Client, recorder *Recorder) *Follower {
	wake := wait.NewSignal()
	r := &reader{worker: w, trust: trust, client: client, recorder: recorder, afterRead: wake, gates: map[string]*plan.ReadGate{}}
	return &Follower{worker: w, trust: trust, wake: wake, reader: r}
}

// Wake is that of [worker.Part].
func (f *Follower) Wake(work ledger.Work) {
	if slices.Contains(work.Tasks, model.Decision) || slices.Contains(work.Tasks, model.Read) {
		f.wake.Raise()
	}
}

// Run is that of [worker.Part].
func (f *Follower) Run() {
	f.worker.Loop(f.wake, "following calls and fallbacks", f.round)
	f.reader.reads.Wait()
}

// round takes some of each queue that is due. It returns when to go on, if nothing wakes it before.
func (f *Follower) round() (next time.Time, first error) {
	var (
		firsts []model.Task
		clock  ledger.Clock
	)
	err := f.worker.Ledger.Read(f.worker.Context(), func(tx *ledger.Tx) { firsts, clock = tx.FirstTasks(), tx.Header().Clock })
	first = err
	for _, task := range firsts {
		var again time.Time
		switch kind := task.Queue.Kind(); {
		case kind != model.Decision && kind != model.Read:
			continue
		case task.DueAt.After(clock.Now):
			again = clock.By(task.DueAt)
		case kind == model.Decision:
			again, err = decide(f.worker, f.trust)
		default:
			again, err = f.reader.start(task.Queue)
		}
		next = wire.Earliest(next, again)
		first = cmp.Or(first, err) // a bad row in one queue stops no other
	}
	return next, first
}
