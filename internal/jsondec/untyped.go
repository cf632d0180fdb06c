package jsondec

import (
	stdjson "encoding/json"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// untyped decodes a user's own JSON, such as metadata. The decoder would round its numbers to float64, where we keep each as a json.Number.
var untyped = json.JoinUnmarshalers(json.UnmarshalFromFunc(readAny), json.UnmarshalFromFunc(readObject))

func readAny(d *jsontext.Decoder, out *any) error {
	switch d.PeekKind() {
	case '{':
		var members map[string]any
		err := readObject(d, &members)
		*out = members
		return err
	case '[':
		items, err := readArray(d)
		*out = items
		return err
	}
	token, err := d.ReadToken()
	switch token.Kind() {
	case '"':
		*out = token.String()
	case '0':
		*out = stdjson.Number(token.String())
	case 't', 'f':
		*out = token.Bool()
	default:
		*out = nil
	}
	return err
}

func readObject(d *jsontext.Decoder, out *map[string]any) error {
	if d.PeekKind() != '{' {
		return errors.ErrUnsupported // which asks for the usual decoding
	}
	if *out == nil {
		*out = map[string]any{}
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		err = readMember(d, *out)
	}
	return leave(d, err)
}

func readMember(d *jsontext.Decoder, into map[string]any) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	var value any
	err = readAny(d, &value)
	into[name] = value
	return err
}

func readArray(d *jsontext.Decoder) ([]any, error) {
	items := []any{}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		var item any
		err = readAny(d, &item)
		items = append(items, item)
	}
	return items, leave(d, err)
}

// leave steps out of an object or an array, unless there has been an error.
func leave(d *jsontext.Decoder, err error) error {
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}
