package manage

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Page is one page of a list.
type Page[T any] struct {
	bird.Page[T]
	// Total is set by the lists that have IncludeTotal, if that was asked for.
	Total *int `json:"total,omitzero"`
}

// request is what a method wants sent.
type request = bridge.Request

// newRequest puts each value in the place of a {name} of the route.
func newRequest(method, route string, values ...string) request {
	var found faults
	r := request{Method: method, Conceal: concealing(nil)}
	for segment := range strings.SplitSeq(route[1:], "/") {
		if !strings.HasPrefix(segment, "{") {
			r.Path += "/" + segment
			continue
		}
		name := strings.Trim(segment, "{}")
		path, err := apipath.Item(r.Path, found.clean(name, values[0]))
		if err != nil {
			r.Err = wire.InField(name, err)
			break
		}
		r.Path, values = path, values[1:]
	}
	r.Err = cmp.Or(wire.JoinFaults(found), r.Err)
	return r
}

var (
	signingSecret = regexp.MustCompile(`whsec_[^"\\\s]*`)
	secretMember  = regexp.MustCompile(`("(?:secret|download_url|preview_url)"\s*:\s*")(\\.|[^"\\])*`)
)

// concealing returns what takes a request's secrets, and any signing secret or signed link, out of a text.
func concealing(secrets []string) func(string) string {
	return func(text string) string {
		for _, secret := range secrets {
			if quoted, err := jsonenc.Marshal("secret", secret); err == nil && secret != "" {
				text = redact.Word(redact.Word(text, string(quoted[1:len(quoted)-1])), secret)
			}
		}
		if strings.Contains(text, `"secret"`) || strings.Contains(text, `_url"`) { // which is far quicker than a match
			text = secretMember.ReplaceAllString(text, "${1}"+hidden)
		}
		return signingSecret.ReplaceAllString(text, hidden)
	}
}

func withBody[P any](r request, params P) request {
	e := encoder{Writer: jsonenc.New(256), sending: true}
	e.write("", reflect.ValueOf(params), nil)
	body, err := bridge.JSON(e.Bytes())
	r.Encode = func(string, *settings.Settings) (bridge.Body, error) { return body, nil }
	r.Err, r.Conceal, r.HasCredentials = cmp.Or(r.Err, err), concealing(e.secrets), len(e.secrets) > 0
	return r
}

func withQuery[P any](r request, params P) request {
	query, err := queryOf(params)
	r.Query, r.Err = query, cmp.Or(r.Err, err)
	return r
}

// expecting names Bird's answer, where that is not an item with an id.
func expecting(r request, answer channel.Shape) request {
	r.Expect = answer
	return r
}

// act makes a mutation that has no result.
func act(ctx context.Context, client *bird.Client, r request, opts []option.RequestOption) error {
	return bridge.Open(client).Call(ctx, expecting(r, channel.Status(http.StatusNoContent, http.StatusAccepted)), opts)
}

func download(ctx context.Context, client *bird.Client, r request, opts []option.RequestOption) (*bird.Media, error) {
	file, err := bridge.Open(client).Download(ctx, r, opts)
	return (*bird.Media)(file), err
}
