package lookup

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

const (
	// pageInterval is that between reads of the newest page, and tick that between choices of a read.
	pageInterval, tick = time.Second, 100 * time.Millisecond
	// A read gets twice as long as the last one took, within these.
	leastTimeout, mostTimeout = 3 * time.Second, time.Minute
	// mostFailures in a row end a scan that has pages to lose.
	mostFailures = 5
	// forever is longer than any wait.
	forever = wire.ListLifetime
)

// watch is a watcher's work from when one search waits until none does.
type watch struct {
	*Watcher
	ctx  context.Context
	stop context.CancelFunc
	wake chan struct{}
	busy sync.WaitGroup

	searches map[*Search]bool
	scans    []*scan
	// pagedAt is when the last shared scan began, unless that failed.
	pagedAt time.Time
	// pause is zero unless the last read failed, and doubles with each further one.
	pause       time.Duration
	pausedUntil time.Time
}

// join has a search wait, and starts the watch if it is the first.
func (w *Watcher) join(ctx context.Context, s *Search, at, due time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watch == nil {
		w.watch = &watch{Watcher: w, wake: make(chan struct{}, 1), searches: map[*Search]bool{}}
		w.watch.ctx, w.watch.stop = context.WithCancel(context.Background())
		w.watch.busy.Go(w.watch.run)
	}
	if !w.watch.searches[s] || !s.due.Equal(due) {
		signal(w.watch.wake)
	}
	s.ctx, s.at, s.due = ctx, at, due
	w.watch.searches[s] = true
}

// Leave ends the search's wait. The last to leave ends the reads that are under way.
func (s *Search) Leave() {
	w := s.watcher
	w.mu.Lock()
	if watch := w.watch; watch != nil && watch.searches[s] {
		delete(watch.searches, s)
		if len(watch.searches) == 0 {
			watch.stop()
			w.watch = nil
			defer watch.busy.Wait()
		}
	}
	defer w.mu.Unlock()
	// What it has not taken is no news of its next wait.
	s.news, s.last = make(chan struct{}, 1), Reply{}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// run starts each read on a goroutine of its own, so that a silent one holds up nobody.
func (w *watch) run() {
	for w.ctx.Err() == nil {
		w.mu.Lock()
		now := time.Now()
		s, at := w.choose(now)
		wait := wire.Latest(at, w.pausedUntil).Sub(now)
		if wait <= 0 && w.ctx.Err() == nil {
			w.start(s, now)
		}
		w.mu.Unlock()
		select {
		case <-time.After(min(wait, tick)):
		case <-w.wake:
		case <-w.ctx.Done():
		}
	}
}

// start reads the next page of a scan, which can be new.
func (w *watch) start(s *scan, now time.Time) {
	if s.began.IsZero() {
		s.began = now
		for search := range w.searches {
			if s.filter == "" || slices.ContainsFunc(search.open(now), s.serves) {
				s.audience = append(s.audience, search)
			}
		}
		if s.filter == "" {
			w.pagedAt = now
		}
		w.scans = append(w.scans, s)
	}
	s.askedAt = now
	w.budget.spend(now)

	// The read is traced as a part of one call, but does not end with it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.audience[0].ctx))
	timeout := w.timeout
	w.busy.Go(func() {
		defer cancel()
		defer context.AfterFunc(w.ctx, cancel)()
		p, reply := readPage(ctx, w.read, w.list, s.filter, s.cursor, timeout)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.ctx.Err() == nil {
			w.finish(s, p, reply, time.Now())
			signal(w.wake)
		}
	})
}

// finish takes in the end of a read, and tells those whom it was for. It reports whether the scan goes on.
func (w *watch) finish(s *scan, p *page, reply Reply, now time.Time) bool {
	w.budget.learn(reply, now)
	if p != nil || reply.TimedOut {
		w.timeout = min(max(2*now.Sub(s.askedAt), leastTimeout), mostTimeout)
	}
	s.askedAt = time.Time{}
	s.audience = slices.DeleteFunc(s.audience, func(search *Search) bool { return !w.searches[search] })
	for _, search := range s.audience {
		search.last = reply
		signal(search.news)
	}
	if len(s.audience) > 0 && s.audience[0].Tell != nil {
		s.audience[0].reports = append(s.audience[0].reports, reply.Report)
	}

	if p == nil && w.failed(s, now) || p != nil && w.offer(s, p) {
		return true
	}
	w.scans = slices.DeleteFunc(w.scans, func(other *scan) bool { return other == s })
	for _, search := range s.audience {
		if s.filter != "" && s.pages >= maxPages && slices.ContainsFunc(search.open(s.began), s.serves) {
			search.tooMuch = true
		}
	}
	return false
}

// failed reports whether the scan's page is to be read again.
func (w *watch) failed(s *scan, now time.Time) bool {
	w.pause = min(max(2*w.pause, tick), w.longestPause)
	w.pausedUntil = now.Add(w.pause)
	if s.filter == "" && s.pages == 0 && s.began.Equal(w.pagedAt) {
		w.pagedAt = time.Time{}
	}
	for _, search := range s.audience {
		search.failures++
	}
	s.failures++
	return len(s.audience) > 0 && s.pages > 0 && s.failures < mostFailures
}

// offer hands a page on, and reports whether the scan is to read another.
func (w *watch) offer(s *scan, p *page) bool {
	w.hasAnswered, w.pause, w.pausedUntil = true, 0, time.Time{}
	s.pages, s.failures, s.cursor = s.pages+1, 0, p.next
	span := p.newest.Sub(p.oldest)
	if s.isAtTheTop() {
		w.notePage(p, s.began)
		if w.pageSpan = s.began.Add(p.skew).Sub(p.oldest); p.next == "" {
			w.pageSpan = forever
		}
	}

	wanted := needs{}
	for _, search := range s.audience {
		search.take(s, p)
		for _, f := range search.open(s.began) {
			if s.willRead(search, f) {
				wanted.add(f, p.oldest.Sub(search.Horizon(p.skew)), span)
			}
		}
	}
	if s.filter != "" {
		return len(wanted) > 0 && s.pages < max(maxPages, len(w.searches))
	}
	return wanted.areWorthAPage(s.pages)
}
