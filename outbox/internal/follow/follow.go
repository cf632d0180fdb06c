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
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Config is what a follower works with.
type Config struct {
	Worker *worker.Worker
	Trust  worker.Trust
	// Sender is asked only what it knows of the quotas. Client is the one that it is of.
	Sender   bridge.Sender
	Client   *bird.Client
	Recorder *Recorder
}

// Follower is the [worker.Part] that follows calls and chains.
type Follower struct {
	worker *worker.Worker
	trust  worker.Trust
	wake   wait.Signal
	reader *reader
}

// New returns one that has to be run.
func New(config Config) *Follower {
	f := &Follower{worker: config.Worker, trust: config.Trust, wake: wait.NewSignal()}
	f.reader = &reader{
		worker: config.Worker, trust: config.Trust, quotas: config.Sender, client: config.Client, recorder: config.Recorder, afterRead: f.wake,
		gates: map[string]*plan.ReadGate{},
	}
	return f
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
	var clock ledger.Clock
	queues, err := ledger.Query(f.worker.Context(), f.worker.Ledger, func(tx *ledger.Tx) []ledger.TaskQueue {
		queues := tx.TaskQueues()
		clock = tx.Header().Clock
		return queues
	})
	if err != nil {
		return next, err
	}
	for _, q := range queues {
		var again time.Time
		switch kind := q.Name.Kind(); {
		case kind != model.Decision && kind != model.Read:
			continue
		case q.DueAt.After(clock.Now):
			again = clock.By(q.DueAt)
		case kind == model.Decision:
			again, err = decide(f.worker, f.trust)
		default:
			again, err = f.reader.start(q.Name)
		}
		next = wire.Earliest(next, again)
		first = cmp.Or(first, err) // a bad row in one queue stops no other
	}
	return next, first
}
