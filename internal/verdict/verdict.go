// Package verdict is the table of what one answer means. It does no I/O.
package verdict

import (
	"net/http"

	"github.com/oncebird/bird/internal/wire"
)

// Failure is what went wrong with an attempt, apart from its status.
type Failure int

// The failures. The first three prove that nothing left the machine.
const (
	NoFailure Failure = iota
	NoAPIKey
	NoConnection
	BadCertificate
	// Broken is any other network error.
	Broken
	// Canceled means that the caller's context ended.
	Canceled
	TimedOut
	// TooLarge means that the reply is over the limits.
	TooLarge
	// NotBirds is a 2xx that is empty, cut short or someone else's.
	NotBirds
)

// Answer is how an attempt ended.
type Answer struct {
	// ErrorStatus is zero if there was no answer, or if its status is one of success.
	ErrorStatus int
	// Code is Bird's error code, if it gave one.
	Code     string
	Replayed bool
	Failure  Failure
	// Declined is set for an answer with a status of success that says no.
	Declined bool
	// KeyRotated is set if there is a newer API key than the one that got a 401.
	KeyRotated bool
	// UnconfirmedConflicts is set if a 409 with an unknown code may be about the key.
	UnconfirmedConflicts bool
}

// Effect is what one attempt shows about the request.
type Effect int

// The effects.
const (
	Maybe          Effect = iota // it may have taken effect
	Accepted                     // it did
	Nothing                      // this attempt did nothing
	Limited                      // nor did this one, which a rate limit turned away
	AccountRefused               // this attempt was turned down because of the account
	Refused                      // this attempt was turned down because of the request
	RefusedBefore                // Bird's record of the key is a refusal
	Conflict                     // the key belongs to another request
)

// Step is what follows an attempt, limits permitting.
type Step int

// The steps.
const (
	Finish Step = iota
	Retry
	Poll // a retry that is not counted
)

// Verdict is what an answer means.
type Verdict struct {
	Effect Effect
	Next   Step
	// Reason is in words for people.
	Reason string
	// ServerError is set after a 5xx. Bird stores no such answer, so it may forget the key.
	ServerError bool
	// InProgress is set if the answer is E01004, or may be.
	InProgress bool
	// MayStillRun is set if Bird can be running the request after the attempt has ended.
	MayStillRun bool
}

// Judge says what an answer means.
func Judge(a Answer) Verdict {
	switch {
	case a.ErrorStatus != 0:
		return judgeStatus(a)
	case a.Declined && a.Replayed:
		return Verdict{Effect: RefusedBefore, Next: Finish, Reason: "declined before"}
	case a.Declined:
		return Verdict{Effect: Refused, Next: Finish, Reason: "declined"}
	}
	return byFailure[a.Failure]
}

var byFailure = [...]Verdict{
	NoFailure:      {Effect: Accepted, Next: Finish, Reason: "accepted"},
	NoAPIKey:       {Effect: Nothing, Next: Retry, Reason: "no API key"},
	NoConnection:   {Effect: Nothing, Next: Retry, Reason: "no connection"},
	BadCertificate: {Effect: Nothing, Next: Finish, Reason: "bad certificate"},
	Broken:         {Effect: Maybe, Next: Retry, Reason: "network error"},
	Canceled:       {Effect: Maybe, Next: Retry, Reason: "network error", MayStillRun: true},
	TimedOut:       {Effect: Maybe, Next: Retry, Reason: "timeout", MayStillRun: true},
	TooLarge:       {Effect: Maybe, Next: Finish, Reason: "reply too large"},
	NotBirds:       {Effect: Maybe, Next: Retry, Reason: "unexpected body"},
}

func judgeStatus(a Answer) Verdict {
	status, again := a.ErrorStatus, Retry
	if a.Failure == TooLarge {
		again = Finish
	}
	switch {
	case status == http.StatusConflict && a.Code == wire.CodeKeyReuse:
		return Verdict{Effect: Conflict, Next: Finish, Reason: "key reuse"}
	case status == http.StatusConflict && a.Code == wire.CodeInProgress:
		return Verdict{Effect: Maybe, Next: Poll, Reason: "request in progress", InProgress: true, MayStillRun: true}
	case status == http.StatusServiceUnavailable && a.Code == wire.CodeUnavailable:
		return Verdict{Effect: Nothing, Next: Retry, Reason: "idempotency unavailable"}
	case status >= 500:
		return Verdict{Effect: Maybe, Next: again, Reason: "server error", ServerError: true, MayStillRun: status == http.StatusGatewayTimeout}
	case status < 400:
		return Verdict{Effect: Maybe, Next: Finish, Reason: "redirect"}
	case status == http.StatusRequestTimeout, status == wire.StatusClientClosed:
		// These do not say whether the request ran, so a stored one settles
		// nothing, and asking again would only get the same.
		if a.Replayed {
			again = Finish
		}
		return Verdict{Effect: Maybe, Next: again, Reason: "request broken off", MayStillRun: true}
	case a.Replayed:
		return Verdict{Effect: RefusedBefore, Next: Finish, Reason: "stored refusal"}
	case status == http.StatusTooManyRequests:
		return Verdict{Effect: Limited, Next: again, Reason: "rate limited"}
	case status == http.StatusConflict && a.Code == "":
		// With its body lost, this can be E01004 or E01005.
		return Verdict{Effect: Maybe, Next: again, Reason: "unreadable conflict", InProgress: true, MayStillRun: true}
	case status == http.StatusConflict && a.UnconfirmedConflicts:
		return Verdict{Effect: Maybe, Next: Finish, Reason: "conflict with an unconfirmed code"}
	case a.KeyRotated:
		return Verdict{Effect: Nothing, Next: Retry, Reason: "API key rotated"}
	case wire.IsAboutTheAccount(status):
		return Verdict{Effect: AccountRefused, Next: Finish, Reason: "account refused"}
	}
	return Verdict{Effect: Refused, Next: Finish, Reason: "refused"}
}
