package jsondec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// This file decodes with encoding/json. That is for a caller's own types, and for JSON that does not fit its type.

var errTrailing = errors.New("more data follows the JSON value")

// standard is json.Unmarshal, except that untyped numbers become json.Number.
func standard(data []byte, out any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(out); err != nil {
		return err
	}
	if len(bytes.TrimLeft(data[d.InputOffset():], " \t\r\n")) > 0 {
		return errTrailing
	}
	return nil
}

// salvage decodes part by part what failed as a whole. encoding/json skips a
// field of the wrong type, but gives up at a time that it cannot parse.
func salvage(data []byte, v reflect.Value) {
	if standard(data, v.Addr().Interface()) == nil {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		if salvage(data, v.Elem()); v.Elem().IsZero() {
			v.SetZero()
		}
	case reflect.Slice:
		var items []json.RawMessage
		if json.Unmarshal(data, &items) == nil {
			v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
			for i, item := range items {
				salvage(item, v.Index(i))
			}
		}
	case reflect.Struct:
		var members map[string]json.RawMessage
		if json.Unmarshal(data, &members) == nil {
			salvageFields(members, v)
		}
	default:
	}
}

func salvageFields(members map[string]json.RawMessage, v reflect.Value) {
	for _, field := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		member, present := members[name]
		target, err := v.FieldByIndexErr(field.Index)
		if present && name != "-" && err == nil && target.CanSet() {
			salvage(member, target)
		}
	}
}
