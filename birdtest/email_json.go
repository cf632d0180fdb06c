package birdtest

import (
	"encoding/json"
	"time"
)

type addressJSON struct {
	Email string `json:"email"`
	Name  string `json:"name,omitempty"`
}

type tagJSON struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type attachmentJSON struct {
	ID          string  `json:"id"`
	Filename    string  `json:"filename"`
	ContentType string  `json:"content_type,omitempty"`
	Size        int     `json:"size"`
	Inline      bool    `json:"inline"`
	ContentID   *string `json:"content_id"`
}

type batchItemJSON struct {
	ID                string    `json:"id"`
	Status            string    `json:"status"`
	Category          string    `json:"category"`
	RequestedLanguage *string   `json:"requested_language"`
	ResolvedLanguage  *string   `json:"resolved_language"`
	TemplateID        *string   `json:"template_id"`
	TemplateVersionID *string   `json:"template_version_id"`
	ScheduledAt       time.Time `json:"scheduled_at,omitzero"`
	BrandID           *string   `json:"brand_id"`
}

type messageJSON struct {
	batchItemJSON
	From            addressJSON      `json:"from"`
	To              []addressJSON    `json:"to"`
	Cc              []addressJSON    `json:"cc,omitempty"`
	Bcc             []addressJSON    `json:"bcc,omitempty"`
	ReplyTo         []addressJSON    `json:"reply_to"`
	Subject         string           `json:"subject"`
	AcceptedCount   int              `json:"accepted_count"`
	ProcessedCount  int              `json:"processed_count"`
	DeliveredCount  int              `json:"delivered_count"`
	BouncedCount    int              `json:"bounced_count"`
	ComplainedCount int              `json:"complained_count"`
	DeferredCount   int              `json:"deferred_count"`
	RejectedCount   int              `json:"rejected_count"`
	OpenCount       int              `json:"open_count"`
	ClickCount      int              `json:"click_count"`
	Tags            []tagJSON        `json:"tags,omitempty"`
	Metadata        json.RawMessage  `json:"metadata,omitempty"`
	Parameters      json.RawMessage  `json:"parameters,omitempty"`
	Reference       string           `json:"reference,omitempty"`
	Attachments     []attachmentJSON `json:"attachments,omitempty"`
	TrackOpens      bool             `json:"track_opens"`
	TrackClicks     bool             `json:"track_clicks"`
	CreatedAt       time.Time        `json:"created_at"`
	DeliveredAt     *time.Time       `json:"delivered_at"`
}

// troubleJSON is why a delivery failed, on its event and on its recipient.
type troubleJSON struct {
	BounceType        string `json:"bounce_type,omitempty"`
	BounceCode        string `json:"bounce_code,omitempty"`
	BounceDescription string `json:"bounce_description,omitempty"`
	RejectionReason   string `json:"rejection_reason,omitempty"`
}

type recipientJSON struct {
	ID        string  `json:"id"`
	ParentID  string  `json:"parent_id"`
	Role      string  `json:"role"`
	Recipient string  `json:"recipient"`
	Name      *string `json:"name"`
	Status    string  `json:"status"`
	troubleJSON
	ProcessedAt *time.Time `json:"processed_at"`
	DeliveredAt *time.Time `json:"delivered_at"`
	OpenCount   int        `json:"open_count"`
	ClickCount  int        `json:"click_count"`
}

type eventJSON struct {
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	OccurredAt  time.Time `json:"occurred_at"`
	RecipientID string    `json:"recipient_id"`
	troubleJSON
	BounceClass int `json:"bounce_class,omitempty"`
}
