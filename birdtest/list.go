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

// list is what an endpoint pages through.
type list[T any] struct {
	length int
	// position rises along the list, and stays put when items are added.
	position func(i int) int
	// admits is the query's filter.
	admits func(i int) bool
	render func(i int) T
}

// inOrder lists all of some items, which are only ever appended to.
func inOrder[Item, T any](items []Item, render func(Item) T) list[T] {
	return list[T]{
		length: len(items), position: func(i int) int { return i }, admits: func(int) bool { return true },
		render: func(i int) T { return render(items[i]) },
	}
}

// newestFirst lists items that are kept oldest first.
func newestFirst[Item, T any](items []Item, serial func(Item) int, admits func(Item) bool, render func(Item) T) list[T] {
	at := func(i int) Item { return items[len(items)-1-i] }
	return list[T]{
		length: len(items), position: func(i int) int { return -serial(at(i)) }, admits: func(i int) bool { return admits(at(i)) },
		render: func(i int) T { return render(at(i)) },
	}
}

// find returns the indexes of up to so many admitted items, going from an index in steps of 1 or -1.
func (l list[T]) find(most, from, step int) (found []int) {
	for i := from; i >= 0 && i < l.length && len(found) < most; i += step {
		if l.admits(i) {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return found
}

// firstPast returns the index of the first item past a position.
func (l list[T]) firstPast(position int) int {
	return sort.Search(l.length, func(i int) bool { return l.position(i) > position })
}

type pageJSON[T any] struct {
	Data          []T     `json:"data"`
	NextCursor    *string `json:"next_cursor"`
	PrevCursor    *string `json:"prev_cursor"`
	RefreshCursor *string `json:"refresh_cursor"`
}

func page[T any](f *filters, l list[T]) reply {
	limit := 25
	if text := f.text("limit"); text != "" {
		if limit, _ = strconv.Atoi(text); limit < 1 || limit > 100 {
			f.refuse("limit", "must be from 1 to 100")
			limit = 0
		}
	}
	after, before := f.text("starting_after"), f.text("ending_before")
	var shown []int
	switch position, ok := readCursor(after + before); {
	case after+before == "":
		shown = l.find(limit, 0, 1)
	case !ok:
		return f.x.failure(errCursor, "The cursor is not valid; start the listing again.").reply()
	case after != "":
		shown = l.find(limit, l.firstPast(position), 1)
	default:
		shown = l.find(limit, l.firstPast(position-1)-1, -1)
	}

	body := pageJSON[T]{Data: make([]T, len(shown))}
	for i, index := range shown {
		body.Data[i] = l.render(index)
	}
	if len(shown) > 0 {
		first, last := shown[0], shown[len(shown)-1]
		body.RefreshCursor = cursor(l.position(first))
		if l.find(1, first-1, -1) != nil {
			body.PrevCursor = body.RefreshCursor
		}
		if l.find(1, last+1, 1) != nil {
			body.NextCursor = cursor(l.position(last))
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
