package channel

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// Envelope is what a person tells a request's messages by.
type Envelope struct {
	// To has the recipients as they are written, but for a number whose country is given apart. Some can be blank.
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
	return all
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
	people := len(given)
	if people > 1 {
		people = len(bareOnce(slices.Concat(f.To, f.Cc, f.Bcc)))
	}
	return f.on(Envelope{To: given, People: people})
}

// numberEnvelope is for an SMS, a WhatsApp message and a call.
func numberEnvelope(message json.RawMessage) Envelope {
	var f struct {
		content
		To      string
		Country string `json:"to_country_code"`
	}
	_ = json.Unmarshal(message, &f)
	return f.on(Envelope{To: []string{pasted.Abroad(f.To, f.Country)}, People: 1})
}

func verifyEnvelope(message json.RawMessage) Envelope {
	var f struct {
		To struct {
			PhoneNumber string `json:"phone_number"`
			Email       string
		}
	}
	_ = json.Unmarshal(message, &f)
	return Envelope{To: []string{f.To.PhoneNumber, f.To.Email}, People: 1}
}
