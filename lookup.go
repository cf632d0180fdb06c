package bird

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// maxFilteredPages bounds the pages read for one filter.
const maxFilteredPages = 10

var (
	errTooManyRows = fmt.Errorf("over %d recent messages share its reference", maxFilteredPages*wire.MaxPageSize)
)

// search looks for one operation in Bird's list. Reconcile, the look-up before a
// resend and the outbox all use it.
type search struct {
	lister
	proof.Sought
}

// newSearch returns the search for op, which may have taken effect from since on.
func (c *Client) newSearch(op *Operation, s *settings.Settings, since time.Time) (*search, error) {
	route := channel.RouteOf(op.request())
	sought, err := route.Sought(op.request())
	if err != nil {
		return nil, err
	}
	found := &search{lister: lister{c, route.List(), s}, Sought: sought}
	found.Conflict = op.conflicted
	if !since.IsZero() {
		// A doubt cannot begin in the future, so a clock that said so was ahead.
		found.Doubt = proof.Period{From: wire.Earliest(since, time.Now()), To: since.Add(wire.KeyLifetime)}
	}
	return found, nil
}

// provable reports whether the list can show that the operation took effect.
func (s *search) provable() bool {
	for i := range s.Sent {
		if s.Keyed(i) {
			return true
		}
	}
	return false
}

// filter narrows the list to what could be one sent message.
func (s *search) filter(i int) query {
	if reference := s.Sent[i].Reference; reference != "" {
		return query{"reference": {reference}}
	}
	return query(s.Sent[i].Filter)
}

// run reads the list as it is at some time from notBefore on. complete is false
// if there was too much to read, so that finding nothing says nothing.
func (s *search) run(ctx context.Context, notBefore time.Time) (e proof.Evidence, complete bool, err error) {
	unread := map[string]bool{} // by filter
	for i := range s.Sent {
		unread[url.Values(s.filter(i)).Encode()] = true
	}
	shared := s.client.sharedList(s.listing, s.settings)
	defer shared.join(len(unread))()

	seen, err := shared.read(ctx, s, len(unread), notBefore)
	if err != nil {
		return proof.Evidence{}, false, err
	}
	if e = s.Weigh(seen.oldestFirst(), seen.skew); seen.complete {
		return e, true, nil
	}

	complete = true
	for i := range s.Sent {
		name := url.Values(s.filter(i)).Encode()
		if !unread[name] || slices.ContainsFunc(e.Matches, func(m proof.Match) bool { return m.Index == i && m.Exact }) {
			continue
		}
		delete(unread, name)
		filtered := &scan{filter: s.filter(i)}
		for !filtered.covers(s.Doubt) && filtered.pages < maxFilteredPages {
			if err := s.readPage(ctx, filtered); err != nil {
				return proof.Evidence{}, false, err
			}
		}
		complete = complete && filtered.covers(s.Doubt)
		seen.rows, seen.skew = append(seen.rows, filtered.rowsFor(s.Sent)...), filtered.skew
	}
	return s.Weigh(seen.oldestFirst(), seen.skew), complete, nil
}

// sighting is the rows that may be those of one search.
type sighting struct {
	// rows are newest first for each reference, and can repeat.
	rows []*proof.Outline
	skew time.Duration
	// complete is set if the list has no others.
	complete bool
}

func (s sighting) oldestFirst() (rows []*proof.Outline) {
	seen := map[string]bool{}
	for _, row := range slices.Backward(s.rows) {
		if name := row.ID + " " + row.LegID; !seen[name] {
			seen[name], rows = true, append(rows, row)
		}
	}
	return rows
}
