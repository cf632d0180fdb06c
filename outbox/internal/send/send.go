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
// A request that is left pending wakes its lane again. One that is past its deadline ends wherever it is in line (expire.go).
package send

import (
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Config is what the lanes work with.
type Config struct {
	Worker *worker.Worker
	Trust  worker.Trust
	// Sender is asked only what it knows of the quotas. Each claim gets another from Trust.
	Sender bridge.Sender
	// Sends is how many a lane makes at once, and Grace is their time after a stop.
	Sends int
	Grace time.Duration
}

// Lanes is the [worker.Part] that sends.
type Lanes struct {
	config   Config
	common   *common
	endGrace func()
	overdue  wait.Signal

	mu     sync.Mutex
	byName map[string]*lane
}

// New returns one that has to be run.
func New(config Config) *Lanes {
	w := config.Worker
	sending, endGrace := wait.Lingering(w.Context(), config.Grace)
	return &Lanes{
		config:   config,
		common:   &common{worker: w, trust: config.Trust, sending: sending, recorder: newRecorder(w)},
		endGrace: endGrace,
		overdue:  wait.NewSignal(),
		byName:   map[string]*lane{},
	}
}

// Wake is that of [worker.Part]. It starts a lane at its first work.
func (s *Lanes) Wake(work ledger.Work) {
	if work.Overdue {
		s.overdue.Raise()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.Worker.Context().Err() != nil {
		return
	}
	for _, name := range work.Lanes {
		if s.byName[name] == nil {
			s.byName[name] = newLane(s.common, newLaneState(name, s.config.Sends, s.config.Sender))
			s.common.busy.Go(s.byName[name].run)
		}
		s.byName[name].wake.Raise()
	}
}

// Run is that of [worker.Part].
func (s *Lanes) Run() {
	defer s.endGrace()
	w := s.config.Worker
	w.Loop(s.overdue, "expiring entries", func() (time.Time, error) { return expire(w, s.config.Trust) })

	s.mu.Lock() // so that no lane is being started
	clear(s.byName)
	s.mu.Unlock()
	s.common.busy.Wait()
}
