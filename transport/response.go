package transport

import (
	"net/http"
	"time"
)

// Response is the last answer that a call got. Status is zero if it got none.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// RequestID is Bird's id for the attempt, to quote to its support.
	RequestID string
	// Replayed reports that Bird answered from its record of the key.
	// False does not prove a first execution.
	Replayed bool
	// IdempotencyKey is the key that the call used, if any.
	IdempotencyKey string
	// Attempts counts all of the call's attempts, answered or not.
	Attempts int
	// Reconciled reports that the request was in doubt, and that a look-up found the
	// message. Status is then 202, and Body has the message as Bird lists it.
	Reconciled bool
	// PossibleDuplicate reports that Bird may have run the request twice: an attempt followed
	// one that may have gone, with no reading of the list after a full wait between them, and
	// was not itself replayed.
	PossibleDuplicate bool
}

// Attempt reports one finished attempt and what the client does next.
type Attempt struct {
	// Number counts from 1.
	Number int
	Method string
	// Path is without its query, which can hold personal data.
	Path           string
	IdempotencyKey string
	// Status is zero if there was no answer.
	Status int
	// Code is Bird's error code, such as "E01004", if it gave one.
	Code      string
	RequestID string
	Replayed  bool
	Duration  time.Duration
	// Err is why the attempt failed, and nil if it succeeded.
	Err error
	// Retry reports whether the call goes on, after at least Wait. A look-up can then
	// settle it with no further attempt.
	Retry bool
	Wait  time.Duration
	// Reason says why, in words for people. It may change between releases.
	Reason string
}
