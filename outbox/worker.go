package outbox

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
)

const (
	// maxPause bounds how long one rate limit holds up a whole queue.
	maxPause = time.Minute
	// gathering is how long a result waits for others to share its commit.
	gathering = 10 * time.Millisecond
)

// worker does the jobs of one Run.
type worker struct {
	river.WorkerDefaults[job]
	box    *Box
	run    context.Context
	claims *group[*claim]
	// decisions is bounded, so that sending stops when recording does.
	decisions   chan *decision
	pausedUntil map[string]*atomic.Int64 // by queue, in Unix nanoseconds
}

func newWorker(run context.Context, b *Box) *worker {
	pausedUntil := map[string]*atomic.Int64{}
	for _, queue := range queues {
		pausedUntil[queue] = new(atomic.Int64)
	}
	return &worker{
		box: b, run: run, decisions: make(chan *decision, 4*b.config.workers), pausedUntil: pausedUntil,
		claims: newGroup(func(claims []*claim) error {
			ctx, cancel := outliving(run)
			defer cancel()
			return b.takeClaims(ctx, claims)
		}),
	}
}

// outliving is for a write that a shutdown must not cut off.
func outliving(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
}

// Work never fails a job. Whatever is left undone, the sweep finds in the ledger.
func (w *worker) Work(ctx context.Context, j *river.Job[job]) error {
	paused := w.pausedUntil[j.Queue]
	if !sleep(w.run, min(time.Until(time.Unix(0, paused.Load())), maxPause)) {
		return nil
	}
	c := &claim{request: request{wireKey: j.Args.WireKey}}
	if err := w.claims.do(c); err != nil || c.lease == "" {
		w.box.report("claiming an entry", err)
		return nil
	}
	held, stop := w.box.hold(ctx, c)
	d := w.box.attempt(held, c)
	stop()
	if d.untried && c.doubt.IsZero() {
		paused.Store(time.Now().Add(min(d.wait, maxPause)).UnixNano())
	}
	c.members = nil // so that no body waits in memory for the commit
	w.decisions <- d
	return nil
}

// recordAll writes decisions until their channel is closed.
func (w *worker) recordAll() {
	for first := range w.decisions {
		sleep(w.run, gathering)
		decisions := []*decision{first}
		for range len(w.decisions) {
			decisions = append(decisions, <-w.decisions)
		}
		// They are held through an outage of the database, because after a long one
		// Bird may no longer be asked. The lease still fences a late write.
		for again := true; again; {
			ctx, cancel := outliving(w.run)
			err := w.box.record(ctx, decisions)
			cancel()
			w.box.report("recording a result", err)
			if again = err != nil && w.run.Err() == nil; again {
				sleep(w.run, 2*time.Second)
			}
		}
	}
}
