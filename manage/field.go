package manage

import (
	"reflect"

	"github.com/oncebird/bird/internal/jsondec"
)

// Field is a parameter that is left alone, set or cleared. The zero Field leaves it
// alone, and is not sent.
type Field[T any] struct {
	value        T
	set, cleared bool
}

// Set returns a field that is sent as value, even if that is false, 0 or empty.
func Set[T any](value T) Field[T] { return Field[T]{value: value, set: true} }

// Clear returns a field that is sent as null, which erases its value. Bird refuses
// that unless the field is marked "can be cleared".
func Clear[T any]() Field[T] { return Field[T]{cleared: true} }

// IsZero reports whether the field is left alone.
func (f Field[T]) IsZero() bool { return !f.set && !f.cleared }

// MarshalJSON lets parameters be stored, as does UnmarshalJSON.
func (f Field[T]) MarshalJSON() ([]byte, error) { return stored(f) }

// UnmarshalJSON takes null as [Clear], and anything else as [Set].
func (f *Field[T]) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		*f = Clear[T]()
		return nil
	}
	*f = Field[T]{set: true}
	return jsondec.StrictForCaller(data, &f.value)
}

func (f Field[T]) encode(e *encoder, name string, clean cleaner) {
	if !f.set {
		e.Value(name, nil)
		return
	}
	e.write(name, reflect.ValueOf(&f.value).Elem(), clean)
}
