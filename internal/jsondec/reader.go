package jsondec

import (
	"bytes"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Reader goes through some JSON once, and decodes none of it. After a syntax error it finds nothing more.
type Reader struct {
	decoder jsontext.Decoder
	source  bytes.Buffer // which the decoder reads in place
	broken  bool
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// Open returns a Reader that stands before data. It must be closed.
func Open(data []byte) *Reader {
	r := readers.Get().(*Reader)
	r.reset(data)
	return r
}

// Close ends the use of r. What it has returned stays valid.
func (r *Reader) Close() {
	r.reset(nil) // or the pool would keep the data alive
	readers.Put(r)
}

func (r *Reader) reset(data []byte) {
	r.source, r.broken = *bytes.NewBuffer(data), false
	r.decoder.Reset(&r.source, options...)
}

// Valid reports whether the value that has been read to its end was valid, and all of the data.
func (r *Reader) Valid() bool {
	return !r.broken && len(bytes.TrimLeft(r.decoder.UnreadBuffer(), " \t\r\n")) == 0
}

// Kind returns that of the next value, and zero if there is none.
func (r *Reader) Kind() jsontext.Kind {
	if r.broken {
		return 0
	}
	return r.decoder.PeekKind()
}

// Value reads the next value, which is a slice of the data. It is nil if there is none.
func (r *Reader) Value() []byte {
	value, err := r.decoder.ReadValue()
	r.broken = r.broken || err != nil
	if r.broken {
		return nil
	}
	return value[:len(value):len(value)]
}

// Members reads the next value, and yields its names if it is an object. The loop's body can read the member's value.
func (r *Reader) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !r.enter('{') {
			return
		}
		for r.more() {
			name := r.Value()
			before := r.decoder.InputOffset()
			if name == nil || !yield(unquoted(name)) {
				return
			}
			r.skipUnread(before)
		}
	}
}

// Elements reads the next value, and yields once for each element if it is an array. The loop's body can read the element.
func (r *Reader) Elements() func(yield func() bool) {
	return func(yield func() bool) {
		if !r.enter('[') {
			return
		}
		for r.more() {
			before := r.decoder.InputOffset()
			if !yield() {
				return
			}
			r.skipUnread(before)
		}
	}
}

// Seek steps into the next value, up to that of its first member of a name. It reports whether there is one.
func (r *Reader) Seek(name string) bool {
	for member := range r.Members() {
		if string(member) == name {
			return true
		}
	}
	return false
}

// enter steps into the next value if it is of a kind, and otherwise over it.
func (r *Reader) enter(kind jsontext.Kind) bool {
	if r.Kind() != kind {
		r.Value()
		return false
	}
	return r.step()
}

// more reports whether the open object or array goes on, and otherwise steps out of it.
func (r *Reader) more() bool {
	if next := r.Kind(); next != 0 && next != '}' && next != ']' {
		return true
	}
	r.step()
	return false
}

func (r *Reader) step() bool {
	_, err := r.decoder.ReadToken()
	r.broken = r.broken || err != nil
	return !r.broken
}

func (r *Reader) skipUnread(offset int64) {
	if r.decoder.InputOffset() == offset {
		r.Value()
	}
}
