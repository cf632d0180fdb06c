// Package send takes entries from pending to accepted. What follows from each step is decided in package plan.
//
// Each of Bird's rate limits has a lane, and nothing in one lane waits for another. An entry goes this way:
//
//  1. The ledger wakes its lane (send.go, lane.go).
//  2. The lane claims it (claim.go). That is one transaction, which finds what room there is (room.go),
//     picks the requests (pick.go), and leases them. The same commit puts them in doubt.
//     If the client has guards, those are asked first (ask.go, allowed.go).
//  3. The lane makes one attempt (attempt.go). For a request that is in doubt, it looks at Bird's
//     list first (look.go). The lease is renewed meanwhile (lease.go).
//  4. The result is recorded, in a transaction that it shares with others (result.go).
//
// A request that is left pending wakes its lane again. One that is past its deadline ends wherever it is in line.
package send

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// common is what all lanes of a worker share.
type common struct {
	worker   *worker.Worker
	trust    worker.Trust
	recorder *recorder
	sends    int
	// sending ends when the grace after a stop is over, or the worker's time is.
	sending context.Context
}

// Start has a worker send. A lane makes so many sends at once, and grace is their time after a stop.
func Start(w *worker.Worker, trust worker.Trust, sends int, grace time.Duration) {
	c := &common{worker: w, trust: trust, sends: sends, sending: w.Lingering(grace), recorder: newRecorder(w)}

	overdue, lanes := wait.NewSignal(), map[string]*lane{}
	w.Loop(overdue, "expiring entries", c.expire)
	w.Watch(func(work ledger.Work) {
		if work.Overdue {
			overdue.Raise()
		}
		for _, name := range work.Lanes {
			if lanes[name] == nil {
				lanes[name] = startLane(c, name)
			}
			lanes[name].wake.Raise()
		}
	})
}

// expire deals with some of the requests that are past their deadlines. It returns a time if there are more.
// It needs trust, as one that looks untried may have gone before a restore, and only Bird's list shows that.
func (c *common) expire() (next time.Time, err error) {
	w := c.worker
	tidy := func(wireKeys []string) error {
		_, err := c.trust.Write(func(tx *ledger.Tx) {
			before := tx.LockRequests(wireKeys)
			tx.Save(before, plan.TidyAll(before, w.Moment(tx)))
		})
		return err
	}
	overdue, err := ledger.Query(w.Context(), w.Ledger, (*ledger.Tx).Overdue)
	if len(overdue) == 0 {
		return next, err
	}
	if err := tidy(overdue); err != nil {
		return next, w.OneByOne(overdue, err, tidy)
	}
	if len(overdue) == ledger.Chunk {
		next = time.Now()
	}
	return next, nil
}
