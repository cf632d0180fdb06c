package bird

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// scan is a walk down Bird's list from its newest row, as far as it has come.
//
// It sends no time filter, since that would go by our clock, and ours may be off.
// It stops at a row that is old enough by Bird's.
type scan struct {
	filter query
	began  time.Time

	pages  int
	cursor string
	ended  bool
	// oldest is the time of the last row, and skew is how far Bird's clock is ahead of ours.
	oldest time.Time
	skew   time.Duration
	rows   map[string][]*proof.Outline // by reference, newest first
}

// covers reports whether every row from the time of a doubt has been read.
func (s *scan) covers(doubt proof.Period) bool { return s.ended || doubt.Follows(s.oldest, s.skew) }

// rowsFor returns the rows that have the reference of a sent message.
func (s *scan) rowsFor(sent []proof.Outline) (rows []*proof.Outline) {
	taken := map[string]bool{}
	for i := range sent {
		if reference := sent[i].Reference; !taken[reference] {
			taken[reference], rows = true, append(rows, s.rows[reference]...)
		}
	}
	return rows
}

// lister reads one of Bird's lists under a call's settings.
type lister struct {
	client   *Client
	listing  *channel.List
	settings *settings.Settings
}

var errCursorRepeats = errors.New("the list's cursor repeats, so it would never end")

// readPage takes a scan one page further.
func (l lister) readPage(ctx context.Context, s *scan) error {
	q := pageQuery(wire.MaxPageSize, s.cursor, "")
	maps.Copy(q, l.listing.Query)
	maps.Copy(q, s.filter)
	op := &Operation{Method: http.MethodGet, Path: l.listing.Path + "?" + url.Values(q).Encode()}

	var answer Response
	var page Page[json.RawMessage]
	own := *l.settings
	own.ResponseInto = &answer
	if _, err := l.client.run(ctx, op, &own, attempt.Reading{Expect: channel.Page, Lookup: true}); err != nil {
		return err
	}
	jsondec.Lenient(answer.Body, &page)
	if next := page.NextCursor; next != "" && next == s.cursor {
		return newError(op, errCursorRepeats)
	}

	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		s.skew = time.Until(date)
	}
	if s.rows == nil {
		s.rows = map[string][]*proof.Outline{}
	}
	for _, row := range page.Data {
		if row == nil {
			continue
		}
		listed := l.listing.Listed(*row)
		if listed.Row, s.oldest = *row, listed.CreatedAt; listed.ID != "" {
			s.rows[listed.Reference] = append(s.rows[listed.Reference], &listed)
		}
	}
	s.pages, s.cursor, s.ended = s.pages+1, page.NextCursor, page.NextCursor == ""
	return nil
}
