package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// maxFilteredPages bounds the pages read for one filter.
const maxFilteredPages = 10

// ErrTooMuch means that a search gave up before it had read back to the doubt.
var ErrTooMuch = fmt.Errorf("over %d recent messages share its reference or its recipient", maxFilteredPages*wire.MaxPageSize)

// Search looks for one request. It is for one goroutine.
type Search struct {
	// Sought can be brought up to date between looks, but for its messages.
	proof.Sought

	watcher *Watcher
	read    Reader
	filters []filter
	// witness is nil unless the list has yet to show it. lag is what the last one showed.
	witness *witness
	lag     time.Duration
}

// filter narrows the list to what could be some of the sent messages.
type filter struct {
	query    url.Values
	messages []int
}

// Search opens one, which the caller closes.
func (w *Watcher) Search(sought proof.Sought, read Reader) *Search {
	s := &Search{Sought: sought, watcher: w, read: read}
	places := map[string]int{}
	for i, sent := range sought.Sent {
		query := sent.Filter
		if sent.Reference != "" {
			query = url.Values{"reference": {sent.Reference}}
		}
		place, known := places[query.Encode()]
		if !known {
			place, places[query.Encode()] = len(s.filters), len(s.filters)
			s.filters = append(s.filters, filter{query: query})
		}
		s.filters[place].messages = append(s.filters[place].messages, i)
	}
	w.wanted.Add(int64(len(s.filters)))
	return s
}

// SetDoubt tells the search what is known of the request.
func (s *Search) SetDoubt(known doubt.State) {
	// A doubt cannot begin in the future, so a clock that said so was ahead.
	s.Doubt = proof.Period{From: wire.Earliest(known.Since, time.Now()), To: known.Since.Add(wire.KeyLifetime)}
	s.RanUntil, s.Conflict = cmp.Or(known.Until, known.Resumed), known.Conflict
	if known.OtherClock {
		s.Doubt.Clock = proof.OtherProcess
	} else if !known.Resumed.IsZero() {
		s.Doubt.Clock = proof.EarlierCall
	}
}

// Close ends the search.
func (s *Search) Close() { s.watcher.wanted.Add(-int64(len(s.filters))) }

// Result is what a reading of the list showed.
type Result struct {
	proof.Evidence
	// Complete is false if there was too much to read, so that finding nothing says nothing.
	Complete bool
	// Failure is set if a read failed. The evidence is then that of the pages before it.
	Failure *Failure

	asOf time.Time
}

// ReadAll reads every row that may be the request's, as the list is at some time after the
// given one. It is for a caller that has asked for just that, so it is not paced.
func (s *Search) ReadAll(ctx context.Context, after time.Time) Result {
	return (&pass{search: s, after: after, thorough: true}).run(ctx)
}

// Look is one look of a call in doubt. It reads no further than proof. Unless it finds that
// or nothing at all, the error says what stands in the way of a resend.
func (s *Search) Look(ctx context.Context, step doubt.Step) (doubt.Finding, proof.Evidence, error) {
	r := (&pass{search: s, after: step.After, need: step.Need}).run(ctx)
	f := doubt.Finding{AsOf: r.asOf, Ended: time.Now(), Lag: max(s.lag, s.watcher.recentLag()), Answered: s.watcher.lastAnswered()}
	var obstacle error
	switch {
	case r.Proven():
		f.Sight = doubt.Proof
	case r.MarkListed:
		f.Sight, obstacle = doubt.ShortOfProof, errShortOfProof
	case len(r.LookAlikes) > 0 && s.AnyMarked():
		f.Sight, obstacle = doubt.ShortOfProof, lookAlikeError(r.LookAlikes)
	case len(r.LookAlikes) > 0:
		f.Sight, obstacle = doubt.LookAlike, lookAlikeError(r.LookAlikes)
	case r.Failure != nil:
		f.Sight, f.RetryAt, obstacle = r.Failure.Sight, r.Failure.RetryAt, Unreadable(r.Failure.Err)
		if f.Sight == doubt.OutOfQuota {
			f.AsOf = time.Time{} // so that the next look goes on with the same scan
		}
	case s.witness != nil:
		f.Sight, obstacle = doubt.Behind, errBehind
	case !r.Complete:
		f.Sight, obstacle = doubt.TooMuch, Unreadable(ErrTooMuch)
	default:
		f.Sight = doubt.Nothing
	}
	return f, r.Evidence, obstacle
}

var (
	errShortOfProof = errors.New("it is not resent, as Bird lists its key on messages that do not prove all of it")
	errBehind       = errors.New("it is not resent, as Bird's list is behind: it lacks a message that was accepted earlier")
)

func lookAlikeError(ids []string) error {
	const most = 10
	return fmt.Errorf("it is not resent, as Bird lists what may be it: %s", strings.Join(ids[:min(len(ids), most)], " "))
}

// Unreadable describes a failed read. It does not unwrap to the read's own error, whose
// outcome and status would be taken for those of the send.
func Unreadable(read error) error {
	causes := []error{read}
	if call, ok := read.(interface{ Unwrap() []error }); ok {
		causes = call.Unwrap()
	}
	texts := make([]string, len(causes))
	for i, cause := range causes {
		texts[i] = cause.Error()
	}
	return errors.New("it is not resent, as Bird's list could not be read: " + strings.Join(texts, "; "))
}
