package ledger

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// scrubPatience is how long a caller waits for the readers of the database's log.
	scrubPatience = 10 * time.Second
	scrubInterval = 100 * time.Millisecond
)

// Scrub clears the database's log of what was erased. If a reader outlasts its patience, that is
// no error: it goes on trying in the background, until the ledger is closed.
func (l *Ledger) Scrub(ctx context.Context) error { return l.scrub(ctx, scrubPatience) }

// TryScrub makes one try, for a caller that does not know whether anything was erased.
func (l *Ledger) TryScrub(ctx context.Context) error {
	_, err := l.store.db.Scrub(ctx)
	return database.WithContextError(ctx, err)
}

func (l *Ledger) scrub(ctx context.Context, patience time.Duration) error {
	for start := time.Now(); ; wait.Sleep(ctx, scrubInterval) {
		isClear, err := l.store.db.Scrub(ctx)
		if isClear {
			return nil
		}
		if err == nil && time.Since(start) < patience {
			continue
		}
		l.scrubs.plan()
		if err != nil {
			return fmt.Errorf("clearing the database's log of what was erased: %w", database.WithContextError(ctx, err))
		}
		return nil
	}
}

// scrubs makes those that their callers could not wait for. It has a goroutine only while one is owed.
type scrubs struct {
	db      database.Database
	open    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// isPlanned is set while a try has yet to begin.
	isPlanned bool
}

func newScrubs(db database.Database) *scrubs {
	open, stop := context.WithCancel(context.Background())
	return &scrubs{db: db, open: open, stop: stop}
}

func (s *scrubs) plan() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isPlanned && s.open.Err() == nil {
		s.isPlanned = true
		s.running.Go(s.try)
	}
}

func (s *scrubs) try() {
	wait.Sleep(s.open, 5*scrubInterval)
	s.mu.Lock()
	s.isPlanned = false
	s.mu.Unlock()
	if isClear, _ := s.db.Scrub(s.open); !isClear {
		s.plan()
	}
}

func (s *scrubs) close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}
