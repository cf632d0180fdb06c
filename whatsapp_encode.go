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
	"github.com/oncebird/bird/internal/settings"
)

// The order of the fields in this file is frozen, and pinned by golden files. Only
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
		w.Optional("reference", reference(p.Reference, key, s))
		writeTags(w, p.Tags)
		w.Map("metadata", p.Metadata)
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
	writeTemplateName(w, p.Template, "wat_", p.Language)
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
	w.Optional("filename", m.Filename)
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
