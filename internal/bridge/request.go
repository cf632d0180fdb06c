package bridge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Request is what a method wants sent, before it has a key and bytes.
type Request struct {
	Method, Path string
	Query        url.Values
	// Encode is nil for a request without a body.
	Encode func(key string, s *settings.Settings) (Body, error)
	// Err is a fault in the method's arguments. The call then ends as any invalid one does.
	Err error
	// Expect is Bird's answer, for an endpoint that the channel table lacks. Nil is channel.Item.
	Expect channel.Shape
	// Decode is nil if the answer is not wanted; see [Into].
	Decode func(body []byte) bool
	// Conceal, if set, takes secrets out of any text that an error or a Response will show.
	Conceal func(string) string
	// HasCredentials keeps the body out of the operation's own field.
	HasCredentials bool
}

// Body is a request's bytes.
type Body struct {
	ContentType string
	Data        []byte
}

// JSON returns what an encoder has written as a body.
func JSON(data []byte, err error) (Body, error) { return Body{ContentType: wire.JSON, Data: data}, err }

// Target returns the path with the query, or the fault in the request's arguments.
func (r Request) Target() (string, error) {
	if len(r.Query) == 0 || r.Err != nil {
		return r.Path, r.Err
	}
	for name, values := range r.Query {
		if !utf8.ValidString(strings.Join(values, " ")) {
			return r.Path, wire.InField(name, jsonenc.ErrNotUTF8)
		}
	}
	return r.Path + "?" + r.Query.Encode(), nil
}

// Into returns a Decode that leaves the last answer in result. A field that does not
// decode is left zero.
func Into[T any](result *T) func([]byte) bool {
	return func(body []byte) bool {
		var zero T
		*result = zero
		return jsondec.Lenient(body, result)
	}
}

// Do makes a call and returns its answer. One that says no comes with an error.
func Do[T any](ctx context.Context, c Caller, r Request, opts []option.RequestOption) (*T, error) {
	result := new(T)
	r.Decode = Into(result)
	err := c.Call(ctx, r, opts)
	if err != nil && !errors.Is(err, channel.ErrDeclined) {
		return nil, err
	}
	return result, err
}

// List yields the items of every page, fetching each as the loop gets to it. It pages
// backwards if the query starts from ending_before. An error is the last yield.
func List[T any](ctx context.Context, c Caller, first Request, opts []option.RequestOption) iter.Seq2[*T, error] {
	type page struct {
		Data     []*T   `json:"data"`
		Next     string `json:"next_cursor"`
		Previous string `json:"prev_cursor"`
	}
	param, backwards := "starting_after", first.Query.Has("ending_before")
	if backwards {
		param = "ending_before"
	}
	return func(yield func(*T, error) bool) {
		r := first
		r.Query, r.Expect = url.Values{}, channel.Page
		maps.Copy(r.Query, first.Query)
		seen := map[string]bool{r.Query.Get(param): true}
		for {
			page, err := Do[page](ctx, c, r, opts)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page.Data {
				if item != nil && !yield(item, nil) {
					return
				}
			}
			cursor := page.Next
			if backwards {
				cursor = page.Previous
			}
			if cursor == "" {
				return
			}
			if seen[cursor] {
				yield(nil, c.Fail(r, fmt.Errorf("cursor %.80q repeats, so the list would never end", cursor)))
				return
			}
			seen[cursor], r.Query[param] = true, []string{cursor}
		}
	}
}
