// Package screen asks the application's guards about a request, for the client and the outbox alike.
package screen

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/wire"
)

// Ruling is what the guards have said. The outbox stores these numbers.
type Ruling int

// The rulings.
const (
	Allowed Ruling = iota
	Postponed
	// Failed is for a guard that could not decide.
	Failed
	Refused
)

// Objection is any answer but "send it".
type Objection struct {
	Ruling Ruling
	// Until is set for a postponement.
	Until time.Time
	cause error
}

// Failure returns the objection for a guard that could not decide.
func Failure(cause error) *Objection {
	return &Objection{Ruling: Failed, cause: fmt.Errorf("a guard has failed: %w", cause)}
}

func (o *Objection) Error() string { return o.cause.Error() }

// Is and As stand in for Unwrap, since a guard's own timeout must not pass for the end of the call's context.
func (o *Objection) Is(target error) bool {
	return target != context.Canceled && target != context.DeadlineExceeded && errors.Is(o.cause, target)
}

// As goes with Is.
func (o *Objection) As(target any) bool { return errors.As(o.cause, target) }

// Ask puts each message of a request before the guards, and returns nil if all of them may go.
//
// Of one message, the first guard that objects has the last word. A batch waits for the latest of
// its postponements, unless one of its messages is refused.
func (q Question) Ask(ctx context.Context, guards []guard.Func) (objection *Objection) {
	if q.unreadable != nil {
		return &Objection{Ruling: Refused, cause: fmt.Errorf("%w, as its recipients cannot be read: %w", guard.ErrRefused, q.unreadable)}
	}
	for _, message := range q.Messages {
		next := askEach(ctx, guards, message)
		if next == nil {
			continue
		}
		if q.isBatch {
			next.cause = fmt.Errorf("messages[%d]: %w", message.Index, next.cause)
		}
		if next.Ruling != Postponed {
			return next
		}
		if objection == nil || next.Until.After(objection.Until) {
			objection = next
		}
	}
	return objection
}

func askEach(ctx context.Context, guards []guard.Func, message guard.Message) *Objection {
	for _, ask := range guards {
		if err := ask(ctx, message); err != nil {
			return objectionOf(err)
		}
	}
	return nil
}

func objectionOf(err error) *Objection {
	var postponed *guard.PostponedError
	switch {
	case errors.Is(err, guard.ErrRefused):
		return &Objection{Ruling: Refused, cause: err}
	case errors.As(err, &postponed):
		return &Objection{Ruling: Postponed, Until: wire.Latest(postponed.Until, time.Now()), cause: err}
	}
	return Failure(err)
}
