package bird

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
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
// are left out, and so is what was pasted around one, such as spaces or a comma.
type EmailSendParams struct {
	From    string
	To      []string
	Cc      []string
	Bcc     []string
	ReplyTo []string

	Subject string
	HTML    string
	Text    string

	// Category, when unset, is the template's own, or else the client's default or marketing.
	Category EmailCategory
	// Reference is an id of yours, which lists filter by and webhooks echo. When unset, it is
	// the idempotency key. When set, the key goes in Metadata, as "idempotency_key",
	// or as "oncebird_key" if that name is taken.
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

// The order of the fields below is frozen, and pinned by golden files.
//
// Only what can never be right is refused here. Counts and lengths are left to
// Bird, which may raise its limits.

func (p *EmailSendParams) request() request {
	return request{Method: http.MethodPost, Path: channel.EmailsPath, Encode: p.body}
}

func (p *EmailSendParams) body(key string, s *settings.Settings) (bridge.Body, error) {
	w := jsonenc.New(p.sizeHint())
	p.encode(w, key, s)
	return bridge.JSON(w.Bytes())
}

func (p EmailSendBatchParams) request() request {
	return request{Method: http.MethodPost, Path: channel.EmailBatchesPath, Encode: func(key string, s *settings.Settings) (bridge.Body, error) {
		size := 0
		for i := range p.Messages {
			size += p.Messages[i].sizeHint()
		}
		w := jsonenc.New(size)
		writeBatch(w, len(p.Messages), func(i int) { p.Messages[i].encode(w, key, s) })
		return bridge.JSON(w.Bytes())
	}}
}

// sizeHint leaves room for the escapes of ordinary HTML, and for the small fields.
func (p *EmailSendParams) sizeHint() int {
	text := len(p.HTML) + len(p.Text)
	return text + text/8 + 256
}

// encode works on a copy, to which it gives its defaults.
func (p EmailSendParams) encode(w *jsonenc.Writer, key string, s *settings.Settings) {
	p.From = cmp.Or(p.From, s.Email.From)
	if !slices.ContainsFunc(p.ReplyTo, isGiven) {
		p.ReplyTo = s.Email.ReplyTo
	}
	if p.Template == "" { // or a marketing template could reach people who have opted out
		p.Category = cmp.Or(p.Category, EmailCategory(s.Email.Category))
	}
	p.TrackOpens = cmp.Or(p.TrackOpens, s.Email.TrackOpens)
	p.TrackClicks = cmp.Or(p.TrackClicks, s.Email.TrackClicks)
	p.Reference, p.Metadata = marked(p.Reference, p.Metadata, key, s)
	p.write(w)
	p.warnOfMisplacedKey(s.Logger)
}

func (p *EmailSendParams) warnOfMisplacedKey(logger *slog.Logger) {
	for name := range p.Headers {
		if logger != nil && strings.EqualFold(strings.TrimSpace(name), wire.KeyHeader) {
			logger.Warn("bird: Idempotency-Key in an email's Headers goes to the recipient and prevents no duplicate; use option.WithIdempotencyKey")
		}
	}
}

func (p *EmailSendParams) write(w *jsonenc.Writer) {
	w.Object("")
	from, err := cleanMailbox(p.From)
	if err != nil {
		w.Fail("from", err)
	}
	writeRequired(w, "from", from)
	if writeMailboxes(w, "to", p.To) == 0 {
		w.Fail("to", errRequired)
	}
	writeMailboxes(w, "cc", p.Cc)
	writeMailboxes(w, "bcc", p.Bcc)
	writeMailboxes(w, "reply_to", p.ReplyTo)
	p.check(w)
	w.Optional("subject", p.Subject)
	w.Optional("html", p.HTML)
	w.Optional("text", p.Text)
	p.writeTemplate(w)
	w.Optional("category", string(p.Category))
	w.StringMap("headers", p.Headers)
	writeTags(w, p.Tags)
	w.Map("metadata", p.Metadata)
	w.Optional("reference", p.Reference)
	w.Time("scheduled_at", p.ScheduledAt)
	w.Bool("track_opens", p.TrackOpens)
	w.Bool("track_clicks", p.TrackClicks)
	w.Optional("ip_pool_id", p.IPPoolID)
	w.Optional("brand_id", p.BrandID)
	writeList(w, "attachments", p.Attachments, func(file EmailAttachment) {
		w.String("filename", oneLine(w, "filename", file.Filename))
		w.Base64("content", file.Content)
		w.Optional("content_type", oneLine(w, "content_type", file.ContentType))
		w.Optional("content_id", oneLine(w, "content_id", bareContentID(file.ContentID)))
	})
	w.End()
}

func (p *EmailSendParams) check(w *jsonenc.Writer) {
	if p.Language != "" && p.Template == "" {
		w.Fail("language", errNeedsTemplate)
	}
	for name, value := range p.Headers {
		if pasted.HasLineBreak(name) || pasted.HasLineBreak(value) {
			w.Fail(fmt.Sprintf("headers[%q]", name), pasted.ErrLineBreak)
		}
	}
}

// writeTemplate also writes the parameters, which go inside a template if there is one.
func (p *EmailSendParams) writeTemplate(w *jsonenc.Writer) {
	if p.Template != "" {
		w.Object("template")
		defer w.End()
		writeTemplateName(w, p.Template, "emt_", pasted.Language(p.Language))
	}
	if p.Parameters != nil {
		w.Value("parameters", p.Parameters)
	}
}

// bareContentID takes an id as it is written in a MIME header or in the HTML.
func bareContentID(id string) string {
	id = strings.TrimPrefix(pasted.Trim(id), "cid:")
	if strings.HasPrefix(id, "<") && strings.HasSuffix(id, ">") {
		return id[1 : len(id)-1]
	}
	return id
}
