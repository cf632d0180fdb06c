package bird

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Wait polls a message until its status is [EmailStatus.Final]. A scheduled
// message is waited for too, so give ctx a deadline.
//
// It rides out a 404 and passing failures for as long as
// [option.WithMaxElapsed] allows. With any error, also when ctx ends, it returns
// the last state that it saw, or nil if there was none.
func (s *EmailService) Wait(ctx context.Context, id string, opts ...option.RequestOption) (*EmailMessage, error) {
	final := func(m *EmailMessage) bool { return m.Status.Final() }
	return wait(ctx, s.client, itemRequest(http.MethodGet, channel.EmailsPath, id, ""), final, opts)
}

// Recipients yields one row per delivery of a message, and ends after an error.
func (s *EmailService) Recipients(ctx context.Context, id string, opts ...option.RequestOption) iter.Seq2[*EmailRecipient, error] {
	r := itemRequest(http.MethodGet, channel.EmailsPath, id, "/recipients")
	return list[EmailRecipient](ctx, s.client, r, pageQuery(wire.MaxPageSize, "", ""), opts)
}

// EmailEventsParams filters a message's events.
type EmailEventsParams struct {
	Type EmailEventType
}

// Events yields what happened to a message, oldest first, and ends after an error.
func (s *EmailService) Events(ctx context.Context, id string, params EmailEventsParams, opts ...option.RequestOption) iter.Seq2[*EmailEvent, error] {
	q := pageQuery(wire.MaxPageSize, "", "")
	q.add("type", string(params.Type))
	return list[EmailEvent](ctx, s.client, itemRequest(http.MethodGet, channel.EmailsPath, id, "/events"), q, opts)
}

// EmailContentParams picks whose copy of a message to read.
type EmailContentParams struct {
	// RecipientID is needed if the message was personalized for several people.
	RecipientID string
}

// Content returns a message's bodies. Bird answers 404 if it stores none, 425
// if it has not stored them yet, and 410 once they have expired.
func (s *EmailService) Content(ctx context.Context, id string, params EmailContentParams, opts ...option.RequestOption) (*EmailContent, error) {
	q := query{}
	q.add("recipient_id", params.RecipientID)
	r := with(itemRequest(http.MethodGet, channel.EmailsPath, id, "/content"), q)
	r.Expect = channel.ObjectWith()
	return do[EmailContent](ctx, s.client, r, opts)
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
