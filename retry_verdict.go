package bird

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

func succeeded(status int) bool { return status >= 200 && status < 300 }

func answerOf(r route, result transport.Result, apiErr *APIError, failure error) verdict.Answer {
	a := verdict.Answer{Replayed: result.Replayed, Failure: kindOf(failure, result), UnconfirmedConflicts: r.endpoint != nil && r.endpoint.unconfirmedConflicts}
	if apiErr != nil && !succeeded(result.Status) {
		a.ErrorStatus, a.Code = result.Status, apiErr.Code
	}
	return a
}

func kindOf(failure error, result transport.Result) verdict.Failure {
	switch {
	case failure == nil:
		return verdict.NoFailure
	case result.Unsent && errors.As(failure, new(*tls.CertificateVerificationError)):
		return verdict.BadCertificate
	case result.Unsent && errors.As(failure, new(noAPIKey)):
		return verdict.NoAPIKey
	case result.Unsent:
		return verdict.NoConnection
	case errors.Is(failure, wire.ErrTooLarge):
		return verdict.TooLarge
	case errors.Is(failure, errUnexpectedBody):
		return verdict.NotBirds
	case errors.Is(failure, ErrAttemptTimeout):
		return verdict.TimedOut
	case result.Err == nil:
		return verdict.DoesNotFit
	case errors.Is(failure, context.Canceled), errors.Is(failure, context.DeadlineExceeded):
		return verdict.Canceled
	}
	return verdict.Broken
}

// neverAcceptable reports whether a refusal is about the bytes alone, so that every
// run got it. A template can be edited between two runs, and a time can pass.
func neverAcceptable(refusal *APIError, op *Operation) bool {
	if refusal.StatusCode != http.StatusBadRequest && refusal.StatusCode != http.StatusRequestEntityTooLarge && refusal.Code != wire.CodeValidation {
		return false
	}
	messages := routeOf(op).messages(op.Body)
	return !slices.ContainsFunc(append(messages, op.Body), func(message json.RawMessage) bool {
		var changing struct {
			Template    json.RawMessage `json:"template"`
			ScheduledAt json.RawMessage `json:"scheduled_at"`
		}
		return json.Unmarshal(message, &changing) == nil && (changing.Template != nil || changing.ScheduledAt != nil)
	})
}
