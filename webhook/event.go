package webhook

import (
	"encoding/json"
	"time"

	"github.com/oncebird/bird"
)

// EventType names an event. Bird has more than the constants here.
type EventType string

// The known events of email and voice. They are untyped, so that they also serve as a
// [bird.EmailEventType].
const (
	EmailAccepted         = "email.accepted"
	EmailProcessed        = "email.processed"
	EmailDelivered        = "email.delivered"
	EmailDeferred         = "email.deferred"
	EmailBounced          = "email.bounced"
	EmailOutOfBandBounce  = "email.out_of_band_bounce"
	EmailRejected         = "email.rejected"
	EmailComplained       = "email.complained"
	EmailOpened           = "email.opened"
	EmailClicked          = "email.clicked"
	EmailUnsubscribed     = "email.unsubscribed"
	EmailListUnsubscribed = "email.list_unsubscribed"
	EmailScheduled        = "email.scheduled"
	EmailCanceled         = "email.canceled"

	EmailReceived           = "email.received"
	EmailSuppressionCreated = "email_suppression.created"

	VoiceCallInitiated = "voice_call.initiated"
	VoiceCallAnswered  = "voice_call.answered"
	VoiceCallEnded     = "voice_call.ended"
)

// Event is a verified event. At most one of its pointers is set, by Type.
// None is for an unknown event, or a test event without data.
type Event struct {
	// ID is the webhook-id header, which stays the same when Bird sends the
	// event again.
	ID        string
	Type      EventType
	Timestamp time.Time
	// Test marks an event that Bird made up to try the endpoint.
	Test bool

	Email       *EmailData
	Received    *ReceivedData
	Suppression *SuppressionData
	Voice       *VoiceData

	SMS                 *SMSData
	SMSSuppression      *SMSSuppressionData
	WhatsApp            *WhatsAppData
	WhatsAppSuppression *WhatsAppSuppressionData
	WhatsAppGroup       *WhatsAppGroupData
	Verify              *VerifyData

	Preference *PreferenceData
	Domain     *DomainData
	Mailbox    *MailboxData

	// Data is the data as it came, and Body the whole event.
	Data json.RawMessage
	Body []byte
}

// EmailData is about a message that was sent. Scheduled and canceled events are
// about the whole of it, and the others about one recipient. Which of the later
// fields are set depends on the type.
type EmailData struct {
	EmailID     string          `json:"email_id"`
	WorkspaceID string          `json:"workspace_id"`
	Reference   string          `json:"reference,omitempty"`
	Tags        []bird.EmailTag `json:"tags,omitempty"`
	// Metadata has its numbers as json.Number.
	Metadata    map[string]any `json:"metadata,omitzero"`
	BrandID     string         `json:"brand_id,omitempty"`
	BroadcastID string         `json:"broadcast_id,omitempty"`

	RecipientID   string             `json:"recipient_id,omitempty"`
	Recipient     string             `json:"recipient,omitempty"`
	RecipientRole bird.RecipientRole `json:"recipient_role,omitempty"`

	BounceType        bird.BounceType      `json:"bounce_type,omitempty"`
	BounceClass       int                  `json:"bounce_class,omitempty"`
	BounceCode        string               `json:"bounce_code,omitempty"`
	BounceDescription string               `json:"bounce_description,omitempty"`
	DeferReason       string               `json:"defer_reason,omitempty"`
	SendingIP         string               `json:"sending_ip,omitempty"`
	RejectionReason   bird.RejectionReason `json:"rejection_reason,omitempty"`
	FeedbackType      string               `json:"feedback_type,omitempty"`
	IPAddress         string               `json:"ip_address,omitempty"`
	UserAgent         string               `json:"user_agent,omitempty"`
	URL               string               `json:"url,omitempty"`
	ScheduledAt       time.Time            `json:"scheduled_at,omitzero"`
}

// ReceivedData is about an inbound message. It has no body: Email.Threads.Messages.Find in
// package manage leads to that, from InboundMessageID and From.
type ReceivedData struct {
	InboundMessageID string   `json:"inbound_message_id"`
	WorkspaceID      string   `json:"workspace_id"`
	MessageID        string   `json:"message_id,omitempty"`
	From             string   `json:"from"`
	To               []string `json:"to"`
	Subject          string   `json:"subject,omitempty"`
	InReplyTo        string   `json:"in_reply_to,omitempty"`
	Authentication   string   `json:"authentication,omitempty"`
	SPFPass          *bool    `json:"spf_pass,omitempty"`
	DKIMPass         *bool    `json:"dkim_pass,omitempty"`
	DMARCPass        *bool    `json:"dmarc_pass,omitempty"`
	SpamScore        *float64 `json:"spam_score,omitempty"`
}

// SuppressionData is about an address that Bird will now hold mail back from.
type SuppressionData struct {
	SuppressionID string `json:"suppression_id"`
	WorkspaceID   string `json:"workspace_id"`
	Email         string `json:"email"`
	Reason        string `json:"reason"`
}

// VoiceData is about a leg. On the wire Bird keeps older names for the two ids;
// here they are named as in the rest of the API. The last four fields are set
// when the leg has ended.
type VoiceData struct {
	// LegID is the InitialLegID of a created call, and CallID is its ID.
	LegID       string              `json:"call_id"`
	CallID      string              `json:"session_id,omitempty"`
	WorkspaceID string              `json:"workspace_id"`
	Direction   bird.VoiceDirection `json:"direction"`
	From        string              `json:"from"`
	To          string              `json:"to"`

	Status          bird.VoiceLegStatus `json:"status,omitempty"`
	SIPResponseCode int                 `json:"sip_response_code,omitempty"`
	DurationMS      int64               `json:"duration_ms,omitempty"`
	BillableMS      int64               `json:"billable_ms,omitempty"`
}
