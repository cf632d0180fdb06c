package wire

import (
	"errors"
	"fmt"
)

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

// faults are several of one request, such as those of the rows of a batch.
type faults []error

func (f faults) Error() string   { return fmt.Sprintf("%v, and %d more faults", f[0], len(f)-1) }
func (f faults) Unwrap() []error { return f }

// JoinFaults returns one error for the faults of a request, and nil if it has none.
func JoinFaults(all []error) error {
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return faults(all)
}

// FaultsOf takes apart the error of [JoinFaults]. Any other is one fault.
func FaultsOf(err error) []error {
	var all faults
	if errors.As(err, &all) {
		return all
	}
	return []error{err}
}
