package bird

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// VerificationStatus is the state of a verification. Bird may add more.
type VerificationStatus string

// The known statuses. All but pending are final.
const (
	VerificationPending  VerificationStatus = "pending"
	VerificationVerified VerificationStatus = "verified"
	VerificationFailed   VerificationStatus = "failed"
	VerificationExpired  VerificationStatus = "expired"
	VerificationCanceled VerificationStatus = "canceled"
	VerificationBlocked  VerificationStatus = "blocked"
)

// Verification is a code's life. It never holds the code.
type Verification struct {
	ID     string             `json:"id"`
	Status VerificationStatus `json:"status"`
	// Reason is why it failed or expired, such as "attempts_exhausted".
	Reason string          `json:"reason,omitempty"`
	To     VerifyRecipient `json:"to"`
	// Channels is the plan, along which Bird falls back by itself.
	Channels    []VerificationStep `json:"channels"`
	LastChannel VerifyChannel      `json:"last_channel,omitempty"`
	Metadata    map[string]any     `json:"metadata,omitzero"`
	ExpiresAt   time.Time          `json:"expires_at"`
	VerifiedAt  time.Time          `json:"verified_at,omitzero"`
	CreatedAt   time.Time          `json:"created_at"`
	UpdatedAt   time.Time          `json:"updated_at"`
}

// VerificationStep is one channel of a verification's plan.
type VerificationStep struct {
	Channel VerifyChannel `json:"channel"`
}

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

type checkAnswer struct {
	Reason            string        `json:"reason"`
	AttemptsRemaining *int          `json:"attempts_remaining"`
	Verification      *Verification `json:"verification"`
}
