package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/paging"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

// Page is one page of a list.
type Page[T any] struct {
	bird.Page[T]
	// Total is set by the lists that have IncludeTotal, if that was asked for.
	Total *int `json:"total,omitzero"`
}

// request is what a method wants sent.
type request struct {
	method, path string
	query        url.Values
	body         any
	secrets      []string
	// err is a fault in the method's arguments.
	err error
}

// newRequest puts each value in the place of a {name} of the route.
func newRequest(method, route string, values ...string) request {
	r := request{method: method}
	for segment := range strings.SplitSeq(route[1:], "/") {
		if !strings.HasPrefix(segment, "{") {
			r.path += "/" + segment
			continue
		}
		path, err := apipath.Item(r.path, values[0])
		if err != nil {
			r.err = fmt.Errorf("%s: %w", strings.Trim(segment, "{}"), err)
			break
		}
		r.path, values = path, values[1:]
	}
	return r
}

func withBody[P any](r request, params P) request {
	e := encoder{sending: true}
	r.body = e.plain(reflect.ValueOf(params))
	r.secrets = e.secrets
	return r
}

func withQuery[P any](r request, params P) request {
	query, err := queryOf(params)
	r.query, r.err = query, cmp.Or(r.err, err)
	return r
}

var signingSecret = regexp.MustCompile(`whsec_[^"\s]*`)

// conceal takes the secrets out of an answer that an error will quote.
func (r request) conceal(answer string) string {
	for _, secret := range r.secrets {
		if secret != "" {
			answer = redact.Word(answer, secret)
		}
	}
	return signingSecret.ReplaceAllString(answer, hidden)
}

// send takes the client's road. A 2xx counts only if expect knows it for Bird's.
func (r request) send(ctx context.Context, client *bird.Client, expect func(bird.Response) bool, opts []option.RequestOption) ([]byte, error) {
	path := r.path
	if len(r.query) > 0 {
		path += "?" + r.query.Encode()
	}
	var answer bird.RawBody
	err := client.Do(ctx, r.method, path, r.body, &answer, append(slices.Clip(opts), func(s *settings.Settings) error {
		s.Expect, s.Conceal = expect, r.conceal
		return r.err // so that it gets an outcome, as any other invalid call does
	})...)
	return answer.Data, err
}

// do returns the answer to r. mark is a member that Bird's answer always has.
func do[T any](ctx context.Context, client *bird.Client, r request, mark string, opts []option.RequestOption) (*T, error) {
	body, err := r.send(ctx, client, func(answer bird.Response) bool {
		var members map[string]json.RawMessage
		if json.Unmarshal(answer.Body, &members) != nil {
			return false
		}
		var id string
		return members[mark] != nil && (mark != "id" || json.Unmarshal(members[mark], &id) == nil && id != "")
	}, opts)
	if err != nil {
		return nil, err
	}
	result := new(T)
	jsondec.Lenient(body, result)
	return result, nil
}

// act is do for a mutation that has no result.
func act(ctx context.Context, client *bird.Client, r request, opts []option.RequestOption) error {
	_, err := r.send(ctx, client, func(answer bird.Response) bool {
		return answer.Status == http.StatusNoContent || answer.Status == http.StatusAccepted
	}, opts)
	return err
}

func list[T any](ctx context.Context, client *bird.Client, r request, opts []option.RequestOption) iter.Seq2[*T, error] {
	fetch := func(query url.Values) (paging.Page[T], error) {
		next := r
		next.query = query
		page, err := do[Page[T]](ctx, client, next, "data", opts)
		if err != nil {
			return paging.Page[T]{}, err
		}
		return paging.Page[T]{Items: page.Data, Next: page.NextCursor, Previous: page.PrevCursor}, nil
	}
	return paging.Walk(r.query, fetch, func(err error) error { return fmt.Errorf("bird: %s %s: %w", r.method, r.path, err) })
}
