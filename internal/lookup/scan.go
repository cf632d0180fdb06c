package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// Reader gets one page of a list, by its path with the query. Without a failure, the answer
// has the shape of a page. With one, it is the last that there was.
type Reader func(ctx context.Context, path string) (transport.Response, *Failure)

// Failure is why a list was not read.
type Failure struct {
	// Sight is one of OutOfQuota, Failing, Refused and NotAList.
	Sight doubt.Sight
	Err   error
	// RetryAt is when to read again, if that is known.
	RetryAt time.Time
}

// scan is a walk down Bird's list from its newest row, as far as it has come.
//
// It sends no time filter, since that would go by our clock, and ours may be off.
// It stops at a row that is old enough by Bird's.
type scan struct {
	filter url.Values
	began  time.Time

	pages  int
	cursor string
	ended  bool
	// newest and oldest are the times of the first row and the last. skew is how far Bird's
	// clock is ahead of ours.
	newest, oldest time.Time
	skew           time.Duration
	rows           map[string][]*proof.Outline // by reference, newest first
}

func newScan(filter url.Values) *scan {
	return &scan{filter: filter, began: time.Now(), rows: map[string][]*proof.Outline{}}
}

// covers reports whether every row from the time of a doubt has been read.
func (s *scan) covers(doubt proof.Period) bool { return s.ended || doubt.Follows(s.oldest, s.skew) }

// nextPath returns where the next page is.
func (s *scan) nextPath(list *channel.List) string {
	query := url.Values{"limit": {strconv.Itoa(wire.MaxPageSize)}}
	maps.Copy(query, list.Query)
	maps.Copy(query, s.filter)
	if s.cursor != "" {
		query.Set("starting_after", s.cursor)
	}
	return list.Path + "?" + query.Encode()
}

var errCursorRepeats = errors.New("the list's cursor repeats, so it would never end")

// add takes the scan one page further.
func (s *scan) add(list *channel.List, answer transport.Response) *Failure {
	var next string
	_ = json.Unmarshal(jsondec.Member(answer.Body, "next_cursor"), &next) // what is no string is no cursor
	if next != "" && next == s.cursor {
		return &Failure{Sight: doubt.Failing, Err: errCursorRepeats}
	}
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		s.skew = time.Until(date)
	}
	for row := range jsondec.Elements(jsondec.Member(answer.Body, "data")) {
		listed := list.Listed(row)
		if !listed.CreatedAt.IsZero() {
			s.newest, s.oldest = wire.Latest(s.newest, listed.CreatedAt), listed.CreatedAt
		}
		if listed.Row = row; listed.ID != "" {
			s.rows[listed.Reference] = append(s.rows[listed.Reference], &listed)
		}
	}
	s.pages, s.cursor, s.ended = s.pages+1, next, next == ""
	return nil
}

// sighting is the rows that may be those of one search.
type sighting struct {
	// rows are newest first for each reference, and can repeat.
	rows []*proof.Outline
	skew time.Duration
	// asOf is when the first of its scans began.
	asOf time.Time
	// complete is set if the list has no others.
	complete bool
}

// with adds the rows of a scan that have the reference of a sent message.
func (s sighting) with(scan *scan, sought *proof.Sought) sighting {
	taken := map[string]bool{}
	s.rows = slices.Clip(s.rows)
	for i := range sought.Sent {
		if reference := sought.Sent[i].Reference; !taken[reference] {
			taken[reference], s.rows = true, append(s.rows, scan.rows[reference]...)
		}
	}
	s.skew, s.asOf, s.complete = scan.skew, wire.Earliest(s.asOf, scan.began), scan.covers(sought.Doubt)
	return s
}

func (s sighting) evidenceFor(sought *proof.Sought) proof.Evidence {
	var oldestFirst []*proof.Outline
	seen := map[string]bool{}
	for _, row := range slices.Backward(s.rows) {
		if name := row.ID + " " + row.LegID; !seen[name] {
			seen[name], oldestFirst = true, append(oldestFirst, row)
		}
	}
	return sought.Weigh(oldestFirst, s.skew)
}

// NewestMarks returns what may be the marks of the messages on a list's first page.
func NewestMarks(ctx context.Context, list *channel.List, read Reader) (marks []string, _ *Failure) {
	s := newScan(nil)
	answer, failure := read(ctx, s.nextPath(list))
	if failure == nil {
		failure = s.add(list, answer)
	}
	for _, rows := range s.rows {
		for _, row := range rows {
			if mark := cmp.Or(row.MetadataKey, row.Reference); mark != "" {
				marks = append(marks, mark)
			}
		}
	}
	return marks, failure
}
