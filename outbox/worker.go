package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
)

// gathering is how long a decision waits for others to share its commit.
const gathering = 10 * time.Millisecond

// worker is one Run.
type worker struct {
	*Box
	courier bridge.Courier
	// run ends when no more work is to be taken up, and sending a little later.
	run, sending context.Context
	stop         context.CancelCauseFunc

	// busy counts the sweep's turns and all attempts.
	busy sync.WaitGroup
	// decisions is bounded, so that sending stops when recording does.
	decisions chan *decision
	// changed wakes the sweep, and the sweep wakes the chores that have something due.
	changed, callbacksDue, expiriesDue chan struct{}

	mu    sync.Mutex
	lanes map[string]*lane
}

func newWorker(run context.Context, stop context.CancelCauseFunc, b *Box, courier bridge.Courier) *worker {
	return &worker{
		Box: b, courier: courier, run: run, stop: stop, lanes: map[string]*lane{},
		decisions: make(chan *decision, 4*b.config.workers), changed: make(chan struct{}, 1),
		callbacksDue: make(chan struct{}, 1), expiriesDue: make(chan struct{}, 1),
	}
}

// work returns when all that it started has stopped, or with an error if it cannot start.
func (w *worker) work() error {
	if _, err := w.readHeader(w.run, w.db); err != nil {
		return err
	}
	unconfirmed := w.confirmWorkspace(w.run)
	if fatal(unconfirmed) {
		return unconfirmed
	}
	var stopSending context.CancelFunc
	w.sending, stopSending = lingering(w.run, w.config.grace)
	defer stopSending()
	jobsStopped, err := w.jobs.start(w.run, w.takeTurn, w.config.logger)
	if err != nil {
		return err
	}

	var chores, recorder sync.WaitGroup
	recorder.Go(w.recordAll)
	chores.Go(func() { w.watchWorkspace(unconfirmed) })
	chores.Go(func() { w.repeat("cleaning up", time.Minute, w.clean) })
	chores.Go(func() { w.repeat("resuming groups", 15*time.Second, w.unparkStragglers) })
	chores.Go(w.notifyAll)
	chores.Go(w.expireAll)
	chores.Go(w.publishAll)
	w.sweepAll()

	jobsStopped()
	w.busy.Wait()
	close(w.decisions)
	recorder.Wait()
	chores.Wait()
	w.notifyLast()
	return nil
}

// takeTurn does a job of River's. More work may follow with no job, so the sweep is told.
func (w *worker) takeTurn(name string) {
	nudge(w.enqueued)
	w.lane(name).turn()
}

func (w *worker) lane(name string) *lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lanes[name] == nil {
		w.lanes[name] = newLane(w, name)
	}
	return w.lanes[name]
}

// report logs an error that the worker rides out, or stops the worker for a fatal one.
func (w *worker) report(doing string, err error) {
	switch {
	case fatal(err):
		w.stop(err)
	case err != nil && (w.run.Err() == nil || !errors.Is(err, context.Canceled)):
		w.config.logger.Error("bird outbox: "+doing+" failed, and will be tried again", "error", err)
	}
}

// repeat does a chore now, and then at an interval.
func (w *worker) repeat(doing string, interval time.Duration, do func(context.Context) error) {
	for more := true; more; more = sleep(w.run, interval) {
		if err := do(w.run); w.run.Err() == nil {
			w.report(doing, err)
		}
	}
}

func (w *worker) expireAll() {
	for {
		select {
		case <-w.expiriesDue:
			w.report("expiring entries", w.expire(w.run))
		case <-w.run.Done():
			return
		}
	}
}

// watchWorkspace asks again while the workspace is not confirmed, and hourly once
// it is, since the API key can be rotated.
func (w *worker) watchWorkspace(err error) {
	for patience := time.Second; ; err = w.confirmWorkspace(w.run) {
		wait := time.Hour
		switch {
		case fatal(err):
			w.stop(err)
		case err != nil && w.run.Err() == nil:
			w.config.logger.Warn("bird outbox: going on without knowing that the outbox is of this API key's workspace", "error", err)
			wait, patience = patience, min(2*patience, 15*time.Minute)
		}
		if !sleep(w.run, wait) {
			return
		}
	}
}

// recordAll writes decisions until their channel is closed.
func (w *worker) recordAll() {
	for first := range w.decisions {
		sleep(w.run, gathering)
		decisions := []*decision{first}
		for entries := 0; len(w.decisions) > 0 && entries < chunkSize; {
			d := <-w.decisions
			decisions, entries = append(decisions, d), entries+max(d.claim.batchSize, 1)
		}
		// They are held through an outage of the database, because after a long one
		// Bird may no longer be asked. The lease still fences a late write.
		for again := true; again; {
			ctx, cancel := outliving(w.run)
			err := w.record(ctx, decisions)
			cancel()
			w.report("recording a result", err)
			again = err != nil && w.run.Err() == nil
			if again {
				sleep(w.run, 2*time.Second)
			}
		}
		nudge(w.changed)
	}
}
