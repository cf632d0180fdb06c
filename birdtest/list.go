package birdtest

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

// filters is a query whose parameters are taken one by one.
type filters struct {
	x     *exchange
	query url.Values
	found problems
}

func (x *exchange) filters() *filters { return &filters{x: x, query: x.URL.Query()} }

func (f *filters) refuse(name, message string) { f.found = append(f.found, problem{name, message}) }

func (f *filters) all(name string) []string {
	defer delete(f.query, name)
	return f.query[name]
}

func (f *filters) text(name string) string {
	defer delete(f.query, name)
	return f.query.Get(name)
}

func (f *filters) oneOf(name string, choices []string) string {
	text := f.text(name)
	if text != "" && !slices.Contains(choices, text) {
		f.refuse(name, "must be one of "+strings.Join(choices, ", "))
	}
	return text
}

func (f *filters) time(name string) time.Time {
	text := f.text(name)
	t, err := time.Parse(time.RFC3339, text)
	if text != "" && err != nil {
		f.refuse(name, "must be an RFC 3339 time")
	}
	return t
}

// unless returns answer, unless a parameter was bad or was never taken.
func (f *filters) unless(answer reply) reply {
	for _, name := range slices.Sorted(maps.Keys(f.query)) {
		f.refuse(name, "is not a known parameter")
	}
	if len(f.query) > 0 {
		failure := f.x.failure(errUndeclared, "The query has a parameter that this endpoint does not declare.")
		failure.Details = f.found
		return failure.reply()
	}
	if len(f.found) > 0 {
		return f.x.invalid(f.found)
	}
	return answer
}

// admits reports whether a filter, which may be unset, lets value through.
func admits(filter, value string) bool { return filter == "" || filter == value }

// row is an item of a list. Positions rise along the list, and stay put when
// items are added.
type row[T any] struct {
	position int
	render   func() T
}

type pageJSON[T any] struct {
	Data          []T     `json:"data"`
	NextCursor    *string `json:"next_cursor"`
	PrevCursor    *string `json:"prev_cursor"`
	RefreshCursor *string `json:"refresh_cursor"`
}

func page[T any](f *filters, rows []row[T]) reply {
	limit := 25
	if text := f.text("limit"); text != "" {
		if limit, _ = strconv.Atoi(text); limit < 1 || limit > 100 {
			f.refuse("limit", "must be from 1 to 100")
			limit = 0
		}
	}
	start, end := 0, min(limit, len(rows))
	if after, before := f.text("starting_after"), f.text("ending_before"); after+before != "" {
		position, ok := readCursor(after + before)
		switch {
		case !ok:
			return f.x.failure(errCursor, "The cursor is not valid; start the listing again.").reply()
		case after != "":
			start = sort.Search(len(rows), func(i int) bool { return rows[i].position > position })
			end = min(start+limit, len(rows))
		default:
			end = sort.Search(len(rows), func(i int) bool { return rows[i].position >= position })
			start = max(end-limit, 0)
		}
	}

	body := pageJSON[T]{Data: []T{}}
	for _, r := range rows[start:end] {
		body.Data = append(body.Data, r.render())
	}
	if start < end {
		body.RefreshCursor = cursor(rows[start].position)
		if start > 0 {
			body.PrevCursor = body.RefreshCursor
		}
		if end < len(rows) {
			body.NextCursor = cursor(rows[end-1].position)
		}
	}
	return f.unless(jsonReply(http.StatusOK, body))
}

func cursor(position int) *string {
	return orNull(base64.RawURLEncoding.EncodeToString([]byte("at " + strconv.Itoa(position))))
}

func readCursor(cursor string) (position int, ok bool) {
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	number, ours := strings.CutPrefix(string(text), "at ")
	position, err := strconv.Atoi(number)
	return position, ours && err == nil
}
