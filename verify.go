package bird

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

// VerifyService sends one-time codes and checks them. A verification is addressed by
// its recipient, and never by its id.
type VerifyService struct {
	client *Client
}

// Create sends a code. If the recipient has a verification pending, it returns that
// one: it then sends nothing during Bird's cooldown, and a new code after it.
//
// To resend a code on request, use a new idempotency key, or none of your own. Under
// the old key Bird would replay its answer for 3 hours, and send nothing.
//
// An attempt that may have gone is retried for 50 seconds, which is inside the cooldown.
// After that the call ends with [ErrUnsafeToResend].
func (s *VerifyService) Create(ctx context.Context, params VerifyCreateParams, opts ...option.RequestOption) (*Verification, error) {
	return do[Verification](ctx, s.client, params.request(), opts)
}

// PrepareCreate freezes what Create would send, for [Client.Submit] with a
// [*Verification]. It does no I/O.
func (s *VerifyService) PrepareCreate(params VerifyCreateParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// NextChannel sends a code over the next channel of the pending verification, at
// once. Each call that Bird runs moves on by one, so an attempt that may have gone
// is not retried: the call ends with [ErrUnsafeToResend].
func (s *VerifyService) NextChannel(ctx context.Context, params VerifyNextChannelParams, opts ...option.RequestOption) (*Verification, error) {
	return do[Verification](ctx, s.client, params.request(), opts)
}

// PrepareNextChannel freezes what NextChannel would send, for [Client.Submit] with a
// [*Verification]. It does no I/O.
func (s *VerifyService) PrepareNextChannel(params VerifyNextChannelParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

var (
	errCheckWithKey = fmt.Errorf("%w: a check takes none of the caller's, as a replay could make a spent code good again", ErrInvalidKey)
	errUntypedCheck = errors.New("use Verify.Check: Bird answers a wrong code with a 200, and a replay could make a spent code good again")
)

// Check returns a nil error only if the code is right. The code is then spent.
//
// A code that is wrong, expired or out of attempts ends [OutcomeRejected], with a
// [*CodeError] as its cause. With [OutcomeUnknown], an answer was lost, and the code
// may have been right and be spent: do not call it wrong, and offer a new one.
//
// A lost answer is retried under a key of the call's own. So that no later replay can
// make a spent code good again, Check refuses [option.WithIdempotencyKey], has no
// Prepare form, and its errors hold no [Operation]. [Client.Do] and the outbox refuse a check.
func (s *VerifyService) Check(ctx context.Context, params VerifyCheckParams, opts ...option.RequestOption) (*Verification, error) {
	code := pasted.Code(params.Code)
	r := request{Method: http.MethodPost, Path: channel.CheckPath, Encode: func(_ string, s *settings.Settings) (bridge.Body, error) {
		if s.Key != "" {
			return bridge.Body{}, errCheckWithKey
		}
		return encodeCheck(params.To, code)
	}}
	r.Expect, r.Conceal = channel.CheckResult, func(text string) string { return redact.Word(text, code) }
	var result checkAnswer
	r.Decode = bridge.Into(&result)
	op, own, err := s.client.freeze(settings.Call, r, opts)
	if err == nil {
		_, err = s.client.runWith(ctx, op, own, typedReading(r), endCheck)
	}
	if failed, ok := asError(err); ok {
		return nil, withoutRequest(failed)
	}
	return result.Verification, nil
}

// endCheck returns how the check of a code ends, given the error of its loop, which can be nil.
func endCheck(c call, failed *Error) *Error {
	switch {
	case failed == nil && !channel.CheckFailed(c.answer.Body):
		return nil
	case failed == nil:
		var answer checkAnswer
		jsondec.Lenient(c.answer.Body, &answer)
		failed = newError(c.op, &CodeError{answer.Reason, answer.AttemptsRemaining, answer.Verification})
		failed.Outcome, failed.Attempts = OutcomeRejected, c.attempts
	case c.apiErr == nil || c.apiErr.StatusCode != http.StatusNotFound || c.apiErr.Code == "":
	case c.wasInDoubt: // Bird reports a right code once, and after that answers as if there had been none
		failed.Outcome = OutcomeUnknown
		failed.causes = append(failed.causes, errors.New("an earlier attempt may have found the code right, and spent it"))
	default:
		failed.causes = append(failed.causes, &CodeError{Reason: reasonNoVerification})
	}
	return withoutRequest(failed)
}

// withoutRequest takes the request out of an error, and the advice to resend it.
func withoutRequest(failed *Error) *Error {
	failed.op, failed.expires = nil, time.Time{}
	return failed
}
