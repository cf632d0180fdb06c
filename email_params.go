package bird

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"net/mail"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/idemkey"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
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
	// Reference is an id of yours, which lists filter by and webhooks echo. When unset, it is
	// the idempotency key. When set, the key goes in Metadata, as "idempotency_key".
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

var errLineBreak = errors.New("holds a line break")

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

// encode works on a copy, which it cleans up and gives its defaults.
func (p EmailSendParams) encode(w *jsonenc.Writer, key string, s *settings.Settings) {
	p.From = pasted.Address(cmp.Or(p.From, s.Email.From))
	p.To, p.Cc, p.Bcc, p.ReplyTo = cleanAddresses(p.To), cleanAddresses(p.Cc), cleanAddresses(p.Bcc), cleanAddresses(p.ReplyTo)
	if len(p.ReplyTo) == 0 {
		p.ReplyTo = cleanAddresses(s.Email.ReplyTo)
	}
	p.Category = cmp.Or(p.Category, EmailCategory(s.Email.Category))
	p.TrackOpens = cmp.Or(p.TrackOpens, s.Email.TrackOpens)
	p.TrackClicks = cmp.Or(p.TrackClicks, s.Email.TrackClicks)
	p.Reference, p.Metadata = marked(p.Reference, p.Metadata, key, s)
	p.write(w)
	p.warnOfMisplacedKey(s.Logger)
}

func (p *EmailSendParams) warnOfMisplacedKey(logger *slog.Logger) {
	for name := range p.Headers {
		if logger != nil && strings.EqualFold(strings.TrimSpace(name), idemkey.Header) {
			logger.Warn("bird: Idempotency-Key in an email's Headers goes to the recipient and prevents no duplicate; use option.WithIdempotencyKey")
		}
	}
}

func (p *EmailSendParams) write(w *jsonenc.Writer) {
	w.Object("")
	p.check(w)
	w.String("from", p.From)
	writeAddresses(w, "to", p.To)
	writeAddresses(w, "cc", p.Cc)
	writeAddresses(w, "bcc", p.Bcc)
	writeAddresses(w, "reply_to", p.ReplyTo)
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
		w.String("filename", file.Filename)
		w.Base64("content", file.Content)
		w.Optional("content_type", file.ContentType)
		w.Optional("content_id", bareContentID(file.ContentID))
	})
	w.End()
}

func (p *EmailSendParams) check(w *jsonenc.Writer) {
	switch err := checkMailbox(p.From); {
	case p.From == "":
		w.Fail("from", errRequired)
	case err != nil:
		w.Fail("from", err)
	case len(p.To) == 0:
		w.Fail("to", errRequired)
	case p.Language != "" && p.Template == "":
		w.Fail("language", errNeedsTemplate)
	}
	for name, value := range p.Headers {
		if hasLineBreak(name) || hasLineBreak(value) {
			w.Fail(fmt.Sprintf("headers[%q]", name), errLineBreak)
		}
	}
}

// writeTemplate also writes the parameters, which go inside a template if there is one.
func (p *EmailSendParams) writeTemplate(w *jsonenc.Writer) {
	if p.Template != "" {
		w.Object("template")
		defer w.End()
		writeTemplateName(w, p.Template, "emt_", p.Language)
	}
	if p.Parameters != nil {
		w.Value("parameters", p.Parameters)
	}
}

func writeAddresses(w *jsonenc.Writer, name string, addresses []string) {
	for i, address := range addresses {
		if err := checkMailbox(address); err != nil {
			w.Fail(fmt.Sprintf("%s[%d]", name, i), err)
		}
	}
	w.Strings(name, addresses)
}

// bareContentID takes an id as it is written in a MIME header or in the HTML.
func bareContentID(id string) string {
	id = strings.TrimPrefix(pasted.Trim(id), "cid:")
	if strings.HasPrefix(id, "<") && strings.HasSuffix(id, ">") {
		return id[1 : len(id)-1]
	}
	return id
}

func hasLineBreak(s string) bool { return strings.Contains(s, "\n") || strings.Contains(s, "\r") }

// maxMailbox is the longest line that a mail header can have (RFC 5322), and
// Bird's limit for a mailbox.
const maxMailbox = 998

var errMailboxTooLong = errors.New("is over 998 characters with its name; shorten the name")

// Mailbox writes a name and one address as one valid mailbox, for From, To and
// the like. It quotes a name such as "Doe, Jo", encodes one such as "Zoë" by
// RFC 2047, and turns line breaks in it into spaces.
//
// If the two cannot make a mailbox, as when address is a list, the send that gets
// the result refuses it, and names the field.
func Mailbox(name, address string) string {
	name, address = strings.Join(strings.Fields(name), " "), pasted.Trim(address)
	switch {
	case !utf8.ValidString(name+address) || hasLineBreak(address) || pasted.IsAddressList(address):
		// Encoding would hide the fault from the send.
		return name + " <" + strings.NewReplacer("<", "", ">", "").Replace(address) + ">"
	case name == "":
		return address
	}
	mailbox := (&mail.Address{Name: name, Address: address}).String()
	// net/mail picks the Q encoding, which leaves a backslash bare where none may
	// stand, and takes nine characters for one of Chinese.
	if strings.HasPrefix(mailbox, "=?") && (strings.Contains(name, `\`) || len(mailbox) > maxMailbox) {
		return mime.BEncoding.Encode("utf-8", name) + " " + (&mail.Address{Address: address}).String()
	}
	return mailbox
}

// checkMailbox refuses what can never be one mailbox.
func checkMailbox(mailbox string) error {
	open := strings.LastIndexByte(mailbox, '<')
	switch {
	case hasLineBreak(mailbox):
		return errLineBreak
	case len(mailbox) > maxMailbox && utf8.RuneCountInString(mailbox) > maxMailbox:
		return errMailboxTooLong
	case open >= 0 && strings.HasSuffix(mailbox, ">") && pasted.IsAddressList(mailbox[open+1:len(mailbox)-1]):
		return pasted.ErrAddressList
	}
	return nil
}

// cleanAddresses drops blank addresses, which splitting an empty setting gives,
// and the invisible characters around the others. It never changes its argument.
func cleanAddresses(addresses []string) []string {
	for i, address := range addresses {
		if address != "" && pasted.Trim(address) == address && pasted.Address(address) == address {
			continue
		}
		clean := addresses[:i:i]
		for _, address := range addresses[i:] {
			if pasted.Trim(address) != "" {
				clean = append(clean, pasted.Address(address))
			}
		}
		return clean
	}
	return addresses
}
