package bird

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/apipath"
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
type request struct {
	method, path string
	// encode is nil for a request without a body.
	encode func(key string, s *settings.Settings) (RawBody, error)
	// err is a fault in the method's arguments.
	err error
}

// itemRequest addresses one item of a collection, or something under it.
func itemRequest(method, collection, id, suffix string) request {
	path, err := apipath.Item(collection, id)
	if err != nil {
		return request{method: method, path: collection, err: err}
	}
	return request{method: method, path: path + suffix}
}

func jsonBody(data []byte, err error) (RawBody, error) {
	return RawBody{ContentType: wire.JSON, Data: data}, err
}

// withObject gives r a body that is an object with those members.
func (r request) withObject(members func(*jsonenc.Writer)) request {
	r.encode = func(string, *settings.Settings) (RawBody, error) {
		w := jsonenc.New(256)
		w.Object("")
		members(w)
		w.End()
		return jsonBody(w.Bytes())
	}
	return r
}

func rawRequest(method, path string, body any) request {
	r := request{method: strings.ToUpper(method), path: path}
	if body != nil {
		r.encode = func(string, *settings.Settings) (RawBody, error) { return encodeRaw(body) }
	}
	return r
}

func encodeRaw(body any) (RawBody, error) {
	switch body := body.(type) {
	case RawBody:
		if len(body.Data) > wire.MaxBody {
			return RawBody{}, jsonenc.ErrTooLarge
		}
		if body.ContentType == "" && len(body.Data) > 0 {
			return RawBody{}, errors.New("body: a RawBody needs a ContentType")
		}
		return RawBody{ContentType: body.ContentType, Data: bytes.Clone(body.Data)}, nil
	case *RawBody:
		if body == nil {
			return RawBody{}, nil
		}
		return encodeRaw(*body)
	case []byte:
		return encodeRaw(json.RawMessage(body))
	case json.RawMessage:
		raw, err := encodeRaw(RawBody{ContentType: wire.JSON, Data: body})
		if err == nil && (!json.Valid(body) || !utf8.Valid(body)) {
			err = errors.New("body: the bytes are not JSON in UTF-8; use bird.RawBody for other content")
		}
		return raw, err
	case io.Reader:
		return RawBody{}, errors.New("body: a reader cannot be sent twice; read it into a bird.RawBody")
	default:
		return jsonBody(jsonenc.Marshal("body", body))
	}
}

// do freezes r, sends it and returns its typed answer.
func do[T any, P answer[T]](ctx context.Context, c *Client, r request, opts []option.RequestOption) (*T, error) {
	op, s, err := c.freeze(settings.Call, r, opts)
	if err != nil {
		return nil, err
	}
	reader := new(typedReader[T, P])
	if err := c.run(ctx, op, s, reader); err != nil {
		return nil, err
	}
	return &reader.value, nil
}

// act is do for a mutation that has no result.
func (c *Client) act(ctx context.Context, r request, opts []option.RequestOption) error {
	op, s, err := c.freeze(settings.Call, r, opts)
	if err != nil {
		return err
	}
	return c.run(ctx, op, s, rawReader{op: op})
}
