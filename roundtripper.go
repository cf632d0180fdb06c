package bird

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// RoundTripper gives another HTTP client, such as Bird's own SDK, this client's
// keys, retries and pacing. Turn that client's own retries off.
//
// It takes only requests under the client's base URL. It keeps a request's
// Idempotency-Key and Authorization, or else adds them. Only the check of a one-time
// code always gets a fresh key. Bodies are buffered. Each set of credentials has its own rate
// limits and look-ups.
//
// A failed call comes back as its last response where that tells the truth. Where
// it would not, such as a 429 after an attempt that may have taken effect, or a
// redirect of a mutation, it comes back as an [*Error]. So does one that a guard has stopped.
func (c *Client) RoundTripper() http.RoundTripper { return roundTripper{c} }

type roundTripper struct{ client *Client }

func (t roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	c := t.client
	r := request{Method: cmp.Or(req.Method, http.MethodGet)}
	r.Path, r.Err = apipath.Relative(c.settings.BaseURL, req.URL)
	r.Encode = func(string, *settings.Settings) (bridge.Body, error) { return readBody(req) }

	isCheck := channel.IsCheck(wire.Request{Method: r.Method, Path: r.Path})

	var answer Response
	opts := []option.RequestOption{option.WithResponseInto(&answer)}
	header := http.Header{}
	maps.Copy(header, c.settings.Header)
	for name, values := range req.Header {
		switch name = http.CanonicalHeaderKey(name); {
		case len(values) == 0:
		case name == wire.KeyHeader:
			// The check of a code gets a key of its own: a replay could make a spent code good again.
			if values[0] != "" && !wire.IsRead(r.Method) && !isCheck {
				opts = append(opts, option.WithIdempotencyKey(values[0]))
			}
		case name == "Authorization" && c.isOwnKey(req.Context(), values): // so it shares the client's own quota
		case name != "Accept-Encoding": // a compressed answer could not be judged
			header[name] = values
		}
	}
	op, s, err := c.freeze(settings.Call, r, opts)
	if failed, ok := asError(err); ok && errors.Is(err, errUnreadBody) {
		failed.Outcome = OutcomeNotExecuted // nothing is wrong with the request itself
	}
	if err != nil {
		return nil, err
	}
	s.Header = header
	var last lastWord
	if isCheck {
		last = endCheck
	}
	_, err = c.runWith(req.Context(), op, s, rawReading(op.Method, nil), last)
	if err != nil && (req.Context().Err() != nil || !speaksFor(op, answer, err)) {
		return nil, err
	}
	return &http.Response{
		Status: fmt.Sprint(answer.Status, " ", http.StatusText(answer.Status)), StatusCode: answer.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: answer.Header, Request: req,
		Body: io.NopCloser(bytes.NewReader(answer.Body)), ContentLength: int64(len(answer.Body)),
	}, nil
}

// isOwnKey reports whether an Authorization header has the client's API key, and that is a fixed one.
func (c *Client) isOwnKey(ctx context.Context, authorization []string) bool {
	if c.settings.RotatingKey {
		return false
	}
	key, err := c.settings.APIKey(ctx)
	return err == nil && len(authorization) == 1 && authorization[0] == "Bearer "+key
}

func readBody(req *http.Request) (bridge.Body, error) {
	if req.ContentLength > wire.MaxBody {
		return bridge.Body{}, jsonenc.ErrTooLarge
	}
	data, err := readUnlessCanceled(req)
	if err != nil {
		return bridge.Body{}, fmt.Errorf("%w: %w", errUnreadBody, err)
	}
	if req.ContentLength > 0 && req.ContentLength != int64(len(data)) {
		return bridge.Body{}, fmt.Errorf("the body has %d bytes, but its ContentLength is %d", len(data), req.ContentLength)
	}
	return bridge.Body{ContentType: req.Header.Get("Content-Type"), Data: data}, nil
}

func readUnlessCanceled(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return nil, nil
	}
	if req.GetBody != nil || req.Body == http.NoBody { // a body that can be had again is at hand
		return wire.ReadBody(req.Body, req.ContentLength)
	}
	// In a goroutine, since a Read cannot be canceled. Closing the body ends it.
	var (
		data []byte
		err  error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = wire.ReadBody(req.Body, req.ContentLength)
	}()
	select {
	case <-done:
		return data, err
	case <-req.Context().Done():
		return nil, contextError(req.Context())
	}
}

var errUnreadBody = errors.New("reading the body")

// speaksFor reports whether someone who sees only the last answer of a failed
// call would come to the right outcome.
func speaksFor(op *Operation, answer Response, err error) bool {
	switch {
	case errors.Is(err, ErrTooLarge), errors.As(err, new(*screen.Objection)):
		return false
	case answer.Status < 300: // it speaks only if it says no
		return OutcomeOf(err) != OutcomeUnknown && (errors.Is(err, channel.ErrDeclined) || errors.Is(err, ErrCodeRejected))
	case wire.IsRead(op.Method):
		return true
	case OutcomeOf(err) == OutcomeUnknown:
		return answer.Status >= 500 && !errors.Is(err, ErrIdempotencyUnavailable)
	}
	return answer.Status >= 400
}
