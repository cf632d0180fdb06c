package birdtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"mime"
	"net/mail"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
)

var (
	tagNamePattern     = shaped(`^[A-Za-z0-9_-]{1,32}$`, "1 to 32 letters, digits, underscores and hyphens")
	tagValuePattern    = shaped(`^[A-Za-z0-9_-]{1,64}$`, "1 to 64 letters, digits, underscores and hyphens")
	slugPattern        = shaped(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`, "a name such as order-receipt, of up to 63 lower-case letters, digits, underscores and hyphens")
	contentIDPattern   = shaped(`^[A-Za-z0-9._-]{1,128}$`, "1 to 128 letters, digits, dots, underscores and hyphens")
	ipPoolPattern      = shaped(`^ipp_([0-9a-hjkmnp-tv-z]{26}|shared)$`, "ipp_shared, or an id that starts with ipp_")
	placeholderPattern = regexp.MustCompile(`(?i)(@example\.(com|net|org|edu)|@test\.com|\.(test|example|invalid|localhost))$`)
	templatePattern    = idPattern("emt")
	brandPattern       = idPattern("bnd")

	// Bird's full lists of these are not confirmed.
	reservedHeaders = []string{"from", "to", "cc", "bcc", "reply-to", "subject", "return-path", "dkim-signature",
		"content-type", "content-transfer-encoding", "received"}
	executableTypes = []string{
		"application/x-msdownload", "application/x-msdos-program", "application/vnd.microsoft.portable-executable", "application/x-executable",
		"application/x-dosexec", "application/x-sh", "application/x-shellscript", "text/x-shellscript", "application/x-bat",
		"application/javascript", "application/x-javascript", "text/javascript", "text/vbscript",
	}
	executables = []string{".exe", ".bat", ".cmd", ".js", ".sh", ".vbs"}

	categories = []string{"marketing", "transactional"}
)

// readMessage checks one message of a request.
func readMessage(v value, now time.Time) *message {
	o := v.object()
	m := &message{Email: Email{JSON: v.raw}}
	view := &m.view

	view.From = readAddress(o.take("from").required())
	view.To, m.To = m.readRecipients(o.take("to").required(), "to", 1)
	view.Cc, m.Cc = m.readRecipients(o.take("cc"), "cc", 0)
	view.Bcc, m.Bcc = m.readRecipients(o.take("bcc"), "bcc", 0)
	for _, item := range o.take("reply_to").list(1, 25) {
		view.ReplyTo = append(view.ReplyTo, readAddress(item))
	}
	m.readContent(o)
	view.Tags = readTags(o.take("tags"))
	view.Metadata = o.take("metadata").freeForm(2 << 10)
	view.Reference = o.take("reference").text(1, 255)
	category := o.take("category")
	view.Category = cmp.Or(category.oneOf(categories...), "marketing")
	// A template has a category of its own, which the stand-in does not know.
	m.hasCategory = category.present()
	m.Headers = readHeaders(o.take("headers"), view.Category == "marketing" && (category.present() || view.TemplateID == nil))
	view.TrackOpens, view.TrackClicks = o.take("track_opens").flag(), o.take("track_clicks").flag()
	o.take("ip_pool_id").matching(ipPoolPattern)
	if brand := o.take("brand_id"); string(brand.raw) != "null" {
		view.BrandID = orNull(brand.matching(brandPattern))
	}
	for _, item := range o.take("attachments").list(0, 20) {
		m.readAttachment(item)
	}
	scheduled := o.take("scheduled_at")
	if at, ok := decode[time.Time](scheduled, "an RFC 3339 time"); ok {
		if ahead := at.Sub(now); ahead < 30*time.Second || ahead > 30*24*time.Hour {
			scheduled.refuse("must be 30 seconds to 30 days ahead")
		}
		if sizeWithoutContent(v) > 31<<10 {
			scheduled.refuse("needs all but the bodies and the files' contents to fit in 31 KB")
		}
		view.ScheduledAt = at.UTC()
	}
	o.close()

	m.From, m.Subject, m.Category, m.Reference = view.From.Email, view.Subject, view.Category, view.Reference
	if view.Parameters != nil {
		jsondec.Lenient(view.Parameters, &m.Parameters)
	}
	return m
}

func sizeWithoutContent(message value) int {
	var content struct {
		HTML, Text  json.RawMessage
		Attachments []struct{ Content json.RawMessage }
	}
	jsondec.Lenient(message.raw, &content) // what does not fit is refused elsewhere
	size := len(message.raw) - len(content.HTML) - len(content.Text)
	for _, file := range content.Attachments {
		size -= len(file.Content)
	}
	return size
}

func readAddress(v value) addressJSON {
	if bytes.HasPrefix(v.raw, []byte("{")) {
		o := v.object()
		address := readAddress(o.take("email").required())
		address.Name = o.take("name").line(1, 256)
		o.close()
		return address
	}
	text := v.line(5, 998)
	parsed, err := mail.ParseAddress(text)
	if err != nil {
		if text != "" {
			v.refuse("is not a usable address")
		}
		return addressJSON{}
	}
	return addressJSON{Email: parsed.Address, Name: parsed.Name}
}

func (m *message) readRecipients(v value, role string, fewest int) (addresses []addressJSON, bare []string) {
	for _, item := range v.list(fewest, 50) {
		address := readAddress(item)
		m.placeholder = m.placeholder || placeholderPattern.MatchString(address.Email)
		m.recipients = append(m.recipients, &recipient{id: newID("er"), role: role, address: address})
		addresses, bare = append(addresses, address), append(bare, address.Email)
	}
	return addresses, bare
}

func (m *message) readContent(o object) {
	view := &m.view
	if !o.has("template") {
		if !o.has("html") && !o.has("text") {
			o.take("html").refuse("is required, unless there is a text or a template")
		}
		view.Subject = o.take("subject").required().text(1, 998)
		m.HTML, m.Text = o.take("html").text(0, 524288), o.take("text").text(0, 524288)
		view.Parameters = readParameters(o.take("parameters"))
		return
	}
	for _, name := range []string{"subject", "html", "text", "parameters"} {
		if inline := o.take(name); inline.present() {
			inline.refuse("cannot go with a template")
		}
	}
	template := o.take("template").object()
	if template.has("id") == template.has("slug") {
		template.refuse("needs exactly one of id and slug")
	}
	// Any template exists here, and renders to nothing but a subject.
	id, slug := template.take("id").matching(templatePattern), template.take("slug").matching(slugPattern)
	m.Template = id + slug
	view.Subject = "Template " + m.Template
	view.TemplateID, view.TemplateVersionID = orNull(cmp.Or(id, newID("emt"))), orNull(newID("emv"))
	view.RequestedLanguage = orNull(template.take("language").text(2, 35))
	view.ResolvedLanguage = view.RequestedLanguage
	view.Parameters = readParameters(template.take("parameters"))
	template.close()
}

func readParameters(v value) []byte {
	parameters := v.freeForm(16 << 10)
	if parameters != nil && v.object().has("bird") {
		v.refuse("must not use the reserved name bird")
	}
	return parameters
}

func readHeaders(v value, marketing bool) (sent map[string]string) {
	headers := v.object()
	if v.present() {
		sent = map[string]string{}
	}
	if len(headers.members) > 25 {
		v.refuse("must have at most 25 items")
	}
	for _, name := range headers.remaining() {
		header := headers.take(name)
		sent[name] = header.line(0, 998)
		if slices.Contains(reservedHeaders, strings.ToLower(name)) {
			header.refuse("is a reserved header")
		}
		if marketing && slices.Contains([]string{"list-unsubscribe", "list-unsubscribe-post"}, strings.ToLower(name)) {
			header.refuse("is Bird's to set on marketing mail")
		}
	}
	return sent
}

func readTags(v value) (tags []tagJSON) {
	for _, item := range v.list(0, 20) {
		o := item.object()
		tag := tagJSON{o.take("name").required().matching(tagNamePattern), o.take("value").required().matching(tagValuePattern)}
		o.close()
		if strings.HasPrefix(tag.Name, "__bird") || slices.ContainsFunc(tags, func(t tagJSON) bool { return t.Name == tag.Name }) {
			item.refuse("has a name that is reserved or repeated")
		}
		tags = append(tags, tag)
	}
	return tags
}

func (m *message) readAttachment(v value) {
	o := v.object()
	file := Attachment{Filename: o.take("filename").required().text(1, 255), ContentType: o.take("content_type").text(0, 998)}
	mediaType, _, _ := mime.ParseMediaType(file.ContentType)
	if slices.Contains(executables, strings.ToLower(path.Ext(file.Filename))) || slices.Contains(executableTypes, mediaType) {
		v.refuse("is an executable or a script")
	}
	content, ok := o.take("content").required(), false
	if file.Content, ok = decode[[]byte](content, "base64"); ok && len(file.Content) == 0 {
		content.refuse("must not be empty")
	}
	contentID := o.take("content_id").matching(contentIDPattern)
	o.close()
	m.Attachments = append(m.Attachments, file)
	m.view.Attachments = append(m.view.Attachments, attachmentJSON{
		ID: newID("ea"), Filename: file.Filename, ContentType: file.ContentType,
		Size: len(file.Content), Inline: contentID != "", ContentID: orNull(contentID),
	})
}
