// Package follow does what comes after a send.
//
//   - A [Recorder] takes in what Bird reports of a message, by an event or by a read.
//   - [Start] has a worker read calls and the messages that fallbacks wait on, and decide on their chains.
//   - [StartCallbacks] has it tell the application.
//
// The last two work through the ledger's table of tasks. Each change to an entry gives it the tasks
// that follow from it, in the same transaction. A task that talks to the outside is leased, as a request is.
package follow

import (
	"cmp"
	"sync"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// follower follows calls and chains.
type follower struct {
	worker   *worker.Worker
	trust    worker.Trust
	client   *bird.Client
	recorder *Recorder
	wake     wait.Signal

	mu sync.Mutex
	// gates are by list.
	gates map[string]*plan.ReadGate
}

// Start has a worker follow calls and chains. The client is that of its sender.
func Start(w *worker.Worker, trust worker.Trust, client *bird.Client, recorder *Recorder) {
	f := &follower{worker: w, trust: trust, client: client, recorder: recorder, gates: map[string]*plan.ReadGate{}}
	f.wake = w.WakeFor(model.Decision, model.Read)
	w.Loop(f.wake, "following calls and fallbacks", f.round)
}

// round takes some of each queue that is due. It returns when to go on, if nothing wakes it before.
func (f *follower) round() (next time.Time, first error) {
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
			again, err = f.decide()
		default:
			again, err = f.startReads(task.Queue)
		}
		next = wire.Earliest(next, again)
		first = cmp.Or(first, err) // a bad row in one queue stops no other
	}
	return next, first
}
