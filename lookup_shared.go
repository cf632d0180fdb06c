package bird

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/settings"
)

const (
	// crowd is how many filters have to be wanted at once before pages are shared.
	crowd = 4
	// maxSharedPages bounds the memory of a shared scan, at about 40 MB.
	maxSharedPages = 400
	// keepShared is how long a shared scan is kept after its last use.
	keepShared = time.Minute
)

// sharedList lets a client's searches share the pages of one list. A read for each
// of 100 references would use most of a minute's quota, where a few unfiltered
// pages show them all.
//
// Searches take turns, in the order of arrival. Each goes on with the scan of the
// one before, if that began late enough for it.
type sharedList struct {
	// wanted counts the filters of the searches under way, and waiting those of
	// the searches that have yet to finish their turn.
	wanted, waiting atomic.Int64

	// scans counts those begun, and failures the reads that failed.
	scans, failures atomic.Int64

	// turn is held to use the fields below.
	turn    chan struct{}
	scan    *scan
	failure error // the last
	forget  *time.Timer
}

func newSharedList() *sharedList { return &sharedList{turn: make(chan struct{}, 1)} }

func (c *Client) sharedList(l *channel.List, s *settings.Settings) *sharedList {
	if s.Header["Authorization"] != nil || s.Header["X-Workspace-Id"] != nil {
		return newSharedList() // a request through RoundTripper, perhaps of another workspace
	}
	return c.lists[l]
}

// join counts a search's filters as wanted, until leave is called.
func (l *sharedList) join(filters int) (leave func()) {
	l.wanted.Add(int64(filters))
	return func() { l.wanted.Add(-int64(filters)) }
}

// read returns what shared pages show of a search. It reads no more of them than
// there are filters waiting, as each filter could be had for one read.
func (l *sharedList) read(ctx context.Context, s *search, filters int, notBefore time.Time) (sighting, error) {
	if l.wanted.Load() < crowd || !s.listing.HasReference {
		return sighting{}, nil
	}
	scans, failures := l.scans.Load(), l.failures.Load()
	l.waiting.Add(int64(filters))
	defer l.waiting.Add(-int64(filters))
	select {
	case l.turn <- struct{}{}:
		defer l.endTurn()
	case <-ctx.Done():
		return sighting{}, newError(&Operation{Method: http.MethodGet, Path: s.listing.Path}, contextError(ctx))
	}

	if l.failures.Load() != failures { // or each search in line would wait for its own
		return sighting{}, l.failure
	}

	// A scan will do if it began after this search did, or after the time that matters.
	if l.scan == nil || l.scans.Load() == scans && !l.scan.began.After(notBefore) {
		l.scan = &scan{began: time.Now()}
		l.scans.Add(1)
	}
	for !l.scan.covers(s.Doubt) && l.scan.pages < min(int(l.waiting.Load()), maxSharedPages) {
		if err := s.readPage(ctx, l.scan); err != nil {
			l.failed(ctx, err)
			return sighting{}, err
		}
	}
	return sighting{rows: l.scan.rowsFor(s.Sent), skew: l.scan.skew, complete: l.scan.covers(s.Doubt)}, nil
}

func (l *sharedList) failed(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return // that is no news for the others
	}
	l.failure = err
	l.failures.Add(1)
	if failed, ok := asError(err); !ok || !failed.transient { // such as a cursor that has expired
		l.scan = nil
	}
}

func (l *sharedList) endTurn() {
	if l.forget != nil {
		l.forget.Stop()
	}
	l.forget = time.AfterFunc(keepShared, func() {
		select {
		case l.turn <- struct{}{}:
			l.scan = nil
			<-l.turn
		default: // it is in use again
		}
	})
	<-l.turn
}
