package jsondec

import (
	"bytes"
	"iter"
)

// The functions in this file pick parts out of JSON that is known to be valid. Decoding an
// answer a second time, only to see that it has an id, would add half to the cost of a send.

// Member returns the value of an object's member, or nil if data has none of that name.
func Member(data []byte, name string) []byte {
	for member := range parts(data, '{') {
		label, value, _ := bytes.Cut(member, []byte(":"))
		if label = bytes.TrimSpace(label); len(label) == len(name)+2 && string(label[1:len(label)-1]) == name && label[len(label)-1] == '"' {
			return bytes.TrimSpace(value)
		}
	}
	return nil
}

// Elements yields those of an array, and nothing if data is something else.
func Elements(data []byte) iter.Seq[[]byte] { return parts(data, '[') }

// parts yields what is between the commas of an object or an array.
func parts(data []byte, opener byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data := bytes.TrimSpace(data)
		if len(data) == 0 || data[0] != opener {
			return
		}
		start, depth := 1, 0
		for i := 1; i < len(data); i++ {
			switch c := data[i]; {
			case c == '"':
				i = endOfString(data, i)
			case c == '{' || c == '[':
				depth++
			case (c == '}' || c == ']') && depth > 0:
				depth--
			case c == ',' && depth == 0, c == '}', c == ']':
				if part := bytes.TrimSpace(data[start:i]); len(part) == 0 || !yield(part) {
					return
				}
				start = i + 1
			}
		}
	}
}

// endOfString returns the place of the quote that closes the one at start.
func endOfString(data []byte, start int) int {
	i := start + 1
	for ; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}
