package webhook

import (
	"time"

	"github.com/oncebird/bird"
)

// The known events of SMS, WhatsApp and Verify.
const (
	SMSAccepted           = "sms.accepted"
	SMSSent               = "sms.sent"
	SMSDelivered          = "sms.delivered"
	SMSUndelivered        = "sms.undelivered"
	SMSFailed             = "sms.failed"
	SMSRejected           = "sms.rejected"
	SMSExpired            = "sms.expired"
	SMSReceived           = "sms.received"
	SMSSuppressionCreated = "sms_suppression.created"

	WhatsAppAccepted           = "whatsapp.accepted"
	WhatsAppSent               = "whatsapp.sent"
	WhatsAppDelivered          = "whatsapp.delivered"
	WhatsAppRead               = "whatsapp.read"
	WhatsAppFailed             = "whatsapp.failed"
	WhatsAppRejected           = "whatsapp.rejected"
	WhatsAppReceived           = "whatsapp.received"
	WhatsAppReacted            = "whatsapp.reacted"
	WhatsAppSuppressionCreated = "whatsapp_suppression.created"
	WhatsAppJoinRequestCreated = "whatsapp.group.join_request_created"
	WhatsAppJoinRequestRevoked = "whatsapp.group.join_request_revoked"

	VerifyCreated            = "verify.verification.created"
	VerifyVerified           = "verify.verification.verified"
	VerifyFailed             = "verify.verification.failed"
	VerifyAttemptSent        = "verify.attempt.sent"
	VerifyAttemptDelivered   = "verify.attempt.delivered"
	VerifyAttemptUndelivered = "verify.attempt.undelivered"
)

// SMSData is about an SMS that was sent or received. Of several outcomes for one
// message, that with the latest Timestamp holds.
type SMSData struct {
	SMSID       string           `json:"sms_id"`
	WorkspaceID string           `json:"workspace_id"`
	To          string           `json:"to"`
	From        string           `json:"from"`
	CountryCode string           `json:"country_code,omitempty"`
	ContentType string           `json:"content_type,omitempty"`
	Segments    bird.SMSSegments `json:"segments"`
	Cost        bird.MessageCost `json:"cost,omitzero"`
	Carrier     string           `json:"carrier,omitempty"`
	MCCMNC      string           `json:"mcc_mnc,omitempty"`
	Error       bird.SMSError    `json:"error,omitzero"`

	Reference          string         `json:"reference,omitempty"`
	Tags               []bird.Tag     `json:"tags,omitempty"`
	Metadata           map[string]any `json:"metadata,omitzero"`
	CostCenter         string         `json:"cost_center,omitempty"`
	MessagingProfileID string         `json:"messaging_profile_id,omitempty"`
	bird.SMSTemplateInfo

	// The rest is set for one that was received.
	Text             string            `json:"text,omitempty"`
	Subject          string            `json:"subject,omitempty"`
	Media            []bird.SMSMedia   `json:"media,omitempty"`
	InReplyToMessage bird.SMSInReplyTo `json:"in_reply_to_message,omitzero"`
}

// SMSSuppressionData is about a number that has opted out.
type SMSSuppressionData struct {
	SuppressionID string `json:"suppression_id"`
	WorkspaceID   string `json:"workspace_id"`
	Destination   string `json:"destination"`
	Originator    string `json:"originator"`
	Reason        string `json:"reason"`
}

// WhatsAppData is about a message that was sent, received or reacted to. A read event
// can come without a delivered one.
type WhatsAppData struct {
	WhatsAppID  string               `json:"whatsapp_id"`
	WorkspaceID string               `json:"workspace_id"`
	Direction   bird.Direction       `json:"direction,omitempty"`
	From        bird.WhatsAppAddress `json:"from"`
	To          bird.WhatsAppAddress `json:"to"`
	// Recipient is the member of a group that the event is about.
	Recipient bird.WhatsAppAddress `json:"recipient,omitzero"`
	// Origin is set if it was not sent through Bird.
	Origin             string             `json:"origin,omitempty"`
	InReplyToMessageID string             `json:"in_reply_to_message_id,omitempty"`
	Error              bird.WhatsAppError `json:"error,omitzero"`

	Reference string         `json:"reference,omitempty"`
	Tags      []bird.Tag     `json:"tags,omitempty"`
	Metadata  map[string]any `json:"metadata,omitzero"`

	// The content is set for one that was received.
	bird.WhatsAppContent
	// Emoji is a reaction, and is empty for its removal.
	Emoji string `json:"emoji,omitempty"`
}

// WhatsAppSuppressionData is about a contact who has opted out.
type WhatsAppSuppressionData struct {
	SuppressionID string `json:"suppression_id"`
	WorkspaceID   string `json:"workspace_id"`
	Address       string `json:"address"`
	// WABA is the WhatsApp Business account, if it is limited to one.
	WABA   string `json:"waba,omitempty"`
	Reason string `json:"reason"`
}

// WhatsAppGroupData is about a request to join a group.
type WhatsAppGroupData struct {
	GroupID          string              `json:"group_id"`
	WhatsAppNumberID string              `json:"whatsapp_number_id"`
	WorkspaceID      string              `json:"workspace_id"`
	JoinRequest      WhatsAppJoinRequest `json:"join_request"`
}

// WhatsAppJoinRequest is who asks to join.
type WhatsAppJoinRequest struct {
	ID string `json:"id"`
	bird.WhatsAppAddress
}

// VerifyData is about a verification, or one attempt to deliver its code. No event
// reports that a code has expired or is out of attempts. Which of the later fields
// are set depends on the type.
type VerifyData struct {
	VerificationID string               `json:"verification_id"`
	WorkspaceID    string               `json:"workspace_id"`
	To             bird.VerifyRecipient `json:"to"`
	Channel        bird.VerifyChannel   `json:"channel,omitempty"`
	Metadata       map[string]any       `json:"metadata,omitzero"`

	Status            bird.VerificationStatus `json:"status,omitempty"`
	Reason            string                  `json:"reason,omitempty"`
	LastAttemptReason string                  `json:"last_attempt_reason,omitempty"`
	Address           string                  `json:"address,omitempty"`
	From              string                  `json:"from,omitempty"`
	Carrier           string                  `json:"carrier,omitempty"`
	MCCMNC            string                  `json:"mcc_mnc,omitempty"`
	Error             string                  `json:"error,omitempty"`

	CreatedAt   time.Time `json:"created_at,omitzero"`
	SentAt      time.Time `json:"sent_at,omitzero"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
	VerifiedAt  time.Time `json:"verified_at,omitzero"`
	FailedAt    time.Time `json:"failed_at,omitzero"`
}
