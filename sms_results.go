package bird

import (
	"time"
)

// SMSStatus is the state of an SMS. Bird may add more.
type SMSStatus string

// The known statuses.
const (
	SMSStatusAccepted  SMSStatus = "accepted"
	SMSStatusSent      SMSStatus = "sent"
	SMSStatusDelivered SMSStatus = "delivered"
	// SMSStatusRejected means that it was refused before it reached a carrier.
	SMSStatusRejected SMSStatus = "rejected"
	SMSStatusExpired  SMSStatus = "expired"
	// SMSStatusFailed and SMSStatusUndelivered can still turn into delivered.
	SMSStatusFailed      SMSStatus = "failed"
	SMSStatusUndelivered SMSStatus = "undelivered"
	SMSStatusReceived    SMSStatus = "received"
)

// Final reports whether Bird calls the status final. Failed and undelivered are
// not, since a late report from the carrier can replace them. Nor is an unknown status.
func (s SMSStatus) Final() bool {
	return s == SMSStatusDelivered || s == SMSStatusRejected || s == SMSStatusExpired || s == SMSStatusReceived
}

// SMSMessage is an SMS or an MMS as Bird has it. What is null or absent is zero here.
type SMSMessage struct {
	ID        string    `json:"id"`
	Status    SMSStatus `json:"status"`
	Direction Direction `json:"direction"`
	// ContentType is "sms" or "mms".
	ContentType string `json:"content_type,omitempty"`
	// To is in international form, however it was given.
	To          string `json:"to"`
	From        string `json:"from"`
	CountryCode string `json:"country_code,omitempty"`

	// Text is as it was sent, after smart encoding. A code in it is masked.
	Text             string       `json:"text,omitempty"`
	Subject          string       `json:"subject,omitempty"`
	Media            []SMSMedia   `json:"media,omitempty"`
	Binary           SMSBinary    `json:"binary,omitzero"`
	InReplyToMessage SMSInReplyTo `json:"in_reply_to_message,omitzero"`
	Segments         SMSSegments  `json:"segments"`
	Category         Category     `json:"category,omitempty"`

	Reference  string         `json:"reference,omitempty"`
	Tags       []Tag          `json:"tags,omitempty"`
	Metadata   map[string]any `json:"metadata,omitzero"`
	CostCenter string         `json:"cost_center,omitempty"`
	Cost       MessageCost    `json:"cost,omitzero"`

	SMSTemplateInfo
	MessagingProfileID    string      `json:"messaging_profile_id,omitempty"`
	Options               *SMSOptions `json:"options,omitempty"`
	ValidityPeriodSeconds int         `json:"validity_period,omitempty"`

	Carrier   string   `json:"carrier,omitempty"`
	MCCMNC    string   `json:"mcc_mnc,omitempty"`
	LastError SMSError `json:"last_error,omitzero"`

	CreatedAt   time.Time `json:"created_at"`
	SentAt      time.Time `json:"sent_at,omitzero"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
}

// SMSTemplateInfo says which template made a message, if one did.
type SMSTemplateInfo struct {
	TemplateID          string `json:"template_id,omitempty"`
	TemplateVersionID   string `json:"template_version_id,omitempty"`
	TemplateContentHash string `json:"template_content_hash,omitempty"`
	RequestedLanguage   string `json:"requested_language,omitempty"`
	ResolvedLanguage    string `json:"resolved_language,omitempty"`
}

// SMSOptions are those that applied to a message, with its messaging profile's.
type SMSOptions struct {
	SmartEncoding     bool   `json:"smart_encoding"`
	IgnoreSuppression bool   `json:"ignore_suppression"`
	CallbackURL       string `json:"callback_url,omitempty"`
}

// SMSBinary is binary content, in hex.
type SMSBinary struct {
	UDH  string `json:"udh,omitempty"`
	Data string `json:"data"`
}

// SMSMedia is a file of an MMS. One that was received has an ID, for [SMSService.Media].
type SMSMedia struct {
	ID       string `json:"id,omitempty"`
	MIMEType string `json:"mime_type"`
	Filename string `json:"filename,omitempty"`
	URL      string `json:"url,omitempty"`
}

// SMSInReplyTo is the message that a received one answers.
type SMSInReplyTo struct {
	ID     string    `json:"id"`
	Text   string    `json:"text,omitempty"`
	SentAt time.Time `json:"sent_at,omitzero"`
}

// SMSError is why an SMS was not delivered.
type SMSError struct {
	// Code is such as "unreachable" or "recipient_opted_out".
	Code             string    `json:"code"`
	Description      string    `json:"description"`
	CarrierErrorCode string    `json:"carrier_error_code,omitempty"`
	OccurredAt       time.Time `json:"occurred_at"`
	// Permanent is nil if the carrier did not say.
	Permanent *bool `json:"permanent,omitempty"`
}

// SMSEvent is one step in a delivery.
type SMSEvent struct {
	ID         string    `json:"id"`
	Type       string    `json:"type"`
	OccurredAt time.Time `json:"occurred_at"`
	Carrier    string    `json:"carrier,omitempty"`
	MCCMNC     string    `json:"mcc_mnc,omitempty"`
	Error      SMSError  `json:"error,omitzero"`
}

// SMSBatch is an accepted batch.
type SMSBatch struct {
	// Data is in the order of the request.
	Data    []SMSMessage    `json:"data"`
	Summary SMSBatchSummary `json:"summary"`
}

// SMSBatchSummary counts a batch's messages.
type SMSBatchSummary struct {
	AcceptedCount int `json:"accepted_count"`
}
