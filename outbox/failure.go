package outbox

import (
	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Failure describes an error. StatusCode, Code, RequestID and Details come from Bird's answer, if there was one.
type Failure struct {
	Message string `json:"message"`
	// Kind can be empty for a failure that an earlier release has stored.
	Kind       FailureKind        `json:"kind,omitempty"`
	StatusCode int                `json:"status_code,omitempty"`
	Code       string             `json:"code,omitempty"`
	RequestID  string             `json:"request_id,omitempty"`
	Details    []bird.ErrorDetail `json:"details,omitempty"`
	// LookAlikes are the ids of messages in Bird's list that may be the entry's, and that prove nothing.
	LookAlikes []string `json:"look_alikes,omitempty"`
}

// FailureKind is the cause of a failure, for code and screens that must not go by its text. Only
// the entry's state says whether it may have gone. More kinds can be added.
type FailureKind string

// These are about the message.
const (
	FailureRecipient    FailureKind = "recipient"     // an address or a number is not valid
	FailureInvalid      FailureKind = "invalid"       // another field is not, or the message is too large
	FailureOptedOut     FailureKind = "opted_out"     // Bird refuses to send to this person
	FailureWindowClosed FailureKind = "window_closed" // WhatsApp takes only a template, as the person has not written for 24 hours
	FailureSetup        FailureKind = "setup"         // its sender or its country is not set up at Bird
	FailureRefused      FailureKind = "refused"       // Bird has refused it for another reason
)

// These are about Bird, and the account there.
const (
	FailureAccount   FailureKind = "account"    // the API key is refused, or something on the way refuses the request
	FailureFunds     FailureKind = "funds"      // the wallet is empty
	FailureRateLimit FailureKind = "rate_limit" // a rate limit is spent, or a call was turned away
	FailureOutage    FailureKind = "outage"     // there was no connection, no answer, or an error on Bird's side
	FailureList      FailureKind = "list"       // Bird's list cannot yet show whether it went
)

// These say why an entry is not sent again.
const (
	FailureKeyConflict FailureKind = "key_conflict" // Bird has completed another request under its key
	FailureKeyExpired  FailureKind = "key_expired"  // it was in doubt for all of Bird's 3 hours
	FailureLookAlike   FailureKind = "look_alike"   // Bird lists what may be it, or part of its batch
	FailureNotResent   FailureKind = "not_resent"   // it goes at most once, or is no longer wanted or allowed
	FailureRestored    FailureKind = "restored"     // it may have gone since the backup that was restored
	FailureDamaged     FailureKind = "damaged"      // what is stored of it cannot be trusted
)

// These are what a guard has said.
const (
	FailureGuardRefused   FailureKind = "guard_refused"
	FailureGuardPostponed FailureKind = "guard_postponed"
	FailureGuardFailed    FailureKind = "guard_failed"
)

func failureOf(stored *model.Failure) *Failure {
	if stored == nil {
		return nil
	}
	if stored.Kind == "" {
		stored = stored.Classified()
	}
	details := slice.Map(stored.Details, func(detail model.Detail) bird.ErrorDetail { return bird.ErrorDetail(detail) })
	return &Failure{stored.Message, FailureKind(stored.Kind), stored.StatusCode, stored.Code, stored.RequestID, details, stored.LookAlikes}
}
