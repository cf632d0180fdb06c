package lookup

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// recent is how long an acceptance can be a witness, and how long a lag is remembered.
const recent = 2 * time.Minute

// lagGauge is what a watcher knows of its list's lag.
type lagGauge struct {
	// The last acceptance is kept as it came, as few are ever needed.
	route      channel.Route
	answer     []byte
	date       string
	acceptedAt time.Time
	took       time.Duration

	// previous is the newest page as it was at previousAt, without its rows.
	previous   page
	previousAt time.Time
	// lags are those seen lately, each shorter than the one before it.
	lags []seenLag
}

type seenLag struct {
	lag time.Duration
	at  time.Time
}

// witness is a message that Bird accepted shortly before a doubt. While the list shows
// neither it nor any later row, the list is behind, and its silence means nothing.
type witness struct {
	id string
	// created is when it can have been, by Bird's clock. A batch's answer does not say.
	created wire.Span
	// acceptedAt is by our clock.
	acceptedAt time.Time
	// backdated is how much earlier than the witness a row can be, and still show that the list has caught up.
	backdated  time.Duration
	wasMissing bool
}

// Accepted notes the answer to an attempt with which Bird has just taken a new message.
func (w *Watcher) Accepted(route channel.Route, answer transport.Response, began, ended time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.route, w.acceptedAt, w.took = route, ended, ended.Sub(began)
	w.answer, w.date = append(w.answer[:0], answer.Body...), wire.HeaderValue(answer.Header, "Date")
}

// TakeWitness picks the one for an attempt that began at a time, unless the search still waits for an earlier one.
func (s *Search) TakeWitness(began time.Time) {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.witness != nil || w.acceptedAt.IsZero() || began.Sub(w.acceptedAt) > recent {
		return
	}
	if receipts := w.route.Receipts(w.answer); len(receipts) > 0 {
		last := receipts[len(receipts)-1]
		date, _ := http.ParseTime(w.date)
		answeredAt := cmp.Or(date, w.acceptedAt)
		created := wire.Span{Since: cmp.Or(last.CreatedAt, answeredAt.Add(-w.took)), Until: cmp.Or(last.CreatedAt, answeredAt)}
		s.witness = &witness{id: last.ID, created: created, acceptedAt: w.acceptedAt}
	}
}

// BackdateWitness has a witness that was accepted after a time ask only for a row as late as that time.
// It is for a search that cannot stay: under a steady lag, each new one would find its new witness missing.
func (s *Search) BackdateWitness(to time.Time) {
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	if s.witness == nil {
		return
	}
	s.witness.backdated = max(s.witness.acceptedAt.Sub(to), 0)
	if s.witness.isMetBy(&s.watcher.previous) { // which saves a read
		s.witness = nil
	}
}

// isMetBy reports whether a newest page has caught up with the witness.
func (w *witness) isMetBy(p *page) bool {
	_, listed := p.ids[w.id]
	hasALaterRow := !p.newest.Add(w.backdated).Before(w.created.Until)
	mayBeFurtherDown := p.next != "" && !p.oldest.Before(w.created.Since)
	return listed || hasALaterRow || mayBeFurtherDown
}

// checkWitness lets the witness go once the newest page, as of a time, has caught up with it.
func (s *Search) checkWitness(p *page, asOf time.Time) {
	if s.witness == nil {
		return
	}
	age := asOf.Sub(s.witness.acceptedAt)
	if !s.witness.isMetBy(p) {
		s.witness.wasMissing = true
		s.watcher.noteLag(age, asOf)
		return
	}
	if s.witness.wasMissing {
		s.lag = age * 2 / 3 // the lag can be as long as that age, so the wait of 1.5 times this has to reach it
	}
	s.witness = nil
}

// notePage measures the lag of each row that the newest page lacked when it was read before.
func (g *lagGauge) notePage(p *page, asOf time.Time) {
	missingAt := wire.Latest(g.previous.newest, g.previousAt.Add(g.previous.skew))
	for id, createdAt := range p.ids {
		_, wasListed := g.previous.ids[id]
		if !wasListed && !createdAt.IsZero() && asOf.Sub(g.previousAt) < recent && g.previous.reaches(createdAt) {
			g.noteLag(missingAt.Sub(createdAt), asOf)
		}
	}
	g.previous, g.previousAt = *p, asOf
	g.previous.rows = nil
}

func (g *lagGauge) noteLag(lag time.Duration, at time.Time) {
	g.lags = slices.DeleteFunc(g.lags, func(seen seenLag) bool { return seen.lag <= lag || at.Sub(seen.at) > recent })
	g.lags = append(g.lags, seenLag{lag, at})
}

func (g *lagGauge) recentLag(now time.Time) time.Duration {
	for _, seen := range g.lags {
		if now.Sub(seen.at) <= recent {
			return seen.lag
		}
	}
	return 0
}
