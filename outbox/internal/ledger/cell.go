package ledger

import (
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"
)

// This file has the kinds of column, each with its way between a field of Go and a value of SQL.

// kind is a column's type, as the dialect's word for it.
type kind string

const (
	textKind    kind = "TEXT"
	integerKind kind = "{integer}"
	blobKind    kind = "{blob}"
)

// cell is one value. The column's kind says which field has it.
type cell struct {
	text   string
	number int64
	blob   []byte
}

// column ties one to a field of a Row.
type column[Row any] struct {
	name string
	kind kind
	get  func(*Row) cell
	set  func(*Row, cell)
}

func text[Row any, T ~string](name string, field func(*Row) *T) column[Row] {
	return column[Row]{name, textKind,
		func(r *Row) cell { return cell{text: plain(string(*field(r)))} }, func(r *Row, c cell) { *field(r) = T(c.text) }}
}

func number[Row any, T ~int | ~int64](name string, field func(*Row) *T) column[Row] {
	return column[Row]{name, integerKind,
		func(r *Row) cell { return cell{number: int64(*field(r))} }, func(r *Row, c cell) { *field(r) = T(c.number) }}
}

func instant[Row any](name string, field func(*Row) *time.Time) column[Row] {
	return column[Row]{name, integerKind,
		func(r *Row) cell { return cell{number: millisOf(*field(r))} }, func(r *Row, c cell) { *field(r) = timeOf(c.number) }}
}

func flag[Row any](name string, field func(*Row) *bool) column[Row] {
	return column[Row]{name, integerKind, func(r *Row) (c cell) {
		if *field(r) {
			c.number = 1
		}
		return c
	}, func(r *Row, c cell) { *field(r) = c.number != 0 }}
}

func blob[Row any](name string, field func(*Row) *[]byte) column[Row] {
	return column[Row]{name, blobKind, func(r *Row) cell { return cell{blob: *field(r)} }, func(r *Row, c cell) { *field(r) = c.blob }}
}

// document is a column of JSON. damaged is told of one that cannot be read, so that it stops no other row.
func document[Row, T any](name string, field func(*Row) *T, isNull func(T) bool, damaged func(*Row)) column[Row] {
	const null = "null"
	return column[Row]{name, textKind, func(r *Row) cell {
		if isNull(*field(r)) {
			return cell{text: null}
		}
		data, _ := json.Marshal(*field(r)) // these hold only strings, numbers and times before the year 9999
		return cell{text: string(data)}
	}, func(r *Row, c cell) {
		if c.text != null && json.Unmarshal([]byte(c.text), field(r)) != nil {
			damaged(r)
		}
	}}
}

// storable is false for text that PostgreSQL would answer with an error.
func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func plain(text string) string {
	if storable(text) {
		return text
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// differsFrom does not compare blobs.
func (c cell) differsFrom(other cell) bool { return c.text != other.text || c.number != other.number }

// value returns a cell as an argument.
func (c cell) value(k kind) any {
	switch k {
	case textKind:
		return c.text
	case integerKind:
		return c.number
	default:
		return c.blob
	}
}

// target returns where a value is scanned to.
func (c *cell) target(k kind) any {
	switch k {
	case textKind:
		return &c.text
	case integerKind:
		return &c.number
	default:
		return &c.blob
	}
}

func pluck[T, F any](items []T, field func(T) F) []F {
	all := make([]F, len(items))
	for i, item := range items {
		all[i] = field(item)
	}
	return all
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
