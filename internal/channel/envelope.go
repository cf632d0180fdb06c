package channel

import (
	"cmp"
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
	reader := jsondec.Open(body)
	defer reader.Close()
	isObject := reader.Kind() == '{'
	messages := r.readAddressed(reader)
	isReadable := isObject && reader.Valid() && len(messages) > 0
	switch {
	case !isReadable && !r.reach.unnamed:
		return nil, errNoMessage
	case !isReadable:
		messages = []addressed{{}}
	case r.reach.unnamed:
		messages[0].to, messages[0].cc, messages[0].bcc = nil, nil, nil
	}
	all = make([]Envelope, len(messages))
	for i := range messages {
		all[i] = messages[i].envelope(r.reach.by)
	}
	return all, nil
}

func (a *addressed) envelope(by guard.Channel) Envelope {
	e := Envelope{People: 1, Subject: a.subject, Category: a.category, Template: cmp.Or(a.template.slug, a.template.id, a.template.name)}
	given := slices.Concat(a.to, a.cc, a.bcc, a.number)
	for _, recipient := range given {
		e.To = append(e.To, pasted.Abroad(string(recipient), strings.ToUpper(a.country)))
	}
	if by == guard.Email && len(given) != 1 {
		e.People = len(bareOnce(given))
	}
	return e
}
