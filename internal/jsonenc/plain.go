package jsonenc

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/oncebird/bird/internal/wire"
)

// plainWriter writes what most metadata is made of, without reflection and without a copy. It
// gives up on any other type, and well before any limit, so that only [tidier] names faults.
type plainWriter struct {
	buf    []byte
	values int
}

// appendPlain gives the bytes of [Marshal], or else reports that value is not plain.
func appendPlain(dst []byte, value any) (_ []byte, isPlain bool) {
	w := plainWriter{buf: dst}
	if !w.value(value, 0) {
		return dst, false
	}
	return w.buf, true
}

func (w *plainWriter) value(value any, depth int) bool {
	w.values++
	if depth > maxDepth/4 || w.values > maxValues/(2*mapWeight) {
		return false
	}
	switch value := value.(type) {
	case nil:
		w.buf = append(w.buf, "null"...)
	case bool:
		w.buf = strconv.AppendBool(w.buf, value)
	case int:
		w.buf = strconv.AppendInt(w.buf, int64(value), 10)
	case int64:
		w.buf = strconv.AppendInt(w.buf, value, 10)
	case float64:
		w.buf = jsontext.AppendFloat(w.buf, value, 64)
		return !math.IsNaN(value) && !math.IsInf(value, 0)
	case string:
		return w.text(value)
	case []any:
		return value != nil && w.array(value, depth)
	case map[string]any:
		return value != nil && w.object(value, depth)
	default:
		return false
	}
	return true
}

func (w *plainWriter) text(text string) bool {
	if len(w.buf)+len(text) > wire.MaxBody || !utf8.ValidString(text) {
		return false
	}
	w.buf = appendString(w.buf, text)
	return true
}

func (w *plainWriter) array(items []any, depth int) bool {
	w.buf = append(w.buf, '[')
	for i, item := range items {
		if i > 0 {
			w.buf = append(w.buf, ',')
		}
		if !w.value(item, depth+1) {
			return false
		}
	}
	w.buf = append(w.buf, ']')
	return true
}

func (w *plainWriter) object(members map[string]any, depth int) bool {
	names := make([]string, 0, 8) // which needs no heap
	for name := range members {
		names = append(names, name)
	}
	slices.Sort(names)
	w.buf = append(w.buf, '{')
	for i, name := range names {
		if i > 0 {
			w.buf = append(w.buf, ',')
		}
		if !w.text(name) {
			return false
		}
		w.buf = append(w.buf, ':')
		if !w.value(members[name], depth+1) {
			return false
		}
	}
	w.buf = append(w.buf, '}')
	return true
}
