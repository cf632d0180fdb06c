package attempt

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/oncebird/bird/internal/wire"
)

var errReplyTooLarge = fmt.Errorf("the reply is %w", wire.ErrTooLarge)

// disown keeps err from matching a context error, for an attempt whose caller's
// context is alive. Dial and http.Client timeouts match one too, and a caller
// would take any of them for its own deadline.
func disown(err, attemptErr error) error {
	timeout := errors.Is(err, context.DeadlineExceeded) || errors.Is(attemptErr, context.DeadlineExceeded)
	if timeout || errors.Is(err, context.Canceled) {
		return &disownedError{err: err, timeout: timeout}
	}
	return err
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.Is(err, ErrTimeout) || errors.As(err, &network) && network.Timeout()
}

// disownedError has Is and As in place of Unwrap, which would expose the context error.
type disownedError struct {
	err     error
	timeout bool
}

func (e *disownedError) Error() string {
	if e.timeout {
		return ErrTimeout.Error() + ": " + e.err.Error()
	}
	return e.err.Error()
}

func (e *disownedError) Is(target error) bool {
	switch target {
	case context.Canceled, context.DeadlineExceeded:
		return false
	case ErrTimeout:
		return e.timeout
	}
	return errors.Is(e.err, target)
}

func (e *disownedError) As(target any) bool { return errors.As(e.err, target) }
