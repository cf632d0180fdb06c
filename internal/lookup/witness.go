package lookup

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/transport"
)

// A witness is a message that Bird accepted shortly before a doubt. While the list shows
// neither it nor any later row, the list is behind, and its silence means nothing.

// recent is how long an acceptance can be a witness, and how long a lag is remembered.
const recent = 2 * time.Minute

// witnesses is what a watcher knows of its list's lag.
type witnesses struct {
	// The last acceptance is kept as it came, as few are ever needed.
	route      channel.Route
	answer     []byte
	date       string
	acceptedAt time.Time

	// lag is the longest that a witness was seen to be missing, as of lagAt.
	lag   time.Duration
	lagAt time.Time
}

type witness struct {
	id string
	// createdAt is by Bird's clock, and acceptedAt by ours.
	createdAt, acceptedAt time.Time
	// missingAt is when the list last lacked it.
	missingAt time.Time
}

// Accepted notes an answer with which Bird has just taken a new message.
func (w *Watcher) Accepted(route channel.Route, answer transport.Response, at time.Time) {
	if !w.list.HasReference { // a call's leg may never register
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.route, w.answer, w.date, w.acceptedAt = route, append(w.answer[:0], answer.Body...), answer.Header.Get("Date"), at
}

// TakeWitness picks the one for an attempt that began at a time, unless the search is
// still waiting for an earlier one.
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
		s.witness = &witness{id: last.ID, createdAt: cmp.Or(last.CreatedAt, date, w.acceptedAt), acceptedAt: w.acceptedAt}
	}
}

// checkWitness lets the witness go once a scan of the whole list has caught up with it.
func (s *Search) checkWitness(shared *scan) {
	wanted := s.witness
	switch {
	case wanted == nil:
	case !wanted.shownBy(shared):
		wanted.missingAt = shared.began
		s.watcher.noteLag(shared.began.Sub(wanted.acceptedAt))
	case wanted.missingAt.IsZero():
		s.witness = nil
	default:
		// The lag lies between these two. After a gap in the reading, the longer says more
		// of the gap than of the list, so the wait of 1.5 times the lag only has to reach it.
		atLeast, atMost := wanted.missingAt.Sub(wanted.acceptedAt), shared.began.Sub(wanted.acceptedAt)
		s.lag, s.witness = max(min(atMost, atLeast+time.Second), atMost*2/3), nil
	}
}

func (w *witness) shownBy(s *scan) bool {
	if !s.newest.Before(w.createdAt) {
		return true
	}
	for _, rows := range s.rows {
		if slices.ContainsFunc(rows, func(row *proof.Outline) bool { return row.ID == w.id }) {
			return true
		}
	}
	return false
}

func (w *Watcher) noteLag(lag time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if lag >= w.lag || time.Since(w.lagAt) > recent {
		w.lag, w.lagAt = lag, time.Now()
	}
}

// recentLag returns what other searches have seen. The next call's own witness is often
// old enough to be listed already.
func (w *Watcher) recentLag() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.lagAt) > recent {
		return 0
	}
	return w.lag
}
