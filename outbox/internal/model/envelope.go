package model

import (
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/recipient"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// longestName bounds what is kept of an address, a subject or a template. Bird takes none that is longer.
const longestName = 4000

// Envelope is what a person tells an entry by.
type Envelope struct {
	// To has its recipients. Aliases are other ways in which Bird has written them, or in which they can be read.
	To, Aliases                 []string
	Category, Template, Subject string
}

// EnvelopeOf reads that of a request.
func EnvelopeOf(send wire.Request) Envelope { return kept(channel.EnvelopeOf(send)) }

// EnvelopeFor returns that of an invalid message, which has no body.
func EnvelopeFor(recipients []string) Envelope {
	const most = 1000
	return kept(channel.Envelope{To: recipients[:min(len(recipients), most)]})
}

func kept(read channel.Envelope) Envelope {
	cut := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), longestName)], "\uFFFD") }
	return Envelope{To: slice.Map(read.To, cut), Category: cut(read.Category), Subject: cut(read.Subject), Template: cut(read.Template)}.Respelled()
}

// Respelled returns the envelope with the addresses and numbers that are found in its texts.
func (e Envelope) Respelled() Envelope {
	e.To, e.Aliases = recipient.Spell(e.To...), recipient.Spell(append(recipient.Mended(e.To...), e.Aliases...)...)
	return e
}

// Addresses are all that it is found by.
func (e Envelope) Addresses() []string { return slices.Concat(e.To, e.Aliases) }

// AddressKeys are those in the form in which they are compared.
func (e Envelope) AddressKeys() []string { return slice.Map(e.Addresses(), recipient.Key) }

// Has takes an address as package recipient spells it.
func (e Envelope) Has(address string) bool {
	return slices.Contains(e.AddressKeys(), recipient.Key(address))
}

// Lacks returns the addresses of a text of Bird's that the envelope does not have.
func (e Envelope) Lacks(reported string) []string {
	if slices.Contains(e.To, reported) {
		return nil
	}
	return slices.DeleteFunc(recipient.Spell(reported), e.Has)
}

// ReportedTo returns an entry that is also found by an address which Bird has reported for it.
func (e Entry) ReportedTo(reported string) Entry {
	if e.Erased {
		return e
	}
	envelope, recipients := &e.Content.Envelope, e.Content.Recipients
	for _, address := range envelope.Lacks(reported) {
		if recipients == 0 || len(envelope.To) < recipients { // an earlier release did not keep them
			envelope.To = append(slices.Clip(envelope.To), address)
		} else {
			envelope.Aliases = append(slices.Clip(envelope.Aliases), address)
		}
	}
	return e
}
