package jsonenc

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/wire"
)

// ErrTooLarge is the error for a request over the size limit.
var ErrTooLarge = fmt.Errorf("the request is %w", wire.ErrTooLarge)

const (
	maxDepth = 200
	// maxValues bounds the work and the memory. Forty maps that share their children
	// are small in Go, and are 2^40 values in JSON.
	maxValues = 1_000_000
	// mapWeight is what a map counts for, as even a copy of a small one has room for eight.
	mapWeight = 8
)

var (
	errTooMany = fmt.Errorf("%w, or of a million JSON values; a map or slice counts each time that it is used", ErrTooLarge)
	errTooDeep = errors.New("the value contains itself, or is nested too deeply")

	timeType          = reflect.TypeFor[time.Time]()
	marshalerType     = reflect.TypeFor[json.Marshaler]()
	textMarshalerType = reflect.TypeFor[encoding.TextMarshaler]()
)

// Marshal encodes the user's own JSON with encoding/json, but with times in
// UTC and no HTML escaping. It refuses text that is not UTF-8, with an error
// that locates it under name.
func Marshal(name string, value any) ([]byte, error) {
	var t tidier
	if at, err := t.tidy(reflect.ValueOf(&value).Elem(), 0); err != nil {
		return nil, wire.InField(fmt.Sprintf("%s%.200s", name, at), err)
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return nil, wire.InField(name, err)
	}
	if !utf8.Valid(buf.Bytes()) { // from a marshaler of the user's
		return nil, wire.InField(name, ErrNotUTF8)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// tidier checks a value's text and size, and moves its times to UTC. It copies
// each map, slice and pointer on its way down, so the user's value stays as it is.
type tidier struct {
	// size is a lower bound of the encoded size so far.
	size int
	// values counts those visited so far.
	values int
}

// tidy works in place on v, and returns the location of a fault.
func (t *tidier) tidy(v reflect.Value, depth int) (string, error) {
	if depth > maxDepth {
		return "", errTooDeep
	}
	if t.values += weight(v.Kind()); t.values > maxValues {
		return "", errTooMany
	}
	if v.Kind() == reflect.Slice || v.Kind() == reflect.String {
		if t.size += v.Len(); t.size > wire.MaxBody {
			return "", ErrTooLarge
		}
	}
	switch methods := reflect.PointerTo(v.Type()); {
	case !v.CanSet() && v.Kind() != reflect.Struct:
		return "", nil
	case v.Type() == timeType && v.CanSet():
		moment, _ := reflect.TypeAssert[time.Time](v)
		v.Set(reflect.ValueOf(moment.UTC()))
		return "", nil
	case methods.Implements(marshalerType), methods.Implements(textMarshalerType):
		return "", nil
	}

	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return "", ErrNotUTF8
		}
	case reflect.Interface, reflect.Pointer:
		return t.tidyTarget(v, depth)
	case reflect.Map:
		return t.tidyMap(v, depth)
	case reflect.Slice, reflect.Array:
		return t.tidyList(v, depth)
	case reflect.Struct:
		return t.tidyStruct(v, depth)
	default:
	}
	return "", nil
}

func weight(kind reflect.Kind) int {
	switch kind {
	case reflect.Map:
		return mapWeight
	case reflect.Interface: // what it holds is counted
		return 0
	default:
		return 1
	}
}

func (t *tidier) tidyCopy(v reflect.Value, depth int) (reflect.Value, string, error) {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	at, err := t.tidy(clone, depth+1)
	return clone, at, err
}

func (t *tidier) tidyTarget(v reflect.Value, depth int) (string, error) {
	if v.IsNil() {
		t.values++
		return "", nil
	}
	clone, at, err := t.tidyCopy(v.Elem(), depth)
	if v.Kind() == reflect.Pointer {
		clone = clone.Addr()
	}
	v.Set(clone)
	return at, err
}

func (t *tidier) tidyMap(v reflect.Value, depth int) (string, error) {
	if v.IsNil() {
		return "", nil
	}
	clone := reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, value := range v.Seq2() {
		if key.Kind() == reflect.String {
			if t.size += key.Len(); t.size > wire.MaxBody {
				return "", ErrTooLarge
			}
			if !utf8.ValidString(key.String()) {
				return fmt.Sprintf("[%q]", key), ErrNotUTF8
			}
		}
		value, at, err := t.tidyCopy(value, depth)
		if err != nil {
			return fmt.Sprintf("[%q]%s", fmt.Sprint(key), at), err
		}
		clone.SetMapIndex(key, value)
	}
	v.Set(clone)
	return "", nil
}

func (t *tidier) tidyList(v reflect.Value, depth int) (string, error) {
	if v.Len() == 0 || v.Type().Elem().Kind() == reflect.Uint8 {
		return "", nil
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
	}
	for i := range v.Len() {
		if at, err := t.tidy(v.Index(i), depth+1); err != nil {
			return fmt.Sprintf("[%d]%s", i, at), err
		}
	}
	return "", nil
}

func (t *tidier) tidyStruct(v reflect.Value, depth int) (string, error) {
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if field.Tag.Get("json") == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		if at, err := t.tidy(v.Field(i), depth+1); err != nil {
			return "." + field.Name + at, err
		}
	}
	return "", nil
}
