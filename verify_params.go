package bird

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/redact"
)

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
			w.Optional("language", pasted.Language(p.Language))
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
	email, err := pasted.Address(r.Email)
	if pasted.Trim(r.PhoneNumber) == "" && email == "" {
		w.Fail("to", errors.New("needs a phone number or an email address"))
	}
	w.Object("to")
	number := phone(w, "phone_number", r.PhoneNumber)
	if number != "" && !strings.HasPrefix(number, "+") {
		w.Fail("phone_number", errors.New("has to start with + and the country code"))
	}
	w.Optional("phone_number", number)
	if err == nil && email != "" && strings.Count(email, "@") != 1 {
		err = errors.New("is not one address")
	}
	if err != nil {
		w.Fail("email", err)
	}
	w.Optional("email", email)
	w.End()
}

// VerifyCheckParams are a code, and whose it is. Printing, logging or encoding
// them as JSON leaves the code out.
type VerifyCheckParams struct {
	To VerifyRecipient
	// Code can be in the digits of any script, with spaces or hyphens between them.
	Code string
}

// Format prints the recipient only, for every verb.
func (p VerifyCheckParams) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "{To:%+v Code:%s}", p.To, redact.Hidden)
}

// MarshalJSON hides the code, since loggers encode whatever holds the parameters.
func (p VerifyCheckParams) MarshalJSON() ([]byte, error) {
	type fields VerifyCheckParams
	p.Code = redact.Hidden
	return json.Marshal(fields(p))
}

// LogValue logs the recipient only.
func (p VerifyCheckParams) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(p)) }

func encodeCheck(to VerifyRecipient, code string) (bridge.Body, error) {
	w := jsonenc.New(96)
	w.Object("")
	to.write(w)
	if code == redact.Hidden {
		w.Fail("code", errors.New("was left out when the parameters were encoded as JSON; pass it on by itself"))
	}
	// To the user, a code of the wrong length is a wrong code. It costs no attempt.
	if length := utf8.RuneCountInString(code); length < 4 || length > 12 || !utf8.ValidString(code) {
		w.Fail("code", fmt.Errorf("is not 4 to 12 characters: %w", &CodeError{Reason: reasonIncorrect}))
	}
	w.String("code", code)
	w.End()
	return bridge.JSON(w.Bytes())
}
