package ledger

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsondec"
)

// field ties a column to a place in a Go value. By the type of the place, the column is:
//
//   - text, for a string
//   - an integer, for an integer, a bool or a time
//   - a blob, for bytes
//   - JSON for anything else, which is null for its zero value
type field struct {
	column string
	place  any
	// ifDamaged, if set, is called for JSON that cannot be read, so that it stops no other row. The place is left zero.
	ifDamaged func()
}

func col[T any](column string, place *T) field { return field{column: column, place: place} }

func (f field) orElse(ifDamaged func()) field {
	f.ifDamaged = ifDamaged
	return f
}

// kind is a column's type, as the dialect's word for it.
type kind string

const textKind, integerKind, blobKind kind = "{text}", "{integer}", "{blob}"

// cell is a value of a column. Its kind says which of the others has it.
type cell struct {
	kind   kind
	text   string
	number int64
	blob   []byte
}

const null = "null"

// get returns what the column is to hold.
func (f field) get() cell {
	switch place := f.place.(type) {
	case *[]byte:
		return cell{kind: blobKind, blob: *place}
	case *time.Time:
		return cell{kind: integerKind, number: millisOf(*place)}
	}
	switch v := reflect.ValueOf(f.place).Elem(); {
	case v.Kind() == reflect.String:
		return cell{kind: textKind, text: plain(v.String())}
	case v.CanInt():
		return cell{kind: integerKind, number: v.Int()}
	case v.Kind() == reflect.Bool && v.Bool():
		return cell{kind: integerKind, number: 1}
	case v.Kind() == reflect.Bool:
		return cell{kind: integerKind}
	case v.IsZero():
		return cell{kind: textKind, text: null}
	}
	data, _ := json.Marshal(f.place) // these hold only strings, numbers and times before the year 9999
	return cell{kind: textKind, text: string(data)}
}

// set fills a place that is zero with what the column holds.
func (f field) set(c cell) {
	switch place := f.place.(type) {
	case *[]byte:
		*place = c.blob
	case *time.Time:
		*place = timeOf(c.number)
	case *bool:
		*place = c.number != 0
	default:
		v := reflect.ValueOf(place).Elem()
		switch {
		case v.Kind() == reflect.String:
			v.SetString(c.text)
		case v.CanInt():
			v.SetInt(c.number)
		case c.text != null && jsondec.Strict([]byte(c.text), place) != nil:
			v.SetZero()
			if f.ifDamaged != nil {
				f.ifDamaged()
			}
		}
	}
}

// target returns where a value of the cell's kind is scanned to.
func (c *cell) target() any {
	switch c.kind {
	case textKind:
		return &c.text
	case integerKind:
		return &c.number
	default:
		return &c.blob
	}
}

// value returns the cell as an argument.
func (c cell) value() any {
	switch c.kind {
	case textKind:
		return c.text
	case integerKind:
		return c.number
	default:
		return c.blob
	}
}

// storable is false for text that PostgreSQL would answer with an error.
func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func plain(text string) string {
	if storable(text) {
		return text
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
