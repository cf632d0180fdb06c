package bird

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
)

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
	// BidMultiplier is 0.1 to 2, or zero for none.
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
	// Reference is an id of yours, which lists filter by and webhooks echo. When unset, it is
	// the idempotency key. When set, the key goes in Metadata, as "idempotency_key",
	// or as "oncebird_key" if that name is taken.
	Reference string
	Tags      []Tag
	// Metadata is echoed on reads and webhooks.
	Metadata map[string]any
}

// The types in this file are sent and read. The order of their fields is frozen, and
// pinned by golden files.

// WhatsAppMedia is a file.
type WhatsAppMedia struct {
	// URL, to send it, is public HTTPS. Bird fetches it after accepting the message.
	URL string `json:"url,omitempty"`
	// Caption is for an image, a video or a document.
	Caption string `json:"caption,omitempty"`
	// Filename is for a document.
	Filename string `json:"filename,omitempty"`
	// Voice makes audio in Ogg Opus a voice note.
	Voice bool `json:"voice"`

	// The rest is only read. ID is for [WhatsAppService.Media].
	ID       string `json:"id,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	Animated bool   `json:"animated"`
}

// WhatsAppLocation is a place on the map.
type WhatsAppLocation struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
	Name      string  `json:"name,omitempty"`
	Address   string  `json:"address,omitempty"`
	// URL is only read.
	URL string `json:"url,omitempty"`
}

// WhatsAppComponent fills one part of a template.
type WhatsAppComponent struct {
	// Type is "header", "body", "button" or "carousel".
	Type       string              `json:"type"`
	Parameters []WhatsAppParameter `json:"parameters,omitempty"`
	// Cards are for a carousel.
	Cards []WhatsAppTemplateCard `json:"cards,omitempty"`
}

// WhatsAppTemplateCard fills one card of a template's carousel.
type WhatsAppTemplateCard struct {
	Components []WhatsAppComponent `json:"components"`
}

// WhatsAppParameter fills one blank of a template.
type WhatsAppParameter struct {
	// Type is "text", "image", "video", "gif", "document" or "location".
	Type     string            `json:"type"`
	Name     string            `json:"name,omitempty"`
	Text     string            `json:"text,omitempty"`
	URL      string            `json:"url,omitempty"`
	Filename string            `json:"filename,omitempty"`
	Location *WhatsAppLocation `json:"location,omitempty"`
}

// WhatsAppInteractive is a message to tap on.
type WhatsAppInteractive struct {
	// Type can be left empty if Buttons, List, CTAURL or Cards is set. With none of
	// them it is "location_request_message" or "request_contact_info".
	Type string `json:"type"`
	// Header and FooterText go with Buttons, List and CTAURL.
	Header     *WhatsAppHeader `json:"header,omitempty"`
	BodyText   string          `json:"body_text"`
	FooterText string          `json:"footer_text,omitempty"`

	Buttons []WhatsAppButton `json:"buttons,omitempty"`
	List    *WhatsAppList    `json:"list,omitempty"`
	CTAURL  *WhatsAppLink    `json:"cta_url,omitempty"`
	Cards   []WhatsAppCard   `json:"cards,omitempty"`
}

// WhatsAppHeader tops an interactive message or a card.
type WhatsAppHeader struct {
	// Type is "text", with Text, or else "image", "video" or "document", with URL.
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

// WhatsAppButton has QuickReply or CTAURL. Its Type can be left empty.
type WhatsAppButton struct {
	Type       string          `json:"type"`
	QuickReply *WhatsAppChoice `json:"quick_reply,omitempty"`
	CTAURL     *WhatsAppLink   `json:"cta_url,omitempty"`
}

// WhatsAppChoice is a quick reply, or a row of a list. The contact's answer has its Slug.
type WhatsAppChoice struct {
	Slug string `json:"slug"`
	Text string `json:"text"`
	// Description is for a row.
	Description string `json:"description,omitempty"`
}

// WhatsAppLink is a button that opens a URL.
type WhatsAppLink struct {
	Text string `json:"text"`
	URL  string `json:"url"`
}

// WhatsAppList is a menu of up to 10 rows.
type WhatsAppList struct {
	ButtonText string            `json:"button_text"`
	Sections   []WhatsAppSection `json:"sections"`
}

// WhatsAppSection is some rows of a list.
type WhatsAppSection struct {
	Title string           `json:"title"`
	Rows  []WhatsAppChoice `json:"rows"`
}

// WhatsAppCard is one card of a carousel. All cards need the same kinds of button.
type WhatsAppCard struct {
	Header   WhatsAppHeader   `json:"header"`
	BodyText string           `json:"body_text,omitempty"`
	Buttons  []WhatsAppButton `json:"buttons"`
}

// WhatsAppContactCard is someone's details.
type WhatsAppContactCard struct {
	Name WhatsAppContactName `json:"name,omitzero"`
	Org  WhatsAppContactOrg  `json:"org,omitzero"`
	// Birthday is such as "1990-05-17".
	Birthday     string                   `json:"birthday,omitempty"`
	PhoneNumbers []WhatsAppContactPhone   `json:"phone_numbers,omitempty"`
	Emails       []WhatsAppContactEmail   `json:"emails,omitempty"`
	URLs         []WhatsAppContactURL     `json:"urls,omitempty"`
	Addresses    []WhatsAppContactAddress `json:"addresses,omitempty"`

	// Origin and VCard are only read.
	Origin string `json:"origin,omitempty"`
	VCard  string `json:"vcard,omitempty"`
}

// WhatsAppContactName needs FormattedName and one more part.
type WhatsAppContactName struct {
	FormattedName string `json:"formatted_name,omitempty"`
	FirstName     string `json:"first_name,omitempty"`
	MiddleName    string `json:"middle_name,omitempty"`
	LastName      string `json:"last_name,omitempty"`
	Prefix        string `json:"prefix,omitempty"`
	Suffix        string `json:"suffix,omitempty"`
}

// WhatsAppContactOrg is where a contact works.
type WhatsAppContactOrg struct {
	Company    string `json:"company,omitempty"`
	Department string `json:"department,omitempty"`
	Title      string `json:"title,omitempty"`
}

// WhatsAppContactPhone is a number on a card. It is shown, so it is sent as given.
type WhatsAppContactPhone struct {
	PhoneNumber string `json:"phone_number"`
	Type        string `json:"type,omitempty"`
}

// WhatsAppContactEmail is an email address on a card.
type WhatsAppContactEmail struct {
	Email string `json:"email"`
	Type  string `json:"type,omitempty"`
}

// WhatsAppContactURL is a website on a card.
type WhatsAppContactURL struct {
	URL  string `json:"url"`
	Type string `json:"type,omitempty"`
}

// WhatsAppContactAddress is a postal address on a card.
type WhatsAppContactAddress struct {
	Street      string `json:"street,omitempty"`
	City        string `json:"city,omitempty"`
	State       string `json:"state,omitempty"`
	Zip         string `json:"zip,omitempty"`
	Country     string `json:"country,omitempty"`
	CountryCode string `json:"country_code,omitempty"`
	Type        string `json:"type,omitempty"`
}

// The order of the fields below is frozen, and pinned by golden files. Only
// what can never be right is refused. What is only read is left out, so that received
// content can be sent on.

func (p *WhatsAppSendParams) request() request {
	return request{Method: http.MethodPost, Path: channel.WhatsAppPath, Encode: func(key string, s *settings.Settings) (bridge.Body, error) {
		w := jsonenc.New(len(p.Text) + 256)
		w.Object("")
		writeRequired(w, "to", phone(w, "to", p.To))
		w.Optional("from", phone(w, "from", p.From))
		p.writeContent(w)
		if field, err := p.check(); err != nil {
			w.Fail(field, err)
		}
		w.Optional("in_reply_to_message_id", p.InReplyToMessageID)
		reference, metadata := marked(p.Reference, p.Metadata, key, s)
		w.Optional("reference", reference)
		writeTags(w, p.Tags)
		w.Map("metadata", metadata)
		w.End()
		return bridge.JSON(w.Bytes())
	}}
}

func (p *WhatsAppSendParams) check() (field string, err error) {
	switch {
	case p.From == "" && p.Template == "" && !strings.HasPrefix(p.To, "wag_"):
		return "from", errRequired
	case p.PreviewURL && p.Text == "":
		return "preview_url", errors.New("needs a text")
	case p.Template == "" && (p.Language != "" || len(p.Parameters) > 0 || len(p.Components) > 0 || p.BidMultiplier != 0):
		return "template", errors.New("is required for a language, parameters, components or a bid multiplier")
	case len(p.Parameters) > 0 && len(p.Components) > 0:
		return "template", errors.New("takes parameters or components, and not both")
	}
	return "", nil
}

// writeContent writes the one kind of content that is set.
func (p *WhatsAppSendParams) writeContent(w *jsonenc.Writer) {
	first := ""
	for _, kind := range []struct {
		name  string
		set   bool
		write func(w *jsonenc.Writer, name string)
	}{
		{"text", p.Text != "", p.writeText}, {"template", p.Template != "", p.writeTemplate},
		{"image", p.Image != nil, p.Image.write}, {"video", p.Video != nil, p.Video.write}, {"audio", p.Audio != nil, p.Audio.write},
		{"sticker", p.Sticker != nil, p.Sticker.write}, {"document", p.Document != nil, p.Document.write},
		{"location", p.Location != nil, p.Location.write}, {"interactive", p.Interactive != nil, p.Interactive.write},
		{"contact_cards", len(p.ContactCards) > 0, p.writeContactCards},
	} {
		switch {
		case kind.set && first != "":
			w.Fail(kind.name, fmt.Errorf("cannot go with %s, as a message has one kind of content", first))
		case kind.set:
			first = kind.name
			kind.write(w, kind.name)
		}
	}
	if first == "" {
		w.Fail("text", errors.New("is required, unless there is a template or another kind of content"))
	}
}

func (p *WhatsAppSendParams) writeText(w *jsonenc.Writer, name string) {
	w.Object(name)
	w.String("body", p.Text)
	w.Flag("preview_url", p.PreviewURL)
	w.End()
}

func (p *WhatsAppSendParams) writeTemplate(w *jsonenc.Writer, name string) {
	w.Object(name)
	// WhatsApp itself writes pt_BR, and it is not confirmed that Bird wants pt-BR in its place.
	writeTemplateName(w, p.Template, "wat_", pasted.Trim(p.Language))
	w.Map("parameters", p.Parameters)
	if len(p.Components) > 0 {
		w.Value("components", p.Components)
	}
	if p.BidMultiplier != 0 {
		w.Value("bid_multiplier", p.BidMultiplier)
	}
	w.End()
}

func (m *WhatsAppMedia) write(w *jsonenc.Writer, kind string) {
	w.Object(kind)
	writeRequired(w, "url", m.URL)
	switch misplaced := errors.New("cannot go with " + kind); {
	case m.Caption != "" && (kind == "audio" || kind == "sticker"):
		w.Fail("caption", misplaced)
	case m.Filename != "" && kind != "document":
		w.Fail("filename", misplaced)
	case m.Voice && kind != "audio":
		w.Fail("voice", misplaced)
	}
	w.Optional("caption", m.Caption)
	w.Optional("filename", oneLine(w, "filename", m.Filename))
	w.Flag("voice", m.Voice)
	w.End()
}

func (l *WhatsAppLocation) write(w *jsonenc.Writer, name string) {
	switch {
	case math.Abs(l.Latitude) > 90:
		w.Fail(name+".latitude", errors.New("is not from -90 to 90"))
	case math.Abs(l.Longitude) > 180:
		w.Fail(name+".longitude", errors.New("is not from -180 to 180"))
	}
	w.Value(name, WhatsAppLocation{Latitude: l.Latitude, Longitude: l.Longitude, Name: l.Name, Address: l.Address})
}

func (i *WhatsAppInteractive) write(w *jsonenc.Writer, name string) {
	sent := *i
	switch {
	case sent.Type != "":
	case len(i.Buttons) > 0:
		sent.Type = "button"
	case i.List != nil:
		sent.Type = "list"
	case i.CTAURL != nil:
		sent.Type = "cta_url"
	case len(i.Cards) > 0:
		sent.Type = "carousel"
	default:
		w.Fail(name+".type", errors.New("is required, unless there are buttons, a list, a link or cards"))
	}
	if i.BodyText == "" {
		w.Fail(name+".body_text", errRequired)
	}
	sent.Buttons, sent.Cards = typedButtons(i.Buttons), slices.Clone(i.Cards)
	for n := range sent.Cards {
		sent.Cards[n].Buttons = typedButtons(sent.Cards[n].Buttons)
	}
	w.Value(name, sent)
}

// typedButtons returns a copy in which each button has its Type.
func typedButtons(buttons []WhatsAppButton) []WhatsAppButton {
	typed := make([]WhatsAppButton, len(buttons))
	for i, button := range buttons {
		if button.CTAURL != nil {
			button.Type = cmp.Or(button.Type, "cta_url")
		}
		button.Type = cmp.Or(button.Type, "quick_reply")
		typed[i] = button
	}
	return typed
}

func (p *WhatsAppSendParams) writeContactCards(w *jsonenc.Writer, name string) {
	cards := slices.Clone(p.ContactCards)
	for i := range cards {
		if cards[i].Origin, cards[i].VCard = "", ""; cards[i].Name.FormattedName == "" {
			w.Fail(fmt.Sprintf("%s[%d].name.formatted_name", name, i), errRequired)
		}
	}
	w.Value(name, cards)
}
