package bird

import (
	"time"
)

// EmailStatus is the state of a message or of one recipient. Bird may add more.
type EmailStatus string

// The known statuses. A recipient is never scheduled, canceled or a partial failure.
const (
	EmailStatusScheduled      EmailStatus = "scheduled"
	EmailStatusAccepted       EmailStatus = "accepted"
	EmailStatusProcessed      EmailStatus = "processed"
	EmailStatusDeferred       EmailStatus = "deferred"
	EmailStatusDelivered      EmailStatus = "delivered"
	EmailStatusPartialFailure EmailStatus = "partial_failure"
	EmailStatusBounced        EmailStatus = "bounced"
	EmailStatusComplained     EmailStatus = "complained"
	EmailStatusRejected       EmailStatus = "rejected"
	EmailStatusCanceled       EmailStatus = "canceled"
)

// Final reports whether Bird calls the status final or overriding. Even so, a
// bounce or a complaint can follow delivery, and a partial failure can have
// recipients in flight. An unknown status is not final.
func (s EmailStatus) Final() bool {
	switch s {
	case EmailStatusDelivered, EmailStatusPartialFailure, EmailStatusBounced,
		EmailStatusComplained, EmailStatusRejected, EmailStatusCanceled:
		return true
	default:
		return false
	}
}

// EmailMessage is a message as Bird has it, without its bodies. What is null or
// absent is zero here. Numbers in Metadata and Parameters are json.Number.
type EmailMessage struct {
	ID       string         `json:"id"`
	Status   EmailStatus    `json:"status"`
	Category EmailCategory  `json:"category"`
	From     EmailAddress   `json:"from"`
	To       []EmailAddress `json:"to"`
	Cc       []EmailAddress `json:"cc,omitempty"`
	Bcc      []EmailAddress `json:"bcc,omitempty"`
	ReplyTo  []EmailAddress `json:"reply_to,omitempty"`

	Subject            string                `json:"subject"`
	SubjectRecipientID string                `json:"subject_recipient_id,omitempty"`
	Reference          string                `json:"reference,omitempty"`
	Tags               []EmailTag            `json:"tags,omitempty"`
	Metadata           map[string]any        `json:"metadata,omitzero"`
	Parameters         map[string]any        `json:"parameters,omitzero"`
	Attachments        []EmailAttachmentInfo `json:"attachments,omitempty"`
	TrackOpens         bool                  `json:"track_opens"`
	TrackClicks        bool                  `json:"track_clicks"`

	AcceptedCount   int `json:"accepted_count"`
	ProcessedCount  int `json:"processed_count"`
	DeliveredCount  int `json:"delivered_count"`
	BouncedCount    int `json:"bounced_count"`
	ComplainedCount int `json:"complained_count"`
	DeferredCount   int `json:"deferred_count"`
	RejectedCount   int `json:"rejected_count"`
	OpenCount       int `json:"open_count"`
	ClickCount      int `json:"click_count"`

	ProcessingLatencyMS *int64 `json:"processing_latency_ms,omitempty"`
	DeliveryLatencyMS   *int64 `json:"delivery_latency_ms,omitempty"`
	TotalLatencyMS      *int64 `json:"total_latency_ms,omitempty"`

	TemplateID         string `json:"template_id,omitempty"`
	TemplateVersionID  string `json:"template_version_id,omitempty"`
	RequestedLanguage  string `json:"requested_language,omitempty"`
	ResolvedLanguage   string `json:"resolved_language,omitempty"`
	BroadcastID        string `json:"broadcast_id,omitempty"`
	BrandID            string `json:"brand_id,omitempty"`
	ThreadID           string `json:"thread_id,omitempty"`
	InReplyToMessageID string `json:"in_reply_to_message_id,omitempty"`

	// CreatedAt is the time of acceptance, also for a scheduled message.
	CreatedAt   time.Time `json:"created_at"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
}

// EmailAddress is a mailbox in an answer.
type EmailAddress struct {
	Email string `json:"email"`
	Name  string `json:"name,omitempty"`
}

// EmailAttachmentInfo describes a file that was sent.
type EmailAttachmentInfo struct {
	ID          string `json:"id,omitempty"`
	Filename    string `json:"filename"`
	ContentType string `json:"content_type,omitempty"`
	Size        int64  `json:"size"`
	Inline      bool   `json:"inline"`
	ContentID   string `json:"content_id,omitempty"`
}

// EmailBatch is an accepted batch.
type EmailBatch struct {
	// Data is in the order of the request.
	Data []EmailBatchItem `json:"data"`
}

// EmailBatchItem is one accepted message of a batch.
type EmailBatchItem struct {
	ID                string        `json:"id"`
	Status            EmailStatus   `json:"status"`
	Category          EmailCategory `json:"category"`
	ScheduledAt       time.Time     `json:"scheduled_at,omitzero"`
	BrandID           string        `json:"brand_id,omitempty"`
	TemplateID        string        `json:"template_id,omitempty"`
	TemplateVersionID string        `json:"template_version_id,omitempty"`
	RequestedLanguage string        `json:"requested_language,omitempty"`
	ResolvedLanguage  string        `json:"resolved_language,omitempty"`
}

// EmailContent is a message's stored bodies.
type EmailContent struct {
	HTML string `json:"html,omitempty"`
	Text string `json:"text,omitempty"`
}

type (
	// RecipientRole is "to", "cc" or "bcc".
	RecipientRole string
	// BounceType is "hard", "soft", "undetermined", "admin", "block" or one added later.
	BounceType string
	// RejectionReason is why Bird itself did not send a message or place a call,
	// such as "recipient_suppressed" or "insufficient_balance".
	RejectionReason string
	// EmailEventType names an event, such as "email.delivered". Package webhook
	// has constants for the known ones.
	EmailEventType string
)

// EmailRecipient is the delivery of a message to one address.
type EmailRecipient struct {
	ID string `json:"id"`
	// ParentID is the message's id.
	ParentID          string        `json:"parent_id"`
	Role              RecipientRole `json:"role"`
	Recipient         string        `json:"recipient"`
	Name              string        `json:"name,omitempty"`
	Subject           string        `json:"subject,omitempty"`
	CopyOfRecipientID string        `json:"copy_of_recipient_id,omitempty"`
	Status            EmailStatus   `json:"status"`

	RejectionReason   RejectionReason `json:"rejection_reason,omitempty"`
	BounceType        BounceType      `json:"bounce_type,omitempty"`
	BounceCode        string          `json:"bounce_code,omitempty"`
	BounceDescription string          `json:"bounce_description,omitempty"`

	ProcessedAt         time.Time `json:"processed_at,omitzero"`
	DeliveredAt         time.Time `json:"delivered_at,omitzero"`
	ProcessingLatencyMS *int64    `json:"processing_latency_ms,omitempty"`
	DeliveryLatencyMS   *int64    `json:"delivery_latency_ms,omitempty"`
	TotalLatencyMS      *int64    `json:"total_latency_ms,omitempty"`
	OpenCount           int       `json:"open_count"`
	ClickCount          int       `json:"click_count"`
}

// EmailEvent is one step in a delivery. Which fields are set depends on Type.
type EmailEvent struct {
	ID          string         `json:"id"`
	Type        EmailEventType `json:"type"`
	OccurredAt  time.Time      `json:"occurred_at"`
	RecipientID string         `json:"recipient_id"`

	BounceType        BounceType      `json:"bounce_type,omitempty"`
	BounceClass       int             `json:"bounce_class,omitempty"`
	BounceCode        string          `json:"bounce_code,omitempty"`
	BounceDescription string          `json:"bounce_description,omitempty"`
	RejectionReason   RejectionReason `json:"rejection_reason,omitempty"`

	SendingIP             string `json:"sending_ip,omitempty"`
	MailboxProvider       string `json:"mailbox_provider,omitempty"`
	MailboxProviderRegion string `json:"mailbox_provider_region,omitempty"`

	IsPrefetched *bool  `json:"is_prefetched,omitempty"`
	URL          string `json:"url,omitempty"`
	LinkName     string `json:"link_name,omitempty"`
	Country      string `json:"country,omitempty"`
	IPAddress    string `json:"ip_address,omitempty"`
	UserAgent    string `json:"user_agent,omitempty"`
}
