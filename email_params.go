package bird

import (
	"time"

	"github.com/oncebird/bird/option"
)

// EmailCategory decides which suppressions apply to a message.
type EmailCategory = option.EmailCategory

const (
	// CategoryMarketing is Bird's default.
	CategoryMarketing EmailCategory = "marketing"
	// CategoryTransactional is sent despite unsubscribes and complaints.
	CategoryTransactional EmailCategory = "transactional"
)

// EmailSendParams is one email. It needs From, To, and either a Template, or a
// Subject with HTML or Text. Zero fields are not sent.
//
// Each address is one string, "a@b" or "Name <a@b>"; see [Mailbox]. Blank ones
// are left out, and so are invisible characters that were pasted around one.
type EmailSendParams struct {
	From    string
	To      []string
	Cc      []string
	Bcc     []string
	ReplyTo []string

	Subject string
	HTML    string
	Text    string

	// Category, when unset, is marketing, or the template's own.
	Category EmailCategory
	// Reference is an id of yours, which lists filter by and webhooks echo.
	Reference string
	Tags      []EmailTag
	// Metadata is echoed on reads and webhooks.
	Metadata map[string]any
	// Headers are the message's own, such as List-Unsubscribe. They go to the
	// recipient, so an Idempotency-Key here does nothing: use [option.WithIdempotencyKey].
	Headers     map[string]string
	Attachments []EmailAttachment

	// Template is an id if it starts with "emt_", and otherwise a slug.
	Template string
	// Language picks one of the template's languages, such as "nl".
	Language string
	// Parameters fill the template. Without one, any map that is not nil, even
	// an empty one, has Bird render the subject and bodies as Liquid.
	Parameters map[string]any

	// ScheduledAt is 30 seconds to 30 days ahead.
	ScheduledAt time.Time
	// TrackOpens and TrackClicks are on when nil. Set them with [Ptr].
	TrackOpens  *bool
	TrackClicks *bool
	IPPoolID    string
	BrandID     string
}

// EmailSendBatchParams is 1 to 100 emails.
type EmailSendBatchParams struct {
	Messages []EmailSendParams
}

// EmailTag is a label to filter by. Both parts are letters, digits, _ and -.
type EmailTag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// EmailAttachment is a file to send. Bird takes about 15 MB of them per request.
type EmailAttachment struct {
	Filename string
	// Content is the file itself, not base64.
	Content     []byte
	ContentType string
	// ContentID makes the file inline, for a "cid:" URL in the HTML. "<logo.png>"
	// and "cid:logo.png" are taken as "logo.png".
	ContentID string
}
