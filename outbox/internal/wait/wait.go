// Package wait has the few ways in which the outbox's goroutines wait: for a time, for a signal, for
// the application's code, and for a transaction that they share.
package wait

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Lingering returns a context that ends some time after ctx does.
func Lingering(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(longer, d)
		cancel()
	})
	return longer, func() {
		stop()
		cancel()
	}
}

// Contained calls a function of the application's. A panic becomes an error, and a call that
// outlasts ctx is left behind.
func Contained(ctx context.Context, call func() error) error {
	result := make(chan error, 1)
	go func() {
		err := errors.New("it ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			result <- err
		}()
		err = call()
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return errors.New("it did not return by its deadline")
	}
}

// Signal wakes one goroutine, now or when it next waits.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns once it is raised, or a timer fires. That can be nil. It reports whether ctx is still alive.
func (s Signal) Wait(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-s:
	case <-timer:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
