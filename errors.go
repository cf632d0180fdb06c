package bird

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/printable"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// Sentinels for errors.Is. They name a cause; only [OutcomeOf] says whether the
// call took effect.
var (
	// ErrKeyReuse is E01005: the key was completed with a different request.
	ErrKeyReuse = errors.New("idempotency key was used for a different request")
	// ErrRequestInProgress is E01004: a request with the key is still running.
	ErrRequestInProgress = errors.New("request is still in progress")
	// ErrIdempotencyUnavailable is E01033: Bird's deduplication is down.
	ErrIdempotencyUnavailable = errors.New("idempotency is unavailable")
	// ErrRateLimited is a 429, or a turn at the rate limit that is too far off.
	ErrRateLimited = attempt.ErrRateLimited
	// ErrKeyExpired means that Bird may have forgotten the key, so that sending
	// again could send twice.
	ErrKeyExpired = errors.New("idempotency key has expired, or is about to")
	// ErrUnsafeToResend means that a request which cannot be looked for, such as a broadcast, an
	// order for a number or a one-time code, may have taken effect, and that Bird may run it again
	// even under the same key. Submit does not send it either. The error's text says what to do.
	ErrUnsafeToResend = errors.New("it is not resent, as Bird may run it a second time")
	// ErrUnresolved ends a job whose request may have gone, has no proof in Bird's list, and
	// can no longer be resent. See [Client.RunJob].
	ErrUnresolved = errors.New("it may have gone, and nothing more can be found out: a person has to decide whether to send it again")
	// ErrInvalidKey means that the idempotency key was refused before sending.
	ErrInvalidKey = wire.ErrInvalidKey
	// ErrAttemptTimeout means that the last attempt ran out of time.
	ErrAttemptTimeout = attempt.ErrTimeout
	// ErrTooLarge means that a request or a reply is over 32 MiB, or has
	// over a million JSON values.
	ErrTooLarge = wire.ErrTooLarge
)

// Outcome says whether a call took effect. It describes that one call: if an
// earlier process may have sent the same request, say so with
// option.WithInDoubtSince. It is only as good as Bird's own record of the key.
type Outcome int

const (
	// OutcomeUnknown means that it may have. Submit the same operation again,
	// or, once that has expired, Reconcile it. See also [ErrUnsafeToResend].
	OutcomeUnknown Outcome = iota
	// OutcomeAccepted means that Bird accepted it. Acceptance is not delivery.
	OutcomeAccepted
	// OutcomeRejected means that it was refused. Fix it and use a new key.
	OutcomeRejected
	// OutcomeConflict means that another request was completed under the key.
	// Find out what that one did: a new key may well send it twice.
	OutcomeConflict
	// OutcomeNotExecuted means that it did not. Try later with the same key. Every failed
	// read ends here, and so does trouble with the account: a 401, 402, 403 or 421.
	OutcomeNotExecuted
	// OutcomePartial is only for a batch of contacts, of which Bird stored some and refused
	// the others. Fix those, and use a new key. No send ends here.
	OutcomePartial
)

var outcomeNames = []string{"unknown", "accepted", "rejected", "conflict", "not_executed", "partial"}

// String returns unknown, accepted, rejected, conflict, not_executed or partial.
func (o Outcome) String() string { return enumName(outcomeNames, int(o)) }

// MarshalText returns the same as String.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText wrote. Any other text is unknown.
func (o *Outcome) UnmarshalText(text []byte) error {
	*o = Outcome(max(slices.Index(outcomeNames, string(text)), 0))
	return nil
}

func enumName(names []string, i int) string {
	if i < 0 || i >= len(names) {
		i = 0
	}
	return names[i]
}

// OutcomeOf returns the outcome of the call that returned Err: accepted for
// nil, and unknown for an error that does not wrap an [*Error].
func OutcomeOf(err error) Outcome {
	if err == nil {
		return OutcomeAccepted
	}
	if e, ok := asError(err); ok {
		return e.Outcome
	}
	return OutcomeUnknown
}

func asError(err error) (e *Error, ok bool) {
	ok = errors.As(err, &e)
	return e, ok
}

// causesOf joins errors on one line. It is nil if all of them are.
func causesOf(errs ...error) (all error) {
	for _, err := range errs {
		if all != nil && err != nil {
			err = fmt.Errorf("%w; %w", all, err)
		}
		all = cmp.Or(err, all)
	}
	return all
}

// Error is what every failed call returns. It unwraps to its causes: the last
// [*APIError], the last attempt's network error, and the context's error, but
// that one only if the caller's own context ended. Its text hashes the parts of the
// key and the path that look like an address or a number.
type Error struct {
	Outcome        Outcome
	IdempotencyKey string
	Attempts       int
	// RetryAt is when Bird's rate limit, its Retry-After or a guard lets the call be tried
	// again, and zero if none of them said.
	RetryAt time.Time

	call    string // method and path
	expires time.Time
	op      *Operation
	causes  []error
	// transient is set if waiting may be all that it takes.
	transient bool
}

// Operation returns the frozen request, for [Client.Submit] now or after a
// restart. It is nil if no request was built.
func (e *Error) Operation() *Operation { return e.op }

// Endpoint returns the call's method, and its path without the query.
func (e *Error) Endpoint() (method, path string) {
	method, path, _ = strings.Cut(e.call, " ")
	return method, path
}

// Unwrap returns the causes.
func (e *Error) Unwrap() []error { return e.causes }

func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString("bird: ")
	method, path := e.Endpoint()
	if e.call != "" {
		text.WriteString(method + " " + redact.Key(path) + ": ")
	}
	text.WriteString("outcome " + e.Outcome.String())
	switch e.Attempts {
	case 0:
		text.WriteString(", no attempt made")
	case 1:
		text.WriteString(" after 1 attempt")
	default:
		fmt.Fprintf(&text, " after %d attempts", e.Attempts)
	}
	if advice := e.advice(); len(advice) > 0 {
		text.WriteString(" (" + strings.Join(advice, "; ") + ")")
	}
	separator := ": "
	for _, cause := range e.causes[:min(len(e.causes), mostShown)] {
		text.WriteString(separator + printable.Line(redact.KeysIn(cause.Error(), path, e.IdempotencyKey), 1000))
		separator = "; "
	}
	return text.String() + notShown(len(e.causes))
}

// mostShown is how many faults the text of an error names. A batch can have a thousand.
const mostShown = 10

func notShown(faults int) string {
	if faults <= mostShown {
		return ""
	}
	return fmt.Sprintf("; and %d more", faults-mostShown)
}

func (e *Error) advice() (advice []string) {
	if e.IdempotencyKey != "" {
		advice = append(advice, fmt.Sprintf("key %.300q", redact.Key(e.IdempotencyKey)))
	}
	if !e.RetryAt.IsZero() {
		advice = append(advice, "come back at "+e.RetryAt.UTC().Format(time.DateTime)+" UTC")
	}
	switch {
	case e.Outcome == OutcomeConflict:
		advice = append(advice, "check what the earlier request did before using a new key")
	case errors.Is(e, ErrUnsafeToResend), errors.Is(e, ErrUnresolved): // which have their own advice
	case errors.Is(e, ErrKeyExpired):
		advice = append(advice, "reconcile before sending it again")
	case e.Outcome == OutcomeUnknown && e.IdempotencyKey != "" && !e.expires.IsZero():
		advice = append(advice, "resend it unchanged before "+e.expires.UTC().Format("15:04")+" UTC")
	}
	return advice
}

// newError describes a failure of op, as not executed unless it is in doubt.
func newError(op *Operation, causes ...error) *Error {
	e := &Error{
		Outcome: OutcomeNotExecuted,
		call:    printable.Line(op.Method+" "+op.endpoint(), 200),
		causes:  slices.DeleteFunc(causes, func(err error) bool { return err == nil }),
	}
	if !wire.IsRead(op.Method) {
		e.IdempotencyKey, e.expires = op.Key, op.ExpiresAt()
		if !op.InDoubtSince.IsZero() {
			e.Outcome = OutcomeUnknown
		}
	}
	return e
}

// unknownError is for a failure that leaves it open whether op took effect, and is no reason to resend it.
func unknownError(op *Operation, cause error) *Error {
	e := newError(op, cause)
	e.Outcome, e.expires = OutcomeUnknown, time.Time{}
	return e
}

// InvalidError is the cause of a call that the client has refused before sending, for its
// parameters or its options. Bird's refusals are an [*APIError], and a guard's match guard.ErrRefused.
//
// A batch has one for each faulty message or contact. errors.As finds the first, and [Error.Unwrap] returns them all.
type InvalidError struct {
	// Field is named as Bird would, such as "to[1]" or "messages[3].to". It is empty
	// if the fault is not in one field.
	Field string
	// Cause reads well after the name of the field.
	Cause error
}

func (e *InvalidError) Error() string {
	if e.Field == "" {
		return e.Cause.Error()
	}
	return e.Field + ": " + e.Cause.Error()
}

// Unwrap returns the cause.
func (e *InvalidError) Unwrap() error { return e.Cause }

// invalidCall ends a call that failed local validation.
func invalidCall(op *Operation, s *settings.Settings, cause error) *Error {
	e := newError(op)
	for _, fault := range wire.FaultsOf(cause) {
		field, why := wire.FieldOf(fault)
		e.causes = append(e.causes, &InvalidError{Field: field, Cause: why})
	}
	if e.Outcome == OutcomeNotExecuted && !wire.IsRead(op.Method) {
		e.Outcome = OutcomeRejected
	}
	if s.ResponseInto != nil {
		*s.ResponseInto = Response{IdempotencyKey: e.IdempotencyKey}
	}
	return e
}

// invalidOperation is invalidCall for a request that is frozen, which the error then holds.
func invalidOperation(op *Operation, s *settings.Settings, cause error) *Error {
	e := invalidCall(op, s, cause)
	e.op = op
	return e
}
