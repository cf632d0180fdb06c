package bird

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/paging"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/option"
)

// Page is one page of a list. Cursors are opaque, and empty where there is none.
type Page[T any] struct {
	Data []*T `json:"data"`
	// NextCursor, as StartingAfter, gives the next page.
	NextCursor string `json:"next_cursor"`
	// PrevCursor, as EndingBefore, gives the page before.
	PrevCursor string `json:"prev_cursor"`
	// RefreshCursor, as EndingBefore, gives what has arrived since.
	RefreshCursor string       `json:"refresh_cursor"`
	Next          []NextAction `json:"next,omitempty"`
}

// genuine tells a list with a null for its data from JSON that is no list.
func (p *Page[T]) genuine(body []byte) bool {
	if p.Data != nil {
		return true
	}
	var members map[string]json.RawMessage
	return json.Unmarshal(body, &members) == nil && string(members["data"]) == "null"
}

// query collects the parameters that are set.
type query url.Values

func pageQuery(limit int, startingAfter, endingBefore string) query {
	q := query{}
	if limit != 0 {
		q.add("limit", strconv.Itoa(limit))
	}
	q.add("starting_after", startingAfter)
	q.add("ending_before", endingBefore)
	return q
}

func (q query) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			q[name] = append(q[name], value)
		}
	}
}

// addPhone repairs a number as people type it. What is no whole number is left to Bird.
func (q query) addPhone(name, number string) {
	number, _ = pasted.Phone(number)
	q.add(name, number)
}

func (q query) addTime(name string, t time.Time) {
	if !t.IsZero() {
		q.add(name, t.UTC().Format(time.RFC3339Nano))
	}
}

func (r request) with(q query) request {
	for name, values := range q {
		for _, value := range values {
			if !utf8.ValidString(value) {
				r.err = fmt.Errorf("%s: %w", name, jsonenc.ErrNotUTF8)
			}
		}
	}
	if len(q) > 0 {
		r.path += "?" + url.Values(q).Encode()
	}
	return r
}

// list yields the items of every page. An error is the last yield.
func list[T any](ctx context.Context, c *Client, r request, q query, opts []option.RequestOption) iter.Seq2[*T, error] {
	fetch := func(q url.Values) (paging.Page[T], error) {
		page, err := do[Page[T]](ctx, c, r.with(query(q)), opts)
		if err != nil {
			return paging.Page[T]{}, err
		}
		return paging.Page[T]{Items: page.Data, Next: page.NextCursor, Previous: page.PrevCursor}, nil
	}
	return paging.Walk(url.Values(q), fetch, func(err error) error {
		e := newError(&Operation{Method: r.method, Path: r.path}, err)
		e.Attempts = 1
		return e
	})
}
