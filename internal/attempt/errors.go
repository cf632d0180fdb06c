package attempt

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"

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

// proxyError is why there was no connection through a proxy.
type proxyError struct {
	proxy string
	cause error
}

func (e proxyError) Error() string {
	return "no connection through the proxy " + e.proxy + ": " + e.cause.Error()
}

func (e proxyError) Unwrap() error { return e.cause }

// Timeout is what url.Error asks, which does not unwrap.
func (e proxyError) Timeout() bool { return isTimeout(e.cause) }

// certificateAlerts are those by which a server refuses the client's certificate, or its lack; see RFC 8446.
var certificateAlerts = []tls.AlertError{42, 43, 44, 45, 46, 48, 116}

// isCertificateRefused reports whether a server has ended the handshake, and so has read no request.
// In TLS 1.3 that comes after the client has its connection, and has begun to write.
func isCertificateRefused(err error) bool {
	var remote *net.OpError
	if !errors.As(err, &remote) || remote.Op != "remote error" {
		return false
	}
	// The alert's own type is not exported.
	return slices.ContainsFunc(certificateAlerts, func(alert tls.AlertError) bool { return remote.Err.Error() == alert.Error() })
}
