package manage

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// encoder writes parameters as JSON. Members are in the order of their names, so the bytes
// do not depend on the order of a struct's fields.
type encoder struct {
	*jsonenc.Writer
	// sending is set for a request. Only then are values cleaned, and secrets revealed and listed.
	sending bool
	secrets []string
}

var errLeftAlone = errors.New("is required; give manage.Set or manage.Clear")

// selfEncoding is a Field, a Secret or a union.
type selfEncoding interface {
	encode(e *encoder, name string, clean cleaner)
}

// stored returns the JSON of a parameter that is not being sent.
func stored(value selfEncoding) ([]byte, error) {
	e := encoder{Writer: jsonenc.New(0)}
	value.encode(&e, "", nil)
	return e.Bytes()
}

var (
	selfEncodingType = reflect.TypeFor[selfEncoding]()
	stringType       = reflect.TypeFor[string]()
	stringsType      = reflect.TypeFor[[]string]()
)

// write writes a value. clean is for it or its items, and can be nil.
func (e *encoder) write(name string, v reflect.Value, clean cleaner) {
	defer e.NextRow() // so that each fault is named, and not just the first
	if !e.sending {
		clean = nil
	}
	switch kind := v.Kind(); {
	case v.Type() == stringType && clean != nil:
		e.writeCleaned(name, v.String(), clean)
	case v.Type() == stringsType && clean != nil:
		typed, _ := reflect.TypeAssert[[]string](v)
		e.writeEachCleaned(name, typed, clean)
	case kind == reflect.String:
		e.String(name, v.String())
	case kind == reflect.Struct && layoutOf(v.Type()).isParams:
		e.writeStruct(name, v)
	// A nil slice or map that is set is an empty one: null would clear the field.
	case kind == reflect.Map:
		e.writeMap(name, v)
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		e.Array(name)
		for i := range v.Len() {
			e.write("", v.Index(i), nil)
		}
		e.End()
	default:
		e.writeAny(name, v.Interface(), clean)
	}
}

func (e *encoder) writeAny(name string, value any, clean cleaner) {
	if own, isOwn := value.(selfEncoding); isOwn {
		own.encode(e, name, clean)
	} else { // a scalar, a time, or the user's own JSON
		e.Value(name, value)
	}
}

func (e *encoder) writeCleaned(name, typed string, clean cleaner) {
	value, err := pasted.Field(name, typed, clean)
	if err != nil {
		_, cause := wire.FieldOf(err)
		e.Fail(name, cause)
	}
	e.String(name, value)
}

// writeEachCleaned leaves out blank items, which splitting an empty setting gives.
func (e *encoder) writeEachCleaned(name string, typed []string, clean cleaner) {
	var kept []string
	for i, item := range typed {
		value, err := clean(item)
		if err != nil {
			e.Fail(fmt.Sprintf("%s[%d]", name, i), err)
			e.NextRow()
		} else if value != "" {
			kept = append(kept, value)
		}
	}
	e.write(name, reflect.ValueOf(kept), nil)
}

func (e *encoder) writeStruct(name string, v reflect.Value) {
	e.Object(name)
	for _, m := range layoutOf(v.Type()).members {
		switch field := v.Field(m.index); {
		case !m.optional || !field.IsZero():
			e.write(m.name, field, m.clean)
		case m.required: // null in its place would erase the value
			e.Fail(m.name, errLeftAlone)
			e.NextRow()
		}
	}
	e.End()
}

// writeMap cleans nothing, as a map's members are the user's own. It leaves out a [Field] that is left alone.
func (e *encoder) writeMap(name string, v reflect.Value) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	e.Object(name)
	for _, key := range keys {
		value := v.MapIndex(key)
		field, isField := value.Interface().(interface {
			selfEncoding
			IsZero() bool
		})
		if !isField || !field.IsZero() {
			e.write(e.Key(key.String()), value, nil)
		}
	}
	e.End()
}

// layout is what the tags of a struct say.
type layout struct {
	// isParams is false for a struct that is not written member by member.
	isParams bool
	members  []member
}

type member struct {
	index              int
	name               string
	optional, required bool
	clean              cleaner
}

// layouts has a *layout for each reflect.Type that has been written.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{isParams: t != reflect.TypeFor[time.Time]() && !t.Implements(selfEncodingType)}
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		name, rule, _ := strings.Cut(tag.Get("json"), ",")
		if name != "" { // any other is of the query
			l.members = append(l.members, member{i, name, rule == "omitzero", tag.Get("required") != "", cleanerFor(name, tag)})
		}
	}
	slices.SortFunc(l.members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	layouts.Store(t, l)
	return l
}
