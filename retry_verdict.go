package bird

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/oncebird/bird/transport"
)

// effect is what one attempt shows about the operation.
type effect int

const (
	maybe         effect = iota // it may have taken effect
	accepted                    // it did
	nothing                     // this attempt did nothing
	limited                     // nor did this one, which a rate limit turned away
	refused                     // this attempt was turned down
	refusedBefore               // Bird's record of the key is a refusal
	conflict                    // the key belongs to another request
)

// step is what the retry loop does next, limits permitting.
type step int

const (
	finish step = iota
	retry
	poll // a retry that is not counted
)

type verdict struct {
	effect effect
	next   step
	reason string
	// mayStillRun is set if Bird can be running the request after the attempt has ended.
	mayStillRun bool
}

// statusClientClosed is Bird's answer to a request whose client went away.
const statusClientClosed = 499

func succeeded(status int) bool { return status >= 200 && status < 300 }

// judge is the table of what each answer means. failure is the attempt's
// network error, or what the reader made of a 2xx.
func judge(r route, result transport.Result, apiErr *APIError, failure error) verdict {
	switch {
	case result.Unsent && badCertificate(failure):
		return verdict{effect: nothing, next: finish, reason: "bad certificate"}
	case result.Unsent && errors.As(failure, new(noAPIKey)):
		return verdict{effect: nothing, next: retry, reason: "no API key"}
	case result.Unsent:
		return verdict{effect: nothing, next: retry, reason: "no connection"}
	case apiErr != nil && !succeeded(result.Status):
		return judgeStatus(r, apiErr, failure)
	case failure == nil:
		return verdict{effect: accepted, next: finish, reason: "accepted"}
	case errors.Is(failure, ErrTooLarge):
		return verdict{effect: maybe, next: finish, reason: "reply too large"}
	case errors.Is(failure, errUnexpectedBody):
		return verdict{effect: maybe, next: retry, reason: "unexpected body"}
	case errors.Is(failure, ErrAttemptTimeout):
		return verdict{effect: maybe, next: retry, reason: "timeout", mayStillRun: true}
	case result.Err == nil:
		return verdict{effect: maybe, next: finish, reason: "answer does not fit out"}
	}
	canceled := errors.Is(failure, context.Canceled) || errors.Is(failure, context.DeadlineExceeded)
	return verdict{effect: maybe, next: retry, reason: "network error", mayStillRun: canceled}
}

func judgeStatus(r route, e *APIError, failure error) verdict {
	status := e.StatusCode
	again := retry
	if errors.Is(failure, ErrTooLarge) {
		again = finish
	}
	switch {
	case e.Is(ErrKeyReuse):
		return verdict{effect: conflict, next: finish, reason: "key reuse"}
	case e.Is(ErrRequestInProgress):
		return verdict{effect: maybe, next: poll, reason: "request in progress", mayStillRun: true}
	case e.Is(ErrIdempotencyUnavailable):
		return verdict{effect: nothing, next: retry, reason: "idempotency unavailable"}
	case status >= 500:
		return verdict{effect: maybe, next: again, reason: "server error", mayStillRun: status == http.StatusGatewayTimeout}
	case status < 400:
		return verdict{effect: maybe, next: finish, reason: "redirect"}
	case status == http.StatusRequestTimeout, status == statusClientClosed:
		// These do not say whether the request ran, so a stored one settles
		// nothing, and asking again would only get the same.
		if e.Replayed {
			again = finish
		}
		return verdict{effect: maybe, next: again, reason: "request broken off", mayStillRun: true}
	case e.Replayed:
		return verdict{effect: refusedBefore, next: finish, reason: "stored refusal"}
	case status == http.StatusTooManyRequests:
		return verdict{effect: limited, next: again, reason: "rate limited"}
	case status == http.StatusConflict && e.Code == "":
		// With its body lost, this can be E01004 or E01005.
		return verdict{effect: maybe, next: again, reason: "unreadable conflict", mayStillRun: true}
	case status == http.StatusConflict && r.endpoint != nil && r.endpoint.unconfirmedConflicts:
		return verdict{effect: maybe, next: finish, reason: "conflict with an unconfirmed code"}
	}
	return verdict{effect: refused, next: finish, reason: "refused"}
}

func badCertificate(err error) bool {
	var verification *tls.CertificateVerificationError
	return errors.As(err, &verification)
}
