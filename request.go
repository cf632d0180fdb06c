package bird

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// RawBody is a body that is not JSON, such as a multipart form.
type RawBody struct {
	ContentType string
	Data        []byte
}

// request is what a method wants sent, before it has a key and bytes.
type request = bridge.Request

// itemRequest addresses one item of a collection, or something under it.
func itemRequest(method, collection, id, suffix string) request {
	path, err := apipath.Item(collection, id)
	if err != nil {
		return request{Method: method, Path: collection, Err: err}
	}
	return request{Method: method, Path: path + suffix}
}

// withObject gives r a body that is an object with those members.
func withObject(r request, members func(*jsonenc.Writer)) request {
	r.Encode = func(string, *settings.Settings) (bridge.Body, error) {
		w := jsonenc.New(256)
		w.Object("")
		members(w)
		w.End()
		return bridge.JSON(w.Bytes())
	}
	return r
}

func rawRequest(method, path string, body any) request {
	r := request{Method: strings.ToUpper(method), Path: path}
	if body != nil {
		r.Encode = func(string, *settings.Settings) (bridge.Body, error) { return encodeRaw(body) }
	}
	return r
}

func encodeRaw(body any) (bridge.Body, error) {
	switch body := body.(type) {
	case RawBody:
		if len(body.Data) > wire.MaxBody {
			return bridge.Body{}, jsonenc.ErrTooLarge
		}
		if body.ContentType == "" && len(body.Data) > 0 {
			return bridge.Body{}, wire.InField("body", errors.New("a RawBody needs a ContentType"))
		}
		return bridge.Body{ContentType: body.ContentType, Data: bytes.Clone(body.Data)}, nil
	case *RawBody:
		if body == nil {
			return bridge.Body{}, nil
		}
		return encodeRaw(*body)
	case []byte:
		return encodeRaw(json.RawMessage(body))
	case json.RawMessage:
		raw, err := encodeRaw(RawBody{ContentType: wire.JSON, Data: body})
		if err == nil && (!jsondec.Valid(body) || !utf8.Valid(body)) {
			err = wire.InField("body", errors.New("the bytes are not JSON in UTF-8; use bird.RawBody for other content"))
		}
		return raw, err
	case io.Reader:
		return bridge.Body{}, wire.InField("body", errors.New("a reader cannot be sent twice; read it into a bird.RawBody"))
	default:
		return bridge.JSON(jsonenc.Marshal("body", body))
	}
}

// do freezes r, sends it and returns its typed answer.
func do[T any](ctx context.Context, c *Client, r request, opts []option.RequestOption) (*T, error) {
	return bridge.Do[T](ctx, inside{c}, r, opts)
}

// act is do for a mutation that has no result.
func (c *Client) act(ctx context.Context, r request, opts []option.RequestOption) error {
	return inside{c}.Call(ctx, r, opts)
}

func typedReading(r request) attempt.Reading {
	if r.Expect == nil {
		r.Expect = channel.Item
	}
	return attempt.Reading{Expect: r.Expect, Decode: r.Decode}
}

// rawReading is for an answer that goes into a value of the user's, which may be nil.
// Whether a mutation is accepted does not depend on that value.
func rawReading(method string, out any) attempt.Reading {
	_, asBytes := out.(*RawBody)
	reading := attempt.Reading{Expect: channel.AnyJSON, Undecoded: out == nil || asBytes || method == http.MethodHead}
	if !wire.IsRead(method) {
		reading.Expect = channel.AnyAcceptance
	} else if reading.Undecoded {
		reading.Expect = channel.Anything
	}
	return reading
}

// runInto sends op, and decodes the answer into a value of the user's, which may be nil.
func (c *Client) runInto(ctx context.Context, op *Operation, s *settings.Settings, out any) error {
	if channel.IsCheck(op.request()) {
		return withoutRequest(invalidCall(op, s, errUntypedCheck))
	}
	if v := reflect.ValueOf(out); out != nil && (v.Kind() != reflect.Pointer || v.IsNil()) {
		return invalidOperation(op, s, fmt.Errorf("out must be nil or a pointer to a value, not this %T", out))
	}
	reading := rawReading(op.Method, out)
	done, err := c.run(ctx, op, s, reading)
	if err != nil && done.declined == nil {
		return err
	}
	switch raw, asBytes := out.(*RawBody); {
	case asBytes:
		*raw = RawBody{ContentType: done.answer.Header.Get("Content-Type"), Data: done.answer.Body}
	case reading.Undecoded, done.answer.Status == http.StatusNoContent:
	case !wire.IsRead(op.Method):
		jsondec.LenientForCaller(done.answer.Body, out) // it is accepted, whatever fits
	default:
		if err := jsondec.StrictForCaller(done.answer.Body, out); err != nil {
			return done.fail(ctx, err)
		}
	}
	return err
}
