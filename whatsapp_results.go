package bird

import "time"

// WhatsAppStatus is the state of a WhatsApp message. Bird may add more.
type WhatsAppStatus string

// The known statuses. Being read is not one of them.
const (
	WhatsAppStatusAccepted  WhatsAppStatus = "accepted"
	WhatsAppStatusSent      WhatsAppStatus = "sent"
	WhatsAppStatusDelivered WhatsAppStatus = "delivered"
	WhatsAppStatusFailed    WhatsAppStatus = "failed"
	// WhatsAppStatusRejected means that it was neither sent nor charged for.
	WhatsAppStatusRejected WhatsAppStatus = "rejected"
	WhatsAppStatusReceived WhatsAppStatus = "received"
)

// Final reports whether Bird calls the status final. That failed cannot be replaced
// is not confirmed. An unknown status is not final.
func (s WhatsAppStatus) Final() bool {
	return s == WhatsAppStatusDelivered || s == WhatsAppStatusFailed || s == WhatsAppStatusRejected || s == WhatsAppStatusReceived
}

// WhatsAppMessage is a message as Bird has it. What is null or absent is zero here.
type WhatsAppMessage struct {
	ID        string          `json:"id"`
	Status    WhatsAppStatus  `json:"status"`
	Direction Direction       `json:"direction"`
	From      WhatsAppAddress `json:"from"`
	To        WhatsAppAddress `json:"to"`
	// Origin is set if it was not sent through Bird.
	Origin string `json:"origin,omitempty"`

	WhatsAppContent
	InReplyToMessageID string             `json:"in_reply_to_message_id,omitempty"`
	Reactions          []WhatsAppReaction `json:"reactions,omitempty"`

	Reference string         `json:"reference,omitempty"`
	Tags      []Tag          `json:"tags,omitempty"`
	Metadata  map[string]any `json:"metadata,omitzero"`
	Cost      MessageCost    `json:"cost,omitzero"`
	LastError WhatsAppError  `json:"last_error,omitzero"`

	// The counts are for a group.
	RecipientCount int `json:"recipient_count"`
	DeliveredCount int `json:"delivered_count"`
	ReadCount      int `json:"read_count"`

	CreatedAt   time.Time `json:"created_at"`
	SentAt      time.Time `json:"sent_at,omitzero"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
	ReadAt      time.Time `json:"read_at,omitzero"`
}

// WhatsAppContent is what a message holds. One field is set.
type WhatsAppContent struct {
	Text             WhatsAppText          `json:"text,omitzero"`
	Template         *WhatsAppTemplateInfo `json:"template,omitempty"`
	Image            *WhatsAppMedia        `json:"image,omitempty"`
	Video            *WhatsAppMedia        `json:"video,omitempty"`
	Audio            *WhatsAppMedia        `json:"audio,omitempty"`
	Sticker          *WhatsAppMedia        `json:"sticker,omitempty"`
	Document         *WhatsAppMedia        `json:"document,omitempty"`
	Location         *WhatsAppLocation     `json:"location,omitempty"`
	Interactive      *WhatsAppInteractive  `json:"interactive,omitempty"`
	ContactCards     []WhatsAppContactCard `json:"contact_cards,omitempty"`
	InteractiveReply *WhatsAppReply        `json:"interactive_reply,omitempty"`
	Unsupported      *WhatsAppUnsupported  `json:"unsupported,omitempty"`
}

// WhatsAppText is plain text.
type WhatsAppText struct {
	Body string `json:"body"`
}

// WhatsAppTemplateInfo is the template that a message was made from. An
// authentication template comes without its values.
type WhatsAppTemplateInfo struct {
	Slug          string              `json:"slug"`
	Category      Category            `json:"category"`
	Language      string              `json:"language"`
	Components    []WhatsAppComponent `json:"components,omitempty"`
	Parameters    map[string]any      `json:"parameters,omitzero"`
	BidMultiplier float64             `json:"bid_multiplier,omitempty"`
}

// WhatsAppReply is what a contact tapped. Type is "button" or "list", and says which field is set.
type WhatsAppReply struct {
	Type   string         `json:"type"`
	Button WhatsAppChoice `json:"button,omitzero"`
	List   WhatsAppChoice `json:"list,omitzero"`
}

// WhatsAppUnsupported stands for received content that Bird does not pass on.
type WhatsAppUnsupported struct {
	Type string `json:"type"`
}

// WhatsAppAddress is a sender or a recipient. Any of its fields can be absent.
type WhatsAppAddress struct {
	PhoneNumber string `json:"phone_number,omitempty"`
	// BSUID is the business-scoped user id.
	BSUID       string `json:"bsuid,omitempty"`
	GroupID     string `json:"group_id,omitempty"`
	Username    string `json:"username,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
}

// WhatsAppReaction is an emoji on a message.
type WhatsAppReaction struct {
	Emoji string          `json:"emoji"`
	From  WhatsAppAddress `json:"from"`
}

// WhatsAppError is why a message was not delivered.
type WhatsAppError struct {
	// Code is such as "undeliverable" or "service_window_expired".
	Code          string    `json:"code"`
	Description   string    `json:"description"`
	MetaErrorCode string    `json:"meta_error_code,omitempty"`
	OccurredAt    time.Time `json:"occurred_at"`
}

// WhatsAppEvent is one step in a delivery.
type WhatsAppEvent struct {
	ID         string        `json:"id"`
	Type       string        `json:"type"`
	OccurredAt time.Time     `json:"occurred_at"`
	Error      WhatsAppError `json:"error,omitzero"`
	// Recipient is set for a member of a group.
	Recipient WhatsAppAddress `json:"recipient,omitzero"`
}

// WhatsAppReactionEvent is a reaction, or its removal.
type WhatsAppReactionEvent struct {
	ID string `json:"id"`
	// Emoji is empty for a removal.
	Emoji      string          `json:"emoji,omitempty"`
	Status     WhatsAppStatus  `json:"status,omitempty"`
	From       WhatsAppAddress `json:"from,omitzero"`
	Error      WhatsAppError   `json:"error,omitzero"`
	OccurredAt time.Time       `json:"occurred_at,omitzero"`
}
