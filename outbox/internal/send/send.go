// Package send takes entries from pending to accepted. What follows from each step is decided in package plan.
//
// Each of Bird's rate limits has a lane, and nothing in one lane waits for another. An entry goes this way:
//
//  1. The ledger wakes its lane (send.go, lane.go).
//  2. The lane claims it (claim.go). That is one transaction, which finds what room there is (room.go),
//     picks the requests (pick.go), and leases them. The same commit puts them in doubt.
//  3. The lane makes one attempt (attempt.go). For a request that is in doubt, it looks at Bird's
//     list first (look.go). The lease is renewed meanwhile (lease.go).
//  4. The result is recorded, in a transaction that it shares with others (result.go).
//
// A request that is left pending wakes its lane again. One that is past its deadline ends wherever it is in line.
package send

import (
	"sync"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Lanes is the [worker.Part] that sends.
type Lanes struct {
	common   *common
	endGrace func()
	overdue  wait.Signal

	mu     sync.Mutex
	byName map[string]*lane
}

// New returns one that has to be run. A lane makes so many sends at once, and grace is their time after a stop.
func New(w *worker.Worker, trust worker.Trust, sends int, grace time.Duration) *Lanes {
	sending, endGrace := wait.Lingering(w.Context(), grace)
	c := &common{worker: w, trust: trust, sends: sends, sending: sending, recorder: newRecorder(w)}
	return &Lanes{common: c, endGrace: endGrace, overdue: wait.NewSignal(), byName: map[string]*lane{}}
}

// Wake is that of [worker.Part]. It starts a lane at its first work.
func (s *Lanes) Wake(work ledger.Work) {
	if work.Overdue {
		s.overdue.Raise()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.common.worker.Context().Err() != nil {
		return
	}
	for _, name := range work.Lanes {
		if s.byName[name] == nil {
			s.byName[name] = newLane(s.common, name)
			s.common.busy.Go(s.byName[name].run)
		}
		s.byName[name].wake.Raise()
	}
}

// Run is that of [worker.Part].
func (s *Lanes) Run() {
	defer s.endGrace()
	s.common.worker.Loop(s.overdue, "expiring entries", s.expire)

	s.mu.Lock() // so that no lane is being started
	clear(s.byName)
	s.mu.Unlock()
	s.common.busy.Wait()
}

// expire deals with some of the requests that are past their deadlines. It returns a time if there are more.
// It needs trust, as one that looks untried may have gone before a restore, and only Bird's list shows that.
func (s *Lanes) expire() (next time.Time, err error) {
	w := s.common.worker
	tidy := func(wireKeys []string) error {
		_, err := s.common.trust.Write(func(tx *ledger.Tx) {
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
