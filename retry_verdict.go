package bird

import (
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/oncebird/bird/transport"
)

// effect is what one attempt shows about the operation.
type effect int

const (
	maybe     effect = iota // it may have taken effect
	accepted                // it did
	nothing                 // this attempt did nothing
	refused                 // this attempt was turned down
	disproved               // Bird's record of the key is a refusal, which covers every attempt
	conflict                // the key belongs to another request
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
}

// statusClientClosed is Bird's answer to a request whose client went away.
const statusClientClosed = 499

func succeeded(status int) bool { return status >= 200 && status < 300 }

// judge is the table of what each answer means. failure is the attempt's
// network error, or what the reader made of a 2xx.
func judge(op *Operation, result transport.Result, apiErr *APIError, failure error) verdict {
	switch {
	case result.Unsent && badCertificate(failure):
		return verdict{nothing, finish, "bad certificate"}
	case result.Unsent:
		return verdict{nothing, retry, "no connection"}
	case result.Status != 0 && !succeeded(result.Status):
		return judgeStatus(op, apiErr, failure)
	case failure == nil:
		return verdict{accepted, finish, "accepted"}
	case errors.Is(failure, ErrTooLarge):
		return verdict{maybe, finish, "reply too large"}
	case errors.Is(failure, errUnexpectedBody):
		return verdict{maybe, retry, "unexpected body"}
	case errors.Is(failure, ErrAttemptTimeout):
		return verdict{maybe, retry, "timeout"}
	case result.Err == nil:
		return verdict{maybe, finish, "answer does not fit out"}
	}
	return verdict{maybe, retry, "network error"}
}

func judgeStatus(op *Operation, e *APIError, failure error) verdict {
	status := e.StatusCode
	again := retry
	if errors.Is(failure, ErrTooLarge) {
		again = finish
	}
	switch {
	case e.Is(ErrKeyReuse):
		return verdict{conflict, finish, "key reuse"}
	case e.Is(ErrRequestInProgress):
		return verdict{maybe, poll, "request in progress"}
	case e.Is(ErrIdempotencyUnavailable):
		return verdict{nothing, retry, "idempotency unavailable"}
	case status >= 500:
		return verdict{maybe, again, "server error"}
	case status < 400:
		return verdict{maybe, finish, "redirect"}
	case status == http.StatusRequestTimeout, status == statusClientClosed:
		// These do not say whether the request ran, so a stored one settles
		// nothing, and asking again would only get the same.
		if e.Replayed {
			again = finish
		}
		return verdict{maybe, again, "request broken off"}
	case e.Replayed:
		return verdict{disproved, finish, "stored refusal"}
	case status == http.StatusTooManyRequests:
		return verdict{nothing, again, "rate limited"}
	case status == http.StatusConflict && e.Code == "":
		// With its body lost, this can be E01004 or E01005.
		return verdict{maybe, again, "unreadable conflict"}
	case status == http.StatusConflict && op.endpoint() == callsPath:
		return verdict{maybe, finish, "conflict with an unconfirmed code"}
	}
	return verdict{refused, finish, "refused"}
}

func badCertificate(err error) bool {
	var verification *tls.CertificateVerificationError
	return errors.As(err, &verification)
}
