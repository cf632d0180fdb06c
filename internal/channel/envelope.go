package channel

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// Envelope is what a person tells a request's messages by.
type Envelope struct {
	// To has each recipient once, as [Spell] writes them.
	To []string
	// People counts those that Bird reports on, in all of the messages. It is zero if that is not known.
	People int
	// Subject and Template are those of the first message.
	Subject, Template string
}

// EnvelopeOf reads that of a request. It is zero for an endpoint that sends nothing.
func EnvelopeOf(r wire.Request) (all Envelope) {
	route := RouteOf(r)
	messages := route.messages(r.Body)
	if route.toSomeone {
		messages = []json.RawMessage{r.Body}
	}
	for i, message := range messages {
		one := route.envelope(message)
		if all.To, all.People = append(all.To, one.To...), all.People+one.People; i == 0 {
			all.Subject, all.Template = one.Subject, one.Template
		}
	}
	if len(messages) > 1 {
		all.To = Spell(all.To...)
	}
	return all
}

// Spell returns each recipient once, in the spelling by which they are compared, and leaves out blank
// ones. It takes apart a text that holds several.
func Spell(recipients ...string) (spelled []string) {
	seen := map[string]bool{}
	for _, given := range recipients {
		parts := []string{given}
		if pasted.IsAddressList(given) {
			parts = slices.DeleteFunc(strings.FieldsFunc(given, func(r rune) bool { return strings.ContainsRune(",; ", r) }),
				func(part string) bool { return !strings.Contains(part, "@") })
		}
		for _, part := range parts {
			if one, _ := pasted.Recipient(part); one != "" && !seen[one] { // a faulty one is still what was given
				spelled, seen[one] = append(spelled, one), true
			}
		}
	}
	return spelled
}

// content is the part of a message that names it. The functions that read it take what they can
// of a faulty one.
type content struct {
	Subject  string
	Template struct{ ID, Slug string }
}

func (c content) on(e Envelope) Envelope {
	e.Subject, e.Template = c.Subject, cmp.Or(c.Template.Slug, c.Template.ID)
	return e
}

func emailEnvelope(message json.RawMessage) Envelope {
	var f struct {
		content
		To, Cc, Bcc []anyAddress
	}
	_ = json.Unmarshal(message, &f)
	var given []string
	for _, address := range slices.Concat(f.To, f.Cc, f.Bcc) {
		given = append(given, string(address))
	}
	to := Spell(given...)
	return f.on(Envelope{To: to, People: len(to)})
}

// numberEnvelope is for an SMS, a WhatsApp message and a call.
func numberEnvelope(message json.RawMessage) Envelope {
	var f struct {
		content
		To      string
		Country string `json:"to_country_code"`
	}
	_ = json.Unmarshal(message, &f)
	return f.on(Envelope{To: Spell(pasted.Abroad(f.To, f.Country)), People: 1})
}

func verifyEnvelope(message json.RawMessage) Envelope {
	var f struct {
		To struct {
			PhoneNumber string `json:"phone_number"`
			Email       string
		}
	}
	_ = json.Unmarshal(message, &f)
	return Envelope{To: Spell(f.To.PhoneNumber, f.To.Email), People: 1}
}
