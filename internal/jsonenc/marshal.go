package jsonenc

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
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
	if data, isPlain := appendPlain(make([]byte, 0, 128), value); isPlain {
		return data, nil
	}
	return marshalAny(name, value)
}

func marshalAny(name string, value any) ([]byte, error) {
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
	switch {
	case !v.CanSet() && v.Kind() != reflect.Struct:
		return "", nil
	case v.Type() == timeType && v.CanSet():
		moment, _ := reflect.TypeAssert[time.Time](v)
		v.Set(reflect.ValueOf(moment.UTC()))
		return "", nil
	case factsOf(v.Type()).encodesItself:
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
	for _, i := range factsOf(v.Type()).fields {
		if at, err := t.tidy(v.Field(i), depth+1); err != nil {
			return "." + v.Type().Field(i).Name + at, err
		}
	}
	return "", nil
}

// typeFacts are what is slow to ask of a type each time.
type typeFacts struct {
	encodesItself bool
	// fields has the indexes of those that are encoded, for a struct.
	fields []int
}

// knownTypes has a *typeFacts for each reflect.Type that has been met.
var knownTypes sync.Map

func factsOf(t reflect.Type) *typeFacts {
	if known, ok := knownTypes.Load(t); ok {
		return known.(*typeFacts)
	}
	methods := reflect.PointerTo(t)
	facts := &typeFacts{encodesItself: methods.Implements(marshalerType) || methods.Implements(textMarshalerType)}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Tag.Get("json") != "-" && (field.IsExported() || field.Anonymous) {
				facts.fields = append(facts.fields, field.Index[0])
			}
		}
	}
	knownTypes.Store(t, facts)
	return facts
}
