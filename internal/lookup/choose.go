package lookup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// mostAtOnce bounds the reads under way, so that a burst gathers and shares its pages.
const mostAtOnce = 4

// choose returns the scan whose page is to be read next, and from when. In order, that is one
// which has begun, one for the searches that are due, and the newest page.
func (w *watch) choose(now time.Time) (*scan, time.Time) {
	if i := slices.IndexFunc(w.scans, func(s *scan) bool { return s.askedAt.IsZero() }); i >= 0 {
		return w.scans[i], w.budget.nextRead(now, true) // all else waits for it
	}
	// Nobody waits for a read that has gone silent.
	live := slices.DeleteFunc(slices.Clone(w.scans), func(s *scan) bool { return now.Sub(s.askedAt) >= w.timeout/3 })

	var first *Search
	next, shareable, pageAt := &scan{}, needs{}, now.Add(forever)
	for s := range w.searches {
		if !s.isReady(now) {
			pageAt = wire.Earliest(pageAt, wire.Latest(s.at, w.pagedAt.Add(pageInterval)))
		}
		open, unpaged := s.open(now), s.pagedAt.Before(s.due)
		if s.due.After(now) {
			pageAt = wire.Earliest(pageAt, s.due) // to choose again
		} else if s.witness != nil && unpaged {
			open = []*filter{{}} // only the newest page can show that the list has caught up
		}
		for _, f := range open {
			if slices.ContainsFunc(live, func(by *scan) bool { return by.willRead(s, f) && slices.Contains(by.audience, s) }) {
				continue
			}
			if unpaged {
				shareable.add(f, now.Add(s.skew).Sub(s.Horizon(s.skew)), w.pageSpan)
			}
			if first == nil || s.goesBefore(first) {
				first, next.filter = s, f.query
			}
		}
	}

	switch {
	case first == nil || len(live) >= mostAtOnce:
		return &scan{}, wire.Latest(pageAt, w.budget.nextRead(now, false))
	case shareable.areWorthAPage(0):
		next.filter = ""
	}
	return next, w.budget.nextRead(now, first.deadline().Sub(now) <= leastTimeout)
}

// goesBefore puts the earliest deadline first, but a search last whose reads keep failing.
func (s *Search) goesBefore(other *Search) bool {
	return cmp.Or(s.failures/mostFailures-other.failures/mostFailures, s.deadline().Compare(other.deadline())) < 0
}

func (s *Search) deadline() time.Time {
	deadline, _ := s.ctx.Deadline()
	return cmp.Or(deadline, s.due.Add(forever))
}

// needs has, by its query, how many shared pages would settle each filter.
type needs map[string]int64

// add notes a filter whose rows go back so far, if each page spans so much time.
func (n needs) add(f *filter, distance, pageSpan time.Duration) {
	n[f.query] = max(n[f.query], int64(distance/max(pageSpan, time.Millisecond))+1)
}

// filtersPerPage filters are worth a shared page whatever the estimate, as the rows of a burst say little of the rate before it.
const filtersPerPage = 4

// areWorthAPage reports whether shared pages are likely to take fewer reads than the filters, when so many have been read.
func (n needs) areWorthAPage(read int) bool {
	for cheaper, pages := range slices.Sorted(maps.Values(n)) {
		if pages <= int64(cheaper) {
			return read < max(len(n), maxPages)
		}
	}
	return read < len(n)/filtersPerPage
}
