package lookup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/pace"
)

// pass is one reading of the list for a search.
type pass struct {
	search *Search
	// after is the time after which a scan must have begun to be of use.
	after time.Time
	// thorough reads on past proof, and leaves pacing and retries to the reader.
	thorough bool
	need     doubt.Need
	// paid is set if the budget has allowed the next read.
	paid bool
	// hasRead is set once it has had a page.
	hasRead bool
}

// run reads shared pages if those are worth it or the witness needs them, and then the
// filters for what they leave open.
func (p *pass) run(ctx context.Context) Result {
	s := p.search
	var seen sighting
	if most := s.watcher.pagesWorthReading(s.Doubt); most > 0 || s.witness != nil {
		var failure *Failure
		seen, failure = s.watcher.readShared(ctx, p, max(most, 1))
		if r := p.result(seen, failure); failure != nil || seen.complete || s.witness != nil || !p.thorough && r.Proven() {
			return r
		}
	}
	if failure := p.begin(); failure != nil {
		return p.result(seen, failure)
	}

	found, complete := seen.evidenceFor(&s.Sought), true
	seen.asOf = time.Time{} // whatever the pages left open, the filters show as it is now
	for _, f := range s.filters {
		if !slices.ContainsFunc(f.messages, func(i int) bool { return found.Proof[i] == nil }) {
			continue
		}
		var failure *Failure
		if seen, failure = p.follow(ctx, newScan(f.query), seen, maxFilteredPages); failure != nil {
			return p.result(seen, failure)
		}
		complete = complete && seen.complete
	}
	seen.complete = complete
	return p.result(seen, nil)
}

func (p *pass) result(seen sighting, failure *Failure) Result {
	return Result{Evidence: seen.evidenceFor(&p.search.Sought), Complete: seen.complete && failure == nil, Failure: failure, asOf: seen.asOf}
}

// follow reads on in a scan until it is far enough or has so many pages, and adds its rows to seen.
func (p *pass) follow(ctx context.Context, s *scan, seen sighting, most int) (sighting, *Failure) {
	sought := &p.search.Sought
	for {
		sofar := seen.with(s, sought)
		if sofar.complete || s.pages >= most || !p.thorough && sofar.evidenceFor(sought).Proven() {
			return sofar, nil
		}
		if failure := p.readOn(ctx, s); failure != nil {
			return sofar, failure
		}
	}
}

// A page is read again so many times, each after a longer pause, or after the wait that
// Bird names if that is short.
const (
	mostRereads       = 5
	rereadPause       = 100 * time.Millisecond
	longestRereadWait = time.Minute
)

// readOn reads a scan's next page, and insists if giving up would lose other pages. A batch
// can take a read for each message, so on a bad day no look would otherwise get to its end.
func (p *pass) readOn(ctx context.Context, s *scan) *Failure {
	for rereads := 0; ; rereads++ {
		failure := p.readPage(ctx, s)
		if failure == nil {
			p.hasRead = true
			return nil
		}
		hasPagesToLose := p.hasRead || s.pages > 0
		wait := max(time.Until(failure.RetryAt), time.Duration(rereads)*rereadPause)
		if p.thorough || !hasPagesToLose || !failure.Sight.MayPass() || rereads == mostRereads || wait > longestWait(ctx) {
			return failure
		}
		if pace.Sleep(ctx, wait); ctx.Err() != nil {
			return failure
		}
	}
}

func longestWait(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(time.Until(deadline), longestRereadWait)
	}
	return longestRereadWait
}

var errBudget = errors.New("look-ups have used their half of its quota")

// begin asks the budget for a new scan.
func (p *pass) begin() *Failure {
	if p.thorough {
		return nil
	}
	if wait := p.search.watcher.budget.take(starting[p.need]); wait > 0 {
		// Another search's pages may show the request before then.
		return &Failure{Sight: doubt.OutOfQuota, Err: errBudget, RetryAt: time.Now().Add(min(wait, time.Second))}
	}
	p.paid = true
	return nil
}

func (p *pass) readPage(ctx context.Context, s *scan) *Failure {
	w := p.search.watcher
	for !p.paid && !p.thorough {
		wait := w.budget.take(continuing)
		if wait == 0 {
			break
		}
		if pace.Sleep(ctx, wait); ctx.Err() != nil {
			return &Failure{Sight: doubt.OutOfQuota, Err: errBudget}
		}
	}
	p.paid = false

	answer, failure := p.search.read(ctx, s.nextPath(w.list))
	if failure != nil && failure.Sight == doubt.OutOfQuota && !p.thorough {
		w.budget.refund()
	}
	if w.budget.learn(answer.Header); failure != nil {
		return failure
	}
	if failure := s.add(w.list, answer); failure != nil {
		return failure
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answered = time.Now()
	return nil
}
