package wire

import "errors"

// fieldError is a fault in one field of a request.
type fieldError struct {
	field string
	cause error
}

func (e *fieldError) Error() string { return e.field + ": " + e.cause.Error() }
func (e *fieldError) Unwrap() error { return e.cause }

// InField returns the error for a fault in one field.
func InField(field string, cause error) error { return &fieldError{field, cause} }

// FieldOf takes apart the error of [InField]. Any other has no field, and is its own cause.
func FieldOf(err error) (field string, cause error) {
	var e *fieldError
	if errors.As(err, &e) {
		return e.field, e.cause
	}
	return "", err
}
