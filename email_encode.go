package bird

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/idemkey"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
)

// The order of the fields in this file is frozen, and pinned by golden files.
//
// Only what can never be right is refused here. Counts and lengths are left to
// Bird, which may raise its limits.

var errLineBreak = errors.New("holds a line break")

func (p *EmailSendParams) request() request {
	return request{Method: http.MethodPost, Path: channel.EmailsPath, Encode: func(key string, s *settings.Settings) (bridge.Body, error) {
		w := jsonenc.New(p.sizeHint())
		p.encode(w, key, s)
		return bridge.JSON(w.Bytes())
	}}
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
	p.Reference = reference(p.Reference, key, s)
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
