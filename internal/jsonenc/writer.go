// Package jsonenc writes request bodies. Its output is frozen: equal input
// must give equal bytes in every release, or a retry across a deploy becomes a
// key conflict.
//
// It differs from encoding/json in that it refuses text that is not UTF-8 in
// place of garbling it, and encodes attachments once, straight into a buffer of
// the final size.
package jsonenc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/wire"
)

// ErrNotUTF8 is matched by the error for text that is not UTF-8.
var ErrNotUTF8 = errors.New("text is not valid UTF-8")

// Writer writes one JSON value. Methods take the member's name, which is
// ignored inside an array and at the top, and is written with no escaping. The first error is kept for Bytes.
type Writer struct {
	buf      []byte
	blobs    []blob
	blobSize int
	err      error
	// setAside has the errors of earlier rows; see [Writer.NextRow].
	setAside []error
	// depth counts the open containers. The first few are in shallow, so that most bodies
	// need no allocation for them, and the rest are in deep.
	depth   int
	shallow [4]container
	deep    []container
}

// open returns the container at a level, where 0 is the outermost.
func (w *Writer) open(level int) *container {
	if level < len(w.shallow) {
		return &w.shallow[level]
	}
	return &w.deep[level-len(w.shallow)]
}

// container is an open object or array.
type container struct {
	name    string
	closer  byte
	members int
}

// blob is data whose base64 form belongs at an offset of the buffer.
type blob struct {
	offset int
	data   []byte
}

// New returns a Writer with room for size bytes, attachments not counted.
func New(size int) *Writer {
	if size > wire.MaxBody {
		size = 0 // probably about to be refused
	}
	return &Writer{buf: make([]byte, 0, size)}
}

// Object opens an object, until End.
func (w *Writer) Object(name string) { w.begin(name, '{', '}') }

// Array opens an array, until End.
func (w *Writer) Array(name string) { w.begin(name, '[', ']') }

func (w *Writer) begin(name string, opener, closer byte) {
	w.member(name)
	w.buf = append(w.buf, opener)
	if w.depth == len(w.shallow)+len(w.deep) {
		w.deep = append(w.deep, container{})
	}
	*w.open(w.depth) = container{name: name, closer: closer}
	w.depth++
}

// End closes the innermost object or array.
func (w *Writer) End() {
	w.depth--
	w.buf = append(w.buf, w.open(w.depth).closer)
}

func (w *Writer) member(name string) {
	if w.depth == 0 {
		return
	}
	parent := w.open(w.depth - 1)
	if parent.members++; parent.members > 1 {
		w.buf = append(w.buf, ',')
	}
	if parent.closer == '}' {
		w.buf = append(append(append(w.buf, '"'), name...), '"', ':')
	}
}

// String writes a string, even an empty one.
func (w *Writer) String(name, value string) {
	w.member(name)
	if !w.fits(name, len(value)) {
		return
	}
	if !utf8.ValidString(value) {
		w.Fail(name, ErrNotUTF8)
		return
	}
	w.buf = appendString(w.buf, value)
}

// Optional writes a string, unless it is empty.
func (w *Writer) Optional(name, value string) {
	if value != "" {
		w.String(name, value)
	}
}

// Strings writes an array, unless it is empty.
func (w *Writer) Strings(name string, values []string) {
	if len(values) == 0 {
		return
	}
	w.Array(name)
	for _, value := range values {
		w.String("", value)
	}
	w.End()
}

// StringMap writes an object in the order of its names, unless it is empty.
func (w *Writer) StringMap(name string, values map[string]string) {
	if len(values) == 0 {
		return
	}
	w.Object(name)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		w.String(w.Key(key), values[key])
	}
	w.End()
}

// Key returns the name under which to write a member that the user has named.
func (w *Writer) Key(key string) string {
	if !utf8.ValidString(key) {
		w.Fail(strconv.Quote(key), ErrNotUTF8)
	}
	quoted := appendString(make([]byte, 0, 64), key)
	if len(quoted) == len(key)+len(`""`) {
		return key
	}
	return string(quoted[1 : len(quoted)-1])
}

// Int writes a number, unless it is zero.
func (w *Writer) Int(name string, value int) {
	if value != 0 {
		w.member(name)
		w.buf = strconv.AppendInt(w.buf, int64(value), 10)
	}
}

// Bool writes a flag, unless it is nil.
func (w *Writer) Bool(name string, value *bool) {
	if value != nil {
		w.member(name)
		w.buf = strconv.AppendBool(w.buf, *value)
	}
}

// Flag writes true, and nothing for false.
func (w *Writer) Flag(name string, on bool) {
	if on {
		w.Bool(name, &on)
	}
}

// Time writes a time in UTC, unless it is zero.
func (w *Writer) Time(name string, value time.Time) {
	if !value.IsZero() {
		w.String(name, value.UTC().Format(time.RFC3339Nano))
	}
}

// Base64 writes data, which is not read until Bytes.
func (w *Writer) Base64(name string, data []byte) {
	w.member(name)
	size := base64.StdEncoding.EncodedLen(len(data))
	if w.fits(name, size) {
		w.buf = append(w.buf, '"', '"')
		w.blobs = append(w.blobs, blob{offset: len(w.buf) - 1, data: data})
		w.blobSize += size
	}
}

// Value writes the user's own JSON, as [Marshal] does.
func (w *Writer) Value(name string, value any) {
	w.member(name)
	if w.err != nil {
		return
	}
	if buf, isPlain := appendPlain(w.buf, value); isPlain {
		w.buf = buf
		w.fits(name, 0)
		return
	}
	data, err := marshalAny(w.path(name), value)
	if err != nil {
		w.err = err
	} else if w.fits(name, len(data)) {
		w.buf = append(w.buf, data...)
	}
}

// Map writes the user's own JSON object, unless it is empty.
func (w *Writer) Map(name string, value map[string]any) {
	if len(value) > 0 {
		w.Value(name, value)
	}
}

func (w *Writer) fits(name string, size int) bool {
	if len(w.buf)+w.blobSize+size > wire.MaxBody {
		w.Fail(name, ErrTooLarge)
	}
	return w.err == nil
}

// Fail refuses the body because of a member of the innermost object.
func (w *Writer) Fail(name string, err error) {
	if w.err == nil {
		w.err = wire.InField(w.path(name), err)
	}
}

// NextRow sets the error so far aside, so that the fault of a batch's next row is found too.
// A body that is too large is not worth going on with.
func (w *Writer) NextRow() {
	if w.err != nil && !errors.Is(w.err, ErrTooLarge) {
		w.setAside, w.err = append(w.setAside, w.err), nil
	}
}

// path locates the current member the way Bird does: messages[3].to[0].
func (w *Writer) path(name string) string {
	var path strings.Builder
	for i := range w.depth {
		switch parent := w.open(i); {
		case parent.closer == ']':
			fmt.Fprintf(&path, "[%d]", parent.members-1)
		case i+1 < w.depth:
			path.WriteString("." + w.open(i+1).name)
		default:
			path.WriteString("." + name)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// Bytes returns what was written, or the first error of each row.
func (w *Writer) Bytes() ([]byte, error) {
	if !w.fits("", 0) {
		w.setAside = append(w.setAside, w.err)
	}
	if err := wire.JoinFaults(w.setAside); err != nil {
		return nil, err
	}
	if len(w.blobs) == 0 {
		return w.buf, nil
	}
	body, copied := make([]byte, 0, len(w.buf)+w.blobSize), 0
	for _, b := range w.blobs {
		body = append(body, w.buf[copied:b.offset]...)
		body = base64.StdEncoding.AppendEncode(body, b.data)
		copied = b.offset
	}
	return append(body, w.buf[copied:]...), nil
}
