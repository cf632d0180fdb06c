package model

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/oncebird/bird/internal/wire"
)

// Failure is what is kept of an error. The ledger stores it as JSON.
type Failure struct {
	Message string `json:"message"`
	// Kind is empty in what an earlier release has stored.
	Kind FailureKind `json:"kind,omitempty"`

	StatusCode int      `json:"status_code,omitempty"`
	Code       string   `json:"code,omitempty"`
	Name       string   `json:"name,omitempty"`
	RequestID  string   `json:"request_id,omitempty"`
	Details    []Detail `json:"details,omitempty"`
	// LookAlikes are the ids of messages in Bird's list that may be the entry's.
	LookAlikes []string `json:"look_alikes,omitempty"`
}

// Detail is Bird's word on one parameter.
type Detail struct {
	Param   string `json:"param"`
	Message string `json:"message"`
}

// FailureKind is the cause of a failure. The ledger stores these words.
type FailureKind string

// The kinds. Package outbox says what they mean.
const (
	FailureRecipient      FailureKind = "recipient"
	FailureInvalid        FailureKind = "invalid"
	FailureOptedOut       FailureKind = "opted_out"
	FailureWindowClosed   FailureKind = "window_closed"
	FailureSetup          FailureKind = "setup"
	FailureRefused        FailureKind = "refused"
	FailureAccount        FailureKind = "account"
	FailureFunds          FailureKind = "funds"
	FailureRateLimit      FailureKind = "rate_limit"
	FailureOutage         FailureKind = "outage"
	FailureList           FailureKind = "list"
	FailureKeyConflict    FailureKind = "key_conflict"
	FailureKeyExpired     FailureKind = "key_expired"
	FailureLookAlike      FailureKind = "look_alike"
	FailureNotResent      FailureKind = "not_resent"
	FailureRestored       FailureKind = "restored"
	FailureDamaged        FailureKind = "damaged"
	FailureGuardRefused   FailureKind = "guard_refused"
	FailureGuardPostponed FailureKind = "guard_postponed"
	FailureGuardFailed    FailureKind = "guard_failed"
)

// IsByGuard reports whether it is what a guard has said.
func (k FailureKind) IsByGuard() bool {
	return k == FailureGuardRefused || k == FailureGuardPostponed || k == FailureGuardFailed
}

// knownErrors has Bird's codes, and the names of the errors whose codes are not public.
var knownErrors = map[FailureKind][]string{
	FailureKeyConflict:  {wire.CodeKeyReuse},
	FailureOutage:       {wire.CodeInProgress},
	FailureRecipient:    {"RecipientDomainNotAllowed", "SMSInvalidRecipient", "WhatsAppInvalidRecipient"},
	FailureOptedOut:     {"E12077", "E25000"},
	FailureWindowClosed: {"E15044"},
	FailureSetup: {
		"E04009", "E12014", "E12020", "E15023", "SMSSenderNotConfigured", "SMSNoEligibleSender", "SenderCategoryNotPermitted", "SMSMessagingProfileNotFound",
		"WhatsAppSenderNotAllowed", "WhatsAppSenderNotFound", "WhatsAppSenderNotConnected",
	},
}

// Classified returns the failure with the kind that Bird's answer gives it, which never depends on the answer's text.
func (f Failure) Classified() *Failure {
	f.Kind = f.kindOfAnswer()
	return &f
}

func (f Failure) kindOfAnswer() FailureKind {
	for kind, names := range knownErrors {
		if slices.Contains(names, f.Code) || slices.Contains(names, f.Name) {
			return kind
		}
	}
	switch status := f.StatusCode; {
	case len(f.LookAlikes) > 0:
		return FailureLookAlike
	case status == 0:
		return ""
	case status == http.StatusPaymentRequired:
		return FailureFunds
	case status == http.StatusTooManyRequests:
		return FailureRateLimit
	case status/100 != 4, status == http.StatusRequestTimeout, status == wire.StatusClientClosed:
		return FailureOutage
	case status == http.StatusRequestEntityTooLarge:
		return FailureInvalid
	case wire.IsAboutTheAccount(status), f.Code == "": // without a code, it is not Bird's
		return FailureAccount
	case len(f.Details) > 0:
		return KindOfInvalid(f.Details[0].Param)
	}
	return FailureRefused
}

// How Bird writes the place of a field is not confirmed, so this takes the usual forms.
var recipientField = regexp.MustCompile(`^/?(messages[\[./][0-9]+\]?[./])?(to|cc|bcc)\b`)

// KindOfInvalid returns that of a message with a field at fault.
func KindOfInvalid(field string) FailureKind {
	if recipientField.MatchString(field) {
		return FailureRecipient
	}
	return FailureInvalid
}
