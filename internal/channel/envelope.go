package channel

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// Names are those of all channels.
var Names = []guard.Channel{guard.Email, guard.SMS, guard.WhatsApp, guard.Voice, guard.Verify}

// reach says whom an endpoint sends something to. It is zero if that is nobody.
type reach struct {
	by guard.Channel
	// unnamed is set if the body does not name all of them.
	unnamed bool
	// unless is nil, or exempts the bodies that send nothing.
	unless func(body []byte) bool
}

// named is the reach of an endpoint whose body names its recipients, and unnamed that of any other.
func named(by guard.Channel) reach   { return reach{by: by} }
func unnamed(by guard.Channel) reach { return reach{by: by, unnamed: true} }

// Channel is that by which the route reaches people, and is empty if it never does.
func (r Route) Channel() guard.Channel { return r.reach.by }

// ReachesPeople reports whether a request sends anything to anyone. Guards are asked about those that do.
func (r Route) ReachesPeople(body []byte) bool {
	return r.reach.by != "" && (r.reach.unless == nil || !r.reach.unless(body))
}

// Envelope is what a person tells a message by.
type Envelope struct {
	// To has the recipients as they are written, but for a number whose country is given apart. Some can be blank.
	To []string
	// People counts those that Bird reports on. It is zero if that is not known.
	People                      int
	Subject, Template, Category string
}

// EnvelopeOf has the recipients of all messages of a request, and the rest of the first. It is zero for one that sends nothing.
func EnvelopeOf(r wire.Request) (all Envelope) {
	envelopes, _ := RouteOf(r).Envelopes(r.Body)
	for i, one := range envelopes {
		if i == 0 {
			all = one
			continue
		}
		all.To = append(all.To, one.To...)
		all.People += one.People
	}
	return all
}

var errNoMessage = errors.New("the body is not a message in JSON")

// Envelopes returns that of each message of a request. It takes what it can of a faulty message, and
// fails if the body has none.
func (r Route) Envelopes(body []byte) (all []Envelope, err error) {
	if r.reach.by == "" {
		return nil, nil
	}
	var read struct {
		addressed
		Messages everyMessage
	}
	err = json.Unmarshal(body, &read) // which passes over a member of the wrong type
	isObject := !errors.As(err, new(*json.SyntaxError)) && Object(Answer{JSON: body})
	switch {
	case r.reach.unnamed:
		read.To, read.Cc, read.Bcc = nil, nil, nil
	case !isObject, r.IsBatch() && len(read.Messages) == 0:
		return nil, errNoMessage
	}
	if !r.IsBatch() {
		read.Messages = everyMessage{read.addressed}
	}
	for _, message := range read.Messages {
		all = append(all, message.envelope(r.reach.by))
	}
	return all, nil
}

// addressed is the part of any channel's message that names it.
type addressed struct {
	To, Cc, Bcc everyRecipient
	// Number is one that is rung to be verified.
	Number            everyRecipient `json:"phone_number"`
	Country           string         `json:"to_country_code"`
	Subject, Category string
	Template          struct{ ID, Slug, Name string }
}

func (a addressed) envelope(by guard.Channel) Envelope {
	e := Envelope{People: 1, Subject: a.Subject, Category: a.Category, Template: cmp.Or(a.Template.Slug, a.Template.ID, a.Template.Name)}
	given := slices.Concat(a.To, a.Cc, a.Bcc, a.Number)
	for _, recipient := range given {
		e.To = append(e.To, pasted.Abroad(string(recipient), strings.ToUpper(a.Country)))
	}
	if by == guard.Email && len(given) != 1 {
		e.People = len(bareOnce(given))
	}
	return e
}

// A caller's own bytes can have a member twice, and which of the two Bird takes is not known. So these keep both.
type (
	everyMessage   []addressed
	everyRecipient []anyAddress
)

func (all *everyMessage) UnmarshalJSON(data []byte) error {
	for element := range jsondec.Elements(data) {
		var message addressed
		_ = json.Unmarshal(element, &message)
		*all = append(*all, message)
	}
	return nil
}

// UnmarshalJSON takes a text, an object with an address or a number, or a list of those.
func (all *everyRecipient) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		all.add(data)
	}
	for element := range jsondec.Elements(data) {
		all.add(element)
	}
	return nil
}

func (all *everyRecipient) add(data []byte) {
	var one struct {
		Number everyText `json:"phone_number"`
		Email  everyText
	}
	if data[0] == '{' {
		_ = json.Unmarshal(data, &one)
	} else {
		_ = one.Email.UnmarshalJSON(data)
	}
	*all = append(append(*all, one.Number...), one.Email...)
}

type everyText []anyAddress

// UnmarshalJSON takes any value but a string as it is written, such as a number without quotes.
func (all *everyText) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*all = append(*all, anyAddress(text))
	return nil
}
