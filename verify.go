package bird

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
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
func (s *VerifyService) Create(ctx context.Context, params VerifyCreateParams, opts ...option.RequestOption) (*Verification, error) {
	return do[Verification](ctx, s.client, params.request(), opts)
}

// PrepareCreate freezes what Create would send, for [Client.Submit] with a
// [*Verification]. It does no I/O.
func (s *VerifyService) PrepareCreate(params VerifyCreateParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// NextChannel sends a code over the next channel of the pending verification, at
// once. Each call that Bird runs moves on by one.
func (s *VerifyService) NextChannel(ctx context.Context, params VerifyNextChannelParams, opts ...option.RequestOption) (*Verification, error) {
	return do[Verification](ctx, s.client, params.request(), opts)
}

// PrepareNextChannel freezes what NextChannel would send, for [Client.Submit] with a
// [*Verification]. It does no I/O.
func (s *VerifyService) PrepareNextChannel(params VerifyNextChannelParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// VerifyRecipient is who gets a code: a number, an address or both. Later calls have
// to give the same ones as Create.
type VerifyRecipient struct {
	// PhoneNumber starts with +, and can be written as people type it.
	PhoneNumber string `json:"phone_number,omitempty"`
	Email       string `json:"email,omitempty"`
}

// VerifyChannel is "email", "sms", "whatsapp", "telegram", "voice" or one added later.
type VerifyChannel string

// VerifyCreateParams ask for a code. Only To is required. Zero fields are not sent.
type VerifyCreateParams struct {
	To VerifyRecipient
	// CodeLength is 4 to 8.
	CodeLength int
	// Channels narrows or reorders those that the workspace has set up.
	Channels []VerifyChannel
	Language string
	// AutofillOrigin and AutofillTopLevelOrigin are such as "https://shop.example.com".
	AutofillOrigin         string
	AutofillTopLevelOrigin string
	AndroidAppHash         string
	Metadata               map[string]any
}

// VerifyNextChannelParams name a pending verification.
type VerifyNextChannelParams struct {
	To VerifyRecipient
}

// The order of the fields below is frozen, and pinned by golden files.

func (p *VerifyCreateParams) request() request {
	return withObject(request{Method: http.MethodPost, Path: channel.VerificationsPath}, func(w *jsonenc.Writer) {
		p.To.write(w)
		if p.CodeLength != 0 || len(p.Channels) > 0 || p.Language+p.AutofillOrigin+p.AutofillTopLevelOrigin+p.AndroidAppHash != "" {
			w.Object("options")
			w.Int("code_length", p.CodeLength)
			if len(p.Channels) > 0 {
				w.Value("channels", p.Channels)
			}
			w.Optional("language", p.Language)
			w.Optional("autofill_origin", p.AutofillOrigin)
			w.Optional("autofill_top_level_origin", p.AutofillTopLevelOrigin)
			w.Optional("android_app_hash", p.AndroidAppHash)
			w.End()
		}
		w.Map("metadata", p.Metadata)
	})
}

func (p VerifyNextChannelParams) request() request {
	return withObject(request{Method: http.MethodPost, Path: channel.NextChannelPath}, p.To.write)
}

func (r VerifyRecipient) write(w *jsonenc.Writer) {
	number, email := pasted.Trim(r.PhoneNumber), pasted.Trim(r.Email)
	if number == "" && email == "" {
		w.Fail("to", errors.New("needs a phone number or an email address"))
	}
	w.Object("to")
	if number != "" && !strings.HasPrefix(number, "+") {
		w.Fail("phone_number", errors.New("has to start with + and the country code"))
	}
	w.Optional("phone_number", phone(w, "phone_number", number))
	if email != "" && (strings.Count(email, "@") != 1 || hasLineBreak(email)) {
		w.Fail("email", errors.New("is not one address"))
	}
	w.Optional("email", email)
	w.End()
}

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
