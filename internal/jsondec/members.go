package jsondec

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions in this file pick parts out of JSON without decoding it. They read no further
// than they have to, so a result does not show that the rest is valid.

// Valid reports whether data is one JSON value, as encoding/json has it.
func Valid(data []byte) bool { return jsontext.Value(data).IsValid(options...) }

// Member returns the value of an object's member, or nil if data has none of that name.
func Member(data []byte, name string) []byte {
	r := Open(data)
	defer r.Close()
	if !r.Seek(name) {
		return nil
	}
	return r.Value()
}

// Rows yields the elements of an object's member, and nothing unless that is an array.
func Rows(data []byte, name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		r := Open(data)
		defer r.Close()
		if !r.Seek(name) {
			return
		}
		for range r.Elements() {
			if row := r.Value(); row == nil || !yield(row) {
				return
			}
		}
	}
}

// Text returns the string that a valid value is, and reports whether it is one.
func Text(value []byte) (string, bool) {
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	return string(unquoted(value)), true
}

// unquoted replaces what is not UTF-8, as encoding/json does.
func unquoted(literal []byte) []byte {
	if text := literal[1 : len(literal)-1]; bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return text
	}
	text, _ := jsontext.AppendUnquote(nil, literal) // its error is for what it has replaced
	return text
}
