package inbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
)

// This file has what the stand-in records of each channel's messages, and what the page shows of that.

// Message is an [Email], a [Text], a [Code] or a [Call].
type Message interface {
	shown
	reference() string
}

// Record is what any message has.
type Record struct {
	ID, Key, Reference, From, To string
	At                           time.Time
	// Tags has each as its name, a colon and its value.
	Tags []string
	// Status returns Bird's word for how it stands.
	Status func(now time.Time) string
}

func (r *Record) reference() string { return r.Reference }

func (r *Record) rowOf(kind Kind, title string, now time.Time) row {
	status := r.Status(now)
	return row{ID: r.ID, Kind: kind, From: r.From, To: r.To, Title: title, Key: r.Key, Status: status, Tone: toneOf(status), At: r.At}
}

// withRest gives a message its own fields, and then all of its JSON but the paths that are shown otherwise.
func (d *details) withRest(own []field, message []byte, shownOtherwise ...string) {
	d.Fields, d.JSON = slices.Concat(own, fieldsOf(message, shownOtherwise...)), pretty(message)
}

// Email is one that was accepted. Its addresses have their names.
type Email struct {
	Record
	Cc, Bcc, ReplyTo              string
	Subject, HTML, Text, Category string
	HasCategory, HasTemplate      bool
	ScheduledAt                   time.Time
	// Attachments have a memory limit of their own, so the stand-in can still take their contents away.
	Attachments []Attachment
	Recipients  func(now time.Time) []Recipient
}

// Recipient is one of an email, with how it stands. Reason is set for a failure.
type Recipient struct{ Address, Status, Reason string }

// Attachment is a file of an email. Its Content is nil once it is forgotten.
type Attachment struct {
	Name, Type, ContentID string
	Size                  int
	Content               []byte
}

// withoutFiles returns a message's JSON with the contents of its attachments cut short.
func withoutFiles(m Message, message []byte) []byte {
	if email, ok := m.(*Email); !ok || len(email.Attachments) == 0 {
		return message
	}
	var email struct {
		Attachments []struct{ Content json.RawMessage }
	}
	jsondec.Lenient(message, &email) // it has been accepted
	for _, file := range email.Attachments {
		message = bytes.Replace(message, file.Content, abridged(file.Content, 200), 1)
	}
	return message
}

func (m *Email) row(now time.Time) row {
	r := m.rowOf(KindEmail, m.Subject, now)
	r.IsMarketing = m.Category == "marketing"
	return r
}

func (m *Email) describe(d *details, message []byte, now time.Time) {
	d.HTML, d.Text, d.Attachments = m.HTML, m.Text, slices.Clone(m.Attachments)
	d.withRest([]field{
		fieldOf("ID", m.ID), fieldOf("From", m.From), fieldOf("To", m.To), fieldOf("Cc", m.Cc), fieldOf("Bcc", m.Bcc), fieldOf("Reply-To", m.ReplyTo),
		{Name: "Scheduled for", Time: m.ScheduledAt}, fieldOf("Category", m.Category), fieldOf("Tags", m.Tags...),
	}, message, "from", "to", "cc", "bcc", "reply_to", "scheduled_at", "category", "tags", "html", "text", "attachments")

	switch {
	case m.HasCategory:
	case m.HasTemplate:
		d.Remark = "It has no category. At Bird its template's applies, and here it counts as marketing, which people who have unsubscribed do not get."
	default:
		d.Remark = "It has no category, so it counts as marketing, which people who have unsubscribed do not get. Give a receipt or a password reset the category “transactional”."
	}
	for _, r := range m.Recipients(now) {
		d.Recipients = append(d.Recipients, fieldOf(r.Address, strings.TrimSpace(r.Status+" "+r.Reason)))
	}
}

// Text is an SMS or a WhatsApp message, sent or received.
type Text struct {
	Record
	Kind                     Kind
	Text, Template, Category string
	// Content has the members of its JSON as Bird lists it.
	Content map[string]json.RawMessage
	// Answers is the id of the message that it is a reply to. CanBeAnswered is set if it went to one person.
	Answers       string
	CanBeAnswered bool
	// Suppresses and Lifts are set for a STOP and a START that have changed a suppression.
	Suppresses, Lifts bool
}

// contentKinds are those of a message that has no text of its own, by their members.
var contentKinds = []struct{ member, name string }{
	{"image", "Image"}, {"video", "Video"}, {"audio", "Audio"}, {"sticker", "Sticker"}, {"document", "Document"}, {"location", "Location"},
	{"interactive", "Interactive"}, {"contact_cards", "Contact card"}, {"media", "Media"},
}

// summary returns a message's title, and the text that its recipient reads.
func (m *Text) summary() (title, text string) {
	switch {
	case m.Text != "":
		return m.Text, m.Text
	case m.Template != "":
		return "Template " + m.Template, ""
	}
	for _, kind := range contentKinds {
		if raw := m.Content[kind.member]; raw != nil {
			var content struct {
				Caption, Filename, Name, Address, URL string
				BodyText                              string `json:"body_text"`
			}
			_ = json.Unmarshal(raw, &content) // a list has none of these
			text = cmp.Or(content.Caption, content.BodyText)
			return strings.TrimSuffix(kind.name+": "+cmp.Or(text, content.Filename, content.Name, content.Address, content.URL), ": "), text
		}
	}
	return "Media or binary content", ""
}

func (m *Text) row(now time.Time) row {
	title, _ := m.summary()
	return m.rowOf(m.Kind, title, now)
}

func (m *Text) describe(d *details, message []byte, _ time.Time) {
	_, d.Text = m.summary()
	d.Answers, d.CanBeAnswered = m.Answers, m.CanBeAnswered
	shownOtherwise := []string{"id", "created_at", "from", "to", "category", "tags", "text.body"}
	if m.Kind == KindSMS {
		shownOtherwise = append(shownOtherwise, "text")
	}
	own := []field{fieldOf("ID", m.ID), fieldOf("From", m.From), fieldOf("To", m.To), fieldOf("Category", m.Category), fieldOf("Tags", m.Tags...)}
	d.withRest(own, message, shownOtherwise...)

	switch {
	case m.Suppresses:
		d.Remark = "With this the person has opted out, until they write START."
	case m.Lifts:
		d.Remark = "With this the person has opted in again."
	}
}

// Code is a one-time code. Its ID is its own, as one verification can have several.
type Code struct {
	Record
	VerificationID, Channel, Code string
}

func (c *Code) row(now time.Time) row { return c.rowOf(KindCode, c.Code, now) }

func (c *Code) describe(d *details, request []byte, _ time.Time) {
	d.withRest([]field{fieldOf("Verification", c.VerificationID), fieldOf("Channel", c.Channel)}, request)
}

// Call is a voice call. Its ID is that of its leg.
type Call struct {
	Record
	CallID string
	// Said and Digit are empty unless it is answered. Asks is set if it then waits for a digit.
	Said, Digit     string
	Asks            bool
	RejectionReason string
	EndsAt          time.Time
}

func (c *Call) row(now time.Time) row {
	return c.rowOf(KindCall, cmp.Or(c.Said, "A call from "+c.From), now)
}

func (c *Call) describe(d *details, request []byte, now time.Time) {
	status := strings.TrimSpace(d.Status + " " + c.RejectionReason)
	if c.Asks && !now.Before(c.EndsAt) {
		status += ", pressed " + cmp.Or(c.Digit, "nothing")
	}
	d.Text, d.Recipients = c.Said, []field{fieldOf(c.To, status)}
	own := []field{fieldOf("Call", c.CallID), fieldOf("Leg", c.ID)}
	if c.Said == "" { // nobody heard it
		own = append(own, fieldOf("Would have said", textsOf(request)))
	}
	d.withRest(own, request, "sequence.definition")
}

// textsOf returns all that a call's sequence can say.
func textsOf(request []byte) string {
	var texts []string
	for _, f := range fieldsOf(request) {
		if strings.HasPrefix(f.Name, "Sequence › definition") && strings.HasSuffix(f.Name, " › text") {
			texts = append(texts, f.Value)
		}
	}
	return strings.Join(texts, " ")
}
