package bird

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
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

// query collects the parameters that are set, and the first fault in them.
type query struct {
	values url.Values
	err    error
}

func newQuery() *query { return &query{values: url.Values{}} }

func pageQuery(limit int, startingAfter, endingBefore string) *query {
	q := newQuery()
	if limit != 0 {
		q.add("limit", strconv.Itoa(limit))
	}
	q.add("starting_after", startingAfter)
	q.add("ending_before", endingBefore)
	return q
}

func (q *query) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			q.values.Add(name, value)
		}
	}
}

// addTyped takes an address or a number as a send would. One that a send would refuse is
// refused here too, since an empty list would say that nothing was sent to that person.
func (q *query) addTyped(name, typed string, clean func(string) (string, error)) {
	value, err := pasted.Field(name, typed, clean)
	q.err = cmp.Or(q.err, err)
	q.add(name, value)
}

func (q *query) addTime(name string, t time.Time) {
	if !t.IsZero() {
		q.add(name, t.UTC().Format(time.RFC3339Nano))
	}
}

// with gives r a query.
func with(r request, q *query) request {
	r.Query, r.Err = q.values, cmp.Or(r.Err, q.err)
	return r
}

// list yields the items of every page. An error is the last yield.
func list[T any](ctx context.Context, c *Client, r request, q *query, opts []option.RequestOption) iter.Seq2[*T, error] {
	return bridge.List[T](ctx, inside{c}, with(r, q), opts)
}

// page returns one page of what list yields.
func page[T any](ctx context.Context, c *Client, r request, q *query, opts []option.RequestOption) (*Page[T], error) {
	r.Expect = channel.Page
	return do[Page[T]](ctx, c, with(r, q), opts)
}
