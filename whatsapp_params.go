package bird

// WhatsAppSendParams is one WhatsApp message. It needs To, and exactly one kind of
// content. Zero fields are not sent.
type WhatsAppSendParams struct {
	// From is a number of the workspace's. Leave it out for a group, and for a
	// template of Bird's own.
	From string
	// To is a number, which can be written as people type it if it starts with +.
	// It can also be a business-scoped user id, or the id of a group.
	To string

	Text string
	// PreviewURL shows a preview of the first link in Text.
	PreviewURL bool

	// Template is an id if it starts with "wat_", and otherwise a slug. It is filled
	// by name from Parameters, or else by Components.
	Template   string
	Language   string
	Parameters map[string]any
	Components []WhatsAppComponent
	// BidMultiplier is 0.01 to 100, or zero for none.
	BidMultiplier float64

	Image        *WhatsAppMedia
	Video        *WhatsAppMedia
	Audio        *WhatsAppMedia
	Sticker      *WhatsAppMedia
	Document     *WhatsAppMedia
	Location     *WhatsAppLocation
	Interactive  *WhatsAppInteractive
	ContactCards []WhatsAppContactCard

	// InReplyToMessageID quotes a message of the same conversation, at most 15 days old.
	InReplyToMessageID string
	// Reference is an id of yours, which lists filter by and webhooks echo.
	Reference string
	Tags      []Tag
	// Metadata is echoed on reads and webhooks.
	Metadata map[string]any
}
