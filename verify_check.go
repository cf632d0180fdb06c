package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

// Sentinels for why [VerifyService.Check] rejected a code.
var (
	// ErrCodeRejected matches every [*CodeError], whatever its reason.
	ErrCodeRejected = errors.New("the code was not accepted")
	// ErrCodeIncorrect means that the user can try again, if there are attempts left.
	ErrCodeIncorrect = errors.New("the code is incorrect")
	// ErrCodeExpired means that the user needs a new code.
	ErrCodeExpired = errors.New("the code has expired")
	// ErrAttemptsExhausted means that too many wrong codes were tried.
	ErrAttemptsExhausted = errors.New("no attempts are left")
	// ErrNoVerification means that none is pending: there never was one, or it has ended.
	ErrNoVerification = errors.New("no verification is pending")
)

const (
	reasonIncorrect      = "incorrect_code"
	reasonNoVerification = "no_verification" // ours, for Bird's 404
)

var reasonSentinels = map[string]error{
	reasonIncorrect: ErrCodeIncorrect, "expired": ErrCodeExpired, "attempts_exhausted": ErrAttemptsExhausted, reasonNoVerification: ErrNoVerification,
}

// CodeError is the cause of a check that ends rejected because of the code.
type CodeError struct {
	// Reason is "incorrect_code", "expired", "attempts_exhausted", "no_verification",
	// or one that Bird adds later.
	Reason string
	// AttemptsRemaining is nil if Bird did not say.
	AttemptsRemaining *int
	// Verification is nil if Bird's answer has none.
	Verification *Verification
}

func (e *CodeError) Error() string {
	text := cmp.Or(reasonSentinels[e.Reason], fmt.Errorf("%w: %q", ErrCodeRejected, e.Reason)).Error()
	if e.AttemptsRemaining != nil {
		text += fmt.Sprintf(" (attempts left: %d)", *e.AttemptsRemaining)
	}
	return text
}

// Is matches [ErrCodeRejected], and the sentinel of the reason.
func (e *CodeError) Is(target error) bool {
	return target == ErrCodeRejected || target == reasonSentinels[e.Reason]
}

// VerifyCheckParams are a code, and whose it is. Printing or logging them leaves the code out.
type VerifyCheckParams struct {
	To VerifyRecipient
	// Code can have spaces or hyphens between its digits.
	Code string
}

// Format prints the recipient only, for every verb.
func (p VerifyCheckParams) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "{To:%+v Code:[hidden]}", p.To)
}

// LogValue logs the recipient only.
func (p VerifyCheckParams) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(p)) }

var errCheckWithKey = fmt.Errorf("%w: a check takes none of the caller's, as a replay could make a spent code good again", ErrInvalidKey)

// Check returns a nil error only if the code is right. The code is then spent.
//
// A code that is wrong, expired or out of attempts ends [OutcomeRejected], with a
// [*CodeError] as its cause. With [OutcomeUnknown], an answer was lost, and the code
// may have been right and be spent: do not call it wrong, and offer a new one.
//
// A lost answer is retried under a key of the call's own. So that no later replay can
// make a spent code good again, Check refuses [option.WithIdempotencyKey], has no
// Prepare form, and its errors hold no [Operation].
func (s *VerifyService) Check(ctx context.Context, params VerifyCheckParams, opts ...option.RequestOption) (*Verification, error) {
	code := cleanCode(params.Code)
	r := request{Method: http.MethodPost, Path: channel.CheckPath, Encode: func(_ string, s *settings.Settings) (bridge.Body, error) {
		if s.Key != "" {
			return bridge.Body{}, errCheckWithKey
		}
		return encodeCheck(params.To, code)
	}}
	r.Expect, r.Conceal = channel.CheckResult, func(text string) string { return redact.Word(text, code) }
	op, set, err := s.client.freeze(settings.Call, r, opts)
	if err != nil {
		return nil, checkFailure(err)
	}
	var result checkAnswer
	call, err := s.client.run(ctx, op, set, typedReading(r))
	if err == nil {
		jsondec.Lenient(call.answer.Body, &result)
	}

	switch {
	case err == nil && result.Success:
		return result.Verification, nil
	case err == nil:
		rejected := newError(op, &CodeError{result.Reason, result.AttemptsRemaining, result.Verification})
		rejected.Outcome, rejected.Attempts = OutcomeRejected, call.attempts
		return nil, checkFailure(rejected)
	case call.apiErr == nil || call.apiErr.StatusCode != http.StatusNotFound || call.apiErr.Code == "":
		return nil, checkFailure(err)
	}
	// Bird reports a right code once, and after that answers as if there had been none.
	failed, _ := asError(err)
	if call.wasInDoubt {
		failed.Outcome = OutcomeUnknown
		failed.causes = append(failed.causes, errors.New("an earlier attempt may have found the code right, and spent it"))
	} else {
		failed.causes = append(failed.causes, &CodeError{Reason: reasonNoVerification})
	}
	return nil, checkFailure(failed)
}

// checkFailure takes the request out of an error, and the advice to resend it.
func checkFailure(err error) error {
	if failed, ok := asError(err); ok {
		failed.op, failed.expires = nil, time.Time{}
	}
	return err
}

// cleanCode takes a code as people type it, such as "123 456".
func cleanCode(code string) string {
	code = pasted.Trim(code)
	digits := strings.NewReplacer(" ", "", "-", "", "\u00a0", "").Replace(code)
	if strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return code
}

func encodeCheck(to VerifyRecipient, code string) (bridge.Body, error) {
	w := jsonenc.New(96)
	w.Object("")
	to.write(w)
	// To the user, a code of the wrong length is a wrong code. It costs no attempt.
	if length := utf8.RuneCountInString(code); length < 4 || length > 12 || !utf8.ValidString(code) {
		w.Fail("code", fmt.Errorf("is not 4 to 12 characters: %w", &CodeError{Reason: reasonIncorrect}))
	}
	w.String("code", code)
	w.End()
	return bridge.JSON(w.Bytes())
}

type checkAnswer struct {
	Success           bool          `json:"success"`
	Reason            string        `json:"reason"`
	AttemptsRemaining *int          `json:"attempts_remaining"`
	Verification      *Verification `json:"verification"`
}
