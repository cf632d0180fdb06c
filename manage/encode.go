package manage

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/wire"
)

// encoder turns parameters into plain JSON values. Their members are then written in
// the order of their names, so the bytes do not depend on the order of a struct's fields.
type encoder struct {
	// sending is set for a request. Only then are values cleaned, and secrets revealed and listed.
	sending bool
	secrets []string
	// faults has each value that cannot be sent.
	faults []error
}

var errLeftAlone = errors.New("is required; give manage.Set or manage.Clear")

// fail notes a fault, unless err is nil.
func (e *encoder) fail(err error) {
	if err != nil {
		e.faults = append(e.faults, err)
	}
}

func (e *encoder) err() error { return wire.JoinFaults(e.faults) }

// selfEncoding is a Field, a Secret or a union.
type selfEncoding interface {
	encode(e *encoder, path string) any
}

// plain returns the value at a path, such as contacts[3].email.
func (e *encoder) plain(v reflect.Value, path string) any {
	switch value := v.Interface().(type) {
	case selfEncoding:
		return value.encode(e, path)
	case time.Time, []byte:
		return value
	case string:
		if e.sending && !utf8.ValidString(value) { // found here, so that each such row of a batch is named
			e.fail(wire.InField(path, jsonenc.ErrNotUTF8))
		}
		return value
	}
	members := map[string]any{}
	// A nil slice or map that is set is an empty one: null would clear the field.
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			tag := v.Type().Field(i).Tag
			name, rule, _ := strings.Cut(tag.Get("json"), ",")
			switch {
			case name == "": // it is of the query
			case rule != "omitzero" || !v.Field(i).IsZero():
				members[name] = e.member(v.Field(i), below(path, name), cleanerFor(name, tag))
			case tag.Get("required") != "": // null in its place would erase the value
				e.fail(wire.InField(below(path, name), errLeftAlone))
			}
		}
		return members
	case reflect.Map:
		for key, value := range v.Seq2() {
			if field, ok := value.Interface().(interface {
				selfEncoding
				IsZero() bool
			}); !ok || !field.IsZero() {
				members[key.String()] = e.plain(value, path+"."+key.String())
			}
		}
		return members
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = e.plain(v.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
		return items
	default: // a scalar, or the user's own JSON
		return v.Interface()
	}
}

func below(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// member is plain for a field of ours. The members of a map are the user's own, and are not cleaned.
func (e *encoder) member(v reflect.Value, path string, clean cleaner) any {
	value := e.plain(v, path)
	if !e.sending || clean == nil {
		return value
	}
	switch value := value.(type) {
	case string:
		return e.clean(path, value, clean)
	case []any:
		return e.cleanEach(path, value, clean)
	}
	return value
}

// queryOf returns the fields of params that are set, under the names in their tags.
func queryOf[P any](params P) (url.Values, error) {
	var e encoder
	q, v := url.Values{}, reflect.ValueOf(params)
	for i := range v.NumField() {
		name, field := v.Type().Field(i).Tag.Get("query"), v.Field(i)
		moment, isTime := reflect.TypeAssert[time.Time](field)
		switch {
		case name == "", field.IsZero():
		case isTime:
			q.Set(name, moment.UTC().Format(time.RFC3339Nano))
		case field.Kind() == reflect.Slice:
			for _, item := range field.Seq2() {
				q.Add(name, e.clean(name, item.String(), cleaners[name]))
			}
		default:
			q.Set(name, e.clean(name, fmt.Sprint(field), cleaners[name]))
		}
	}
	return q, e.err()
}
