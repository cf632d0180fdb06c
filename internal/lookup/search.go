package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// maxPages bounds a scan, unless it is for more than that many.
const maxPages = 10

// ErrTooMuch means that a search gave up before it had read back to the doubt.
var ErrTooMuch = fmt.Errorf("over %d recent messages share its reference or its recipient", maxPages*wire.MaxPageSize)

// Search looks for one request. It is for one goroutine.
type Search struct {
	// Sought can be brought up to date while the search does not wait, but for its messages.
	proof.Sought
	// Tell, if set, is given each read that is reported to this search, within [Search.Look].
	Tell func(context.Context, transport.Attempt)

	watcher    *Watcher
	filters    []*filter
	references map[string]bool
	// thorough reads on past proof.
	thorough bool
	news     chan struct{}

	// These are of the last look. Reads take their context's values from ctx.
	ctx     context.Context
	at, due time.Time

	// rows are oldest first.
	rows     []*proof.Outline
	evidence proof.Evidence
	skew     time.Duration
	isDated  bool
	witness  *witness
	lag      time.Duration
	tooMuch  bool
	// pagedAt is when the last shared scan began that gave it a page. It stays at the first that found it ready.
	pagedAt time.Time
	// last is the last reply to a read for it, and failures counts those in a row that were no page.
	last     Reply
	failures int
	reports  []transport.Attempt
}

// filter narrows the list to what could be some of the sent messages.
type filter struct {
	query    string
	messages []int
	// readAt is when the last scan began that had all of its rows.
	readAt time.Time
}

// Search returns one, which does not wait yet.
func (w *Watcher) Search(sought proof.Sought) *Search {
	s := &Search{Sought: sought, watcher: w, references: map[string]bool{}, news: make(chan struct{}, 1)}
	byQuery := map[string]*filter{}
	for i, sent := range sought.Sent {
		query := sent.Query()
		if byQuery[query] == nil {
			byQuery[query] = &filter{query: query}
			s.filters = append(s.filters, byQuery[query])
		}
		byQuery[query].messages = append(byQuery[query].messages, i)
		s.references[sent.Reference] = true
	}
	return s
}

// Result is what a look has found.
type Result struct {
	doubt.Finding
	proof.Evidence
	// Obstacle says what stands in the way of a resend. It is nil for proof, and for nothing at all.
	Obstacle error
}

// Look waits for the next news of the request, or for the end of ctx. Pages are read for it
// from at, and a whole reading from due. The search goes on waiting until [Search.Leave].
func (s *Search) Look(ctx context.Context, at, due time.Time) Result {
	s.watcher.join(ctx, s, at, due)
	select {
	case <-s.news:
	case <-ctx.Done():
	}
	s.watcher.mu.Lock()
	result, reports := s.result(time.Now()), s.reports
	s.reports = nil
	s.watcher.mu.Unlock()
	for _, report := range reports {
		s.Tell(ctx, report)
	}
	return result
}

// ReadAll reads every row that may be the request's, at once and on the caller's goroutine.
// It stops at the first read that fails.
func ReadAll(ctx context.Context, list *channel.List, sought proof.Sought, read Reader) (proof.Evidence, error) {
	s := NewLists(read, 0).Watcher(list).Search(sought)
	s.thorough, s.due = true, time.Now()
	w := &watch{Watcher: s.watcher, searches: map[*Search]bool{s: true}}
	follow := func(filter string) {
		walk := &scan{filter: filter, audience: []*Search{s}, began: time.Now()}
		for more := true; more && s.last.Err == nil; {
			p, reply := readPage(ctx, read, list, filter, walk.cursor, leastTimeout)
			more = w.finish(walk, p, reply, time.Now())
		}
	}
	if len(s.filters) >= filtersPerPage {
		follow("")
	}
	for _, f := range s.open(time.Now()) {
		follow(f.query)
	}
	if s.tooMuch {
		return s.evidence, cmp.Or(s.last.Err, ErrTooMuch)
	}
	return s.evidence, s.last.Err
}

// take is offered a page of a scan that began for the search.
func (s *Search) take(from *scan, p *page) {
	s.skew, s.isDated, s.failures = p.skew, p.isDated, 0
	for reference := range s.references {
		for _, row := range p.rows[reference] {
			if s.Resembles(row) {
				s.rows = slices.DeleteFunc(s.rows, func(known *proof.Outline) bool { return known.ID == row.ID && known.LegID == row.LegID })
				s.rows = slices.Insert(s.rows, 0, row)
			}
		}
	}
	slices.SortStableFunc(s.rows, func(a, b *proof.Outline) int { return a.CreatedAt.Compare(b.CreatedAt) })
	s.evidence = s.Weigh(s.rows, s.skew)

	if from.isAtTheTop() && (s.pagedAt.Before(s.due) || s.witness != nil) {
		s.pagedAt = from.began
		s.checkWitness(p, from.began)
	}
	if s.witness == nil && p.reaches(s.Horizon(s.skew)) {
		for _, f := range s.filters {
			if from.serves(f) {
				f.readAt = wire.Latest(f.readAt, from.began)
			}
		}
	}
}

// matters reports whether a filter has messages that are still looked for.
func (s *Search) matters(f *filter) bool {
	return s.thorough || s.evidence.Proof == nil || slices.ContainsFunc(f.messages, func(i int) bool { return s.evidence.Proof[i] == nil })
}

// isReady reports whether a whole reading that begins at a time would be of use.
func (s *Search) isReady(at time.Time) bool {
	return !s.due.After(at) && s.witness == nil && !s.tooMuch
}

// open returns the filters that want a scan which begins at a time.
func (s *Search) open(at time.Time) (open []*filter) {
	for _, f := range s.filters {
		if s.isReady(at) && (f.readAt.IsZero() || f.readAt.Before(s.due)) && s.matters(f) {
			open = append(open, f)
		}
	}
	return open
}

var errBehind = errors.New("it is not resent, as Bird's list is behind: it lacks a message that was accepted earlier")

func (s *Search) result(now time.Time) Result {
	w := s.watcher
	r := Result{Evidence: s.evidence}
	r.Finding = doubt.Finding{Ended: now, RetryAt: s.last.RetryAt, Lag: max(s.lag, w.recentLag(now)), HasAnswered: w.hasAnswered, AsOf: now}
	if s.isDated {
		r.EndedByBird = now.Add(s.skew).Truncate(time.Millisecond)
	}
	for _, f := range s.filters {
		if s.matters(f) && f.readAt.Before(r.AsOf) {
			r.AsOf = f.readAt
		}
	}

	const mostNamed = 10
	switch ids := r.MayBeOurs; {
	case r.Proven():
		r.Sight = doubt.Proof
	case len(ids) > 0:
		r.Sight = doubt.ShortOfProof
		r.Obstacle = fmt.Errorf("it is not resent, as Bird lists what may be it, but no proof of all of it: %s", strings.Join(ids[:min(len(ids), mostNamed)], " "))
	case s.last.Err != nil:
		r.Sight, r.Obstacle = s.last.Sight, unreadable(s.last.Err)
	case s.last.Status == 0:
		r.Sight = doubt.NotLooked
	case s.witness != nil:
		r.Sight, r.Obstacle = doubt.Behind, errBehind
	case s.tooMuch:
		r.Sight, r.Obstacle = doubt.TooMuch, unreadable(ErrTooMuch)
	default:
		r.Sight = doubt.Nothing
	}
	return r
}

// unreadable does not unwrap to the read's own error, whose status would be taken for that of the send.
func unreadable(read error) error {
	return errors.New("it is not resent, as Bird's list could not be read: " + read.Error())
}
