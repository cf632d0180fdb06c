package manage

import (
	"fmt"
	"net/url"
	"reflect"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// faults has each value of a path or a query that cannot be sent.
type faults []error

// clean returns the value to send for a parameter.
func (f *faults) clean(name, typed string) string {
	clean := cleaners[name]
	if clean == nil {
		return typed
	}
	value, err := pasted.Field(name, typed, clean)
	if err != nil {
		*f = append(*f, err)
	}
	return value
}

// queryOf returns the fields of params that are set, under the names in their tags.
func queryOf[P any](params P) (url.Values, error) {
	var found faults
	q, v := url.Values{}, reflect.ValueOf(params)
	for i := range v.NumField() {
		field := v.Field(i)
		if field.IsZero() {
			continue
		}
		name := v.Type().Field(i).Tag.Get("query")
		switch moment, isTime := reflect.TypeAssert[time.Time](field); {
		case name == "": // it is of the body
		case isTime:
			q.Set(name, moment.UTC().Format(time.RFC3339Nano))
		case field.Kind() == reflect.Slice:
			for _, item := range field.Seq2() {
				q.Add(name, found.clean(name, item.String()))
			}
		default:
			q.Set(name, found.clean(name, fmt.Sprint(field)))
		}
	}
	return q, wire.JoinFaults(found)
}
