package channel

import (
	"bytes"
	"slices"

	"github.com/oncebird/bird/internal/jsondec"
)

// This file reads whom a request's bytes name. A caller's own bytes can have a member twice, or in
// another case, and what Bird makes of that is not known. So every one of them counts.

// addressed is the part of any channel's message that names it.
type addressed struct {
	to, cc, bcc []anyAddress
	// number is one that is rung to be verified.
	number                     []anyAddress
	country, subject, category string
	template                   struct{ id, slug, name string }
}

// readAddressed reads each message of a request's body.
func (r Route) readAddressed(body *jsondec.Reader) (messages []addressed) {
	if !r.IsBatch() {
		return []addressed{readMessage(body)}
	}
	for name := range body.Members() {
		if is(name, "messages") {
			for range body.Elements() {
				messages = append(messages, readMessage(body))
			}
		}
	}
	return messages
}

func readMessage(r *jsondec.Reader) (a addressed) {
	for name := range r.Members() {
		switch {
		case is(name, "to"):
			a.to = appendRecipients(a.to, r)
		case is(name, "cc"):
			a.cc = appendRecipients(a.cc, r)
		case is(name, "bcc"):
			a.bcc = appendRecipients(a.bcc, r)
		case is(name, "phone_number"):
			a.number = appendRecipients(a.number, r)
		case is(name, "to_country_code"):
			readText(r, &a.country)
		case is(name, "subject"):
			readText(r, &a.subject)
		case is(name, "category"):
			readText(r, &a.category)
		case is(name, "template"):
			a.readTemplate(r)
		}
	}
	return a
}

func (a *addressed) readTemplate(r *jsondec.Reader) {
	for name := range r.Members() {
		switch {
		case is(name, "id"):
			readText(r, &a.template.id)
		case is(name, "slug"):
			readText(r, &a.template.slug)
		case is(name, "name"):
			readText(r, &a.template.name)
		}
	}
}

func is(name []byte, wanted string) bool { return bytes.EqualFold(name, []byte(wanted)) }

// readText passes over a value that is no string.
func readText(r *jsondec.Reader, into *string) {
	if text, isText := jsondec.Text(r.Value()); isText {
		*into = text
	}
}

// appendRecipients reads one recipient, or a list of them.
func appendRecipients(all []anyAddress, r *jsondec.Reader) []anyAddress {
	if r.Kind() != '[' {
		return appendRecipient(all, r)
	}
	for range r.Elements() {
		all = appendRecipient(all, r)
	}
	return all
}

// appendRecipient reads a text, or an object with an address or a number.
func appendRecipient(all []anyAddress, r *jsondec.Reader) []anyAddress {
	if r.Kind() != '{' {
		return append(all, asWritten(r.Value()))
	}
	var numbers, addresses []anyAddress
	for name := range r.Members() {
		switch {
		case is(name, "phone_number"):
			numbers = append(numbers, asWritten(r.Value()))
		case is(name, "email"):
			addresses = append(addresses, asWritten(r.Value()))
		}
	}
	return append(all, slices.Concat(numbers, addresses)...)
}

// asWritten also takes what is no string, such as a number without quotes.
func asWritten(value []byte) anyAddress {
	if text, isText := jsondec.Text(value); isText || string(value) == "null" {
		return anyAddress(text)
	}
	return anyAddress(value)
}
