package birdtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// This file says what the inbox shows of each channel's messages.

func field(name string, values ...string) inbox.Field {
	return inbox.Field{Name: name, Value: strings.Join(values, ", ")}
}

func tagsField(tags []tagJSON) inbox.Field {
	pairs := make([]string, len(tags))
	for i, tag := range tags {
		pairs[i] = tag.Name + ": " + tag.Value
	}
	return field("Tags", pairs...)
}

// withRest gives a message its own fields, and then all of its JSON but the paths that are shown otherwise.
func withRest(m *inbox.Message, own []inbox.Field, sent []byte, shownOtherwise ...string) {
	m.Fields, m.JSON = slices.Concat(own, inbox.Fields(sent, shownOtherwise...)), inbox.Pretty(sent)
}

// showEmail is [Server.show] for an email, whose files have a limit of their own. It needs the lock.
func (s *Server) showEmail(x *exchange, m *message) {
	if s.inbox == nil {
		return
	}
	size := 0
	for _, file := range m.Attachments {
		size += len(file.Content)
	}
	files := slices.Clone(m.Attachments)
	if m.files = files; size > 0 {
		s.inbox.attachments.add(size, func() { clear(files) })
	}
	s.show(x, m, withoutFiles(m.JSON), m.Reference)
}

// withoutFiles returns an email's JSON with the contents of its attachments cut short.
func withoutFiles(sent []byte) []byte {
	var email struct {
		Attachments []struct{ Content json.RawMessage }
	}
	_ = json.Unmarshal(sent, &email) // it has been accepted
	for _, file := range email.Attachments {
		sent = bytes.Replace(sent, file.Content, inbox.Abridged(file.Content, 200), 1)
	}
	return sent
}

func mailboxes(addresses ...addressJSON) []string {
	shown := make([]string, len(addresses))
	for i, address := range addresses {
		if shown[i] = address.Email; address.Name != "" {
			shown[i] = address.Name + " <" + address.Email + ">"
		}
	}
	return shown
}

func (m *message) row(now time.Time) inbox.Row {
	return inbox.Row{
		ID: m.ID, Kind: inbox.Email, From: mailboxes(m.view.From)[0], To: strings.Join(mailboxes(m.view.To...), ", "),
		Title: m.Subject, Fate: m.at(now).Status, Key: m.Key, At: m.CreatedAt, Marketing: m.Category == "marketing",
	}
}

func (m *message) describe(view *inbox.Message, sent []byte, now time.Time) {
	view.HTML, view.Text = m.HTML, m.Text
	withRest(view, []inbox.Field{
		field("ID", m.ID), field("From", view.From), field("To", view.To), field("Cc", mailboxes(m.view.Cc...)...), field("Bcc", mailboxes(m.view.Bcc...)...),
		field("Reply-To", mailboxes(m.view.ReplyTo...)...), {Name: "Scheduled for", Time: m.view.ScheduledAt}, field("Category", m.Category), tagsField(m.view.Tags),
	}, sent, "from", "to", "cc", "bcc", "reply_to", "scheduled_at", "category", "tags", "html", "text", "attachments")

	switch {
	case m.hasCategory:
	case m.view.TemplateID != nil:
		view.Remark = "It has no category. At Bird its template's applies, and here it counts as marketing, which people who have unsubscribed do not get."
	default:
		view.Remark = "It has no category, so it counts as marketing, which people who have unsubscribed do not get. Give a receipt or a password reset the category “transactional”."
	}
	for _, r := range m.recipients {
		fate := m.recipientAt(r, now)
		view.Fates = append(view.Fates, field(fate.Recipient, strings.TrimSpace(fate.Status+" "+fate.BounceCode+" "+fate.BounceDescription+fate.RejectionReason)))
	}
	for i, listed := range m.view.Attachments {
		file := inbox.Attachment{Name: listed.Filename, Type: listed.ContentType, Size: listed.Size, Content: m.files[i].Content}
		if listed.Inline {
			file.ContentID = *listed.ContentID
		}
		view.Attachments = append(view.Attachments, file)
	}
}

// contentKinds are those of an SMS or a WhatsApp message that has no text of its own, by their members.
var contentKinds = [][2]string{
	{"image", "Image"}, {"video", "Video"}, {"audio", "Audio"}, {"sticker", "Sticker"}, {"document", "Document"}, {"location", "Location"},
	{"interactive", "Interactive"}, {"contact_cards", "Contact card"}, {"media", "Media"},
}

// summary returns a message's title, and the text that its recipient reads.
func (m *text) summary() (title, text string) {
	switch {
	case m.Text != "":
		return m.Text, m.Text
	case m.Template != "":
		return "Template " + m.Template, ""
	}
	for _, kind := range contentKinds {
		if raw := m.view[kind[0]]; raw != nil {
			var content struct {
				Caption, Filename, Name, Address, URL string
				BodyText                              string `json:"body_text"`
			}
			_ = json.Unmarshal(raw, &content) // a list has none of these
			text = cmp.Or(content.Caption, content.BodyText)
			return strings.TrimSuffix(kind[1]+": "+cmp.Or(text, content.Filename, content.Name, content.Address, content.URL), ": "), text
		}
	}
	return "Media or binary content", ""
}

func (m *text) row(now time.Time) inbox.Row {
	row := inbox.Row{ID: m.ID, Kind: inbox.WhatsApp, From: m.From, To: m.To, Fate: m.state(now).status, Key: m.Key, At: m.CreatedAt}
	if row.Title, _ = m.summary(); m.channel == "sms" {
		row.Kind = inbox.SMS
	}
	return row
}

func (m *text) describe(view *inbox.Message, sent []byte, _ time.Time) {
	_, view.Text = m.summary()
	shownOtherwise := []string{"id", "created_at", "from", "to", "category", "tags", "text.body"}
	if m.channel == "sms" {
		shownOtherwise = append(shownOtherwise, "text")
	}
	withRest(view, []inbox.Field{field("ID", m.ID), field("From", m.From), field("To", m.To), field("Category", m.Category), tagsField(m.tags)}, sent, shownOtherwise...)
}

// sentCode is a code with a name of its own, as one verification can have several.
type sentCode struct {
	Code
	id string
}

func (c sentCode) row(time.Time) inbox.Row {
	return inbox.Row{ID: c.id, Kind: inbox.Code, To: c.To, Title: c.Code.Code, Fate: "sent", Key: c.Key, At: c.SentAt}
}

func (c sentCode) describe(view *inbox.Message, sent []byte, _ time.Time) {
	withRest(view, []inbox.Field{field("Verification", c.VerificationID), field("Channel", c.Channel)}, sent)
}

func (c *call) row(now time.Time) inbox.Row {
	return inbox.Row{ID: c.LegID, Kind: inbox.Call, From: c.From, To: c.To, Title: cmp.Or(c.Said, "A call from "+c.From), Fate: c.at(now).Status, Key: c.Key, At: c.CreatedAt}
}

func (c *call) describe(view *inbox.Message, sent []byte, now time.Time) {
	leg := c.at(now)
	fate := strings.TrimSpace(leg.Status + " " + leg.Rejection)
	switch {
	case leg.EndedAt == nil:
	case c.Digit != "":
		fate += ", pressed " + c.Digit
	case c.asked:
		fate += ", pressed nothing"
	}
	view.Text, view.Fates = c.Said, []inbox.Field{field(c.To, fate)}
	own := []inbox.Field{field("Call", c.ID), field("Leg", c.LegID)}
	if c.Said == "" { // nobody heard it
		own = append(own, field("Would have said", textsOf(sent)))
	}
	withRest(view, own, sent, "sequence.definition")
}

// textsOf returns all that a call's sequence can say.
func textsOf(sent []byte) string {
	var texts []string
	for _, f := range inbox.Fields(sent) {
		if strings.HasPrefix(f.Name, "Sequence › definition") && strings.HasSuffix(f.Name, " › text") {
			texts = append(texts, f.Value)
		}
	}
	return strings.Join(texts, " ")
}
