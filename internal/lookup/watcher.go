package lookup

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/proof"
)

const (
	// maxSharedPages bounds the memory of a shared scan, at about 40 MB.
	maxSharedPages = 400
	// keepShared is how long a shared scan, and what it showed of the list's size, is kept.
	keepShared = time.Minute
	// scanSpacing is the least time between the shared scans of calls that wait anyway,
	// however large the quota.
	scanSpacing = 250 * time.Millisecond
)

// Watcher reads one list for all of a client's searches. A read for each of 100 references
// would use most of a minute's quota, where a few unfiltered pages show them all.
//
// Searches that share pages take turns. Each goes on with the scan of the one before, if
// that began late enough for it.
type Watcher struct {
	list   *channel.List
	budget *budget

	// wanted counts the filters of the open searches.
	wanted atomic.Int64
	// events orders the starts and the failures of shared scans.
	events atomic.Int64

	mu       sync.Mutex
	answered time.Time
	// pageSpan is the time that one page went back, when a scan last fell short, at shortAt.
	pageSpan time.Duration
	shortAt  time.Time
	witnesses

	// turn is held to use the fields below.
	turn   chan struct{}
	shared *sharedScan
	forget *time.Timer
}

type sharedScan struct {
	*scan
	// failure is set once it cannot go on.
	failure *Failure
	// started and failed are its places among the watcher's events.
	started, failed int64
}

// pagesWorthReading returns how many shared pages may be read for a doubt: no more than
// there are filters wanted, as each filter could be had for one read. It is zero if the
// filters are likely to take fewer.
func (w *Watcher) pagesWorthReading(doubt proof.Period) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	most := min(int(w.wanted.Load()), maxSharedPages)
	if most < 2 || time.Since(w.shortAt) < keepShared && time.Since(doubt.Start()) > w.pageSpan*time.Duration(most) {
		return 0
	}
	return most
}

func (w *Watcher) fellShort(s *scan) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The skew is only known to a second, and a burst of rows says little about the rate.
	w.pageSpan, w.shortAt = max(s.began.Add(s.skew).Sub(s.oldest), time.Second)/time.Duration(s.pages), time.Now()
}

func (w *Watcher) lastAnswered() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answered
}

var errInLine = errors.New("the look-up was still waiting for another's read")

// readShared returns what at most so many shared pages show of a search.
func (w *Watcher) readShared(ctx context.Context, p *pass, most int) (sighting, *Failure) {
	arrived, arrivedAt := w.events.Load(), time.Now()
	select {
	case w.turn <- struct{}{}:
		defer w.endTurn()
	case <-ctx.Done():
		if w.lastAnswered().After(arrivedAt) {
			return sighting{}, &Failure{Sight: doubt.OutOfQuota, Err: errInLine}
		}
		return sighting{}, &Failure{Sight: doubt.Failing, Err: errInLine}
	}

	s := w.shared
	lateEnough := s != nil && (s.started > arrived || s.began.After(p.after))
	switch {
	case s != nil && s.failure != nil && (s.failed > arrived || lateEnough && !p.thorough):
		return sighting{asOf: s.began}, s.failure // or each search in line would wait for its own
	case !lateEnough || s.failure != nil:
		if failure := p.begin(); failure != nil {
			return sighting{}, failure
		}
		if s != nil && !p.thorough && p.need != doubt.Optional {
			pace.Sleep(ctx, time.Until(s.began.Add(scanSpacing)))
		}
		s = &sharedScan{scan: newScan(nil), started: w.events.Add(1)}
		w.shared = s
	}

	seen, failure := p.follow(ctx, s.scan, sighting{}, most)
	switch {
	case failure == nil:
		p.search.checkWitness(s.scan)
		if !seen.complete && s.pages >= most {
			w.fellShort(s.scan)
		}
	case failure.Sight != doubt.OutOfQuota && ctx.Err() == nil: // else another search can go on with it
		s.failure, s.failed = failure, w.events.Add(1)
	}
	return seen, failure
}

func (w *Watcher) endTurn() {
	if w.forget != nil {
		w.forget.Stop()
	}
	w.forget = time.AfterFunc(keepShared, func() {
		select {
		case w.turn <- struct{}{}:
			w.shared = nil
			<-w.turn
		default: // it is in use again
		}
	})
	<-w.turn
}
