package manage

import (
	"reflect"

	"github.com/oncebird/bird/internal/pasted"
)

type cleaner = func(typed string) (string, error)

// cleaners has the members, filters and path values that people type, by their name in Bird's API. They are
// cleaned as a send cleans them, or a suppression would miss the mail that it is meant to stop.
var cleaners = map[string]cleaner{
	"email":            pasted.Address,
	"address":          addressOrPhone,
	"participant":      pasted.Address,
	"to":               pasted.Address, // in statistics it is a day, which this only trims
	"from":             pasted.Address, // the same
	"entry":            pasted.Address, // or a domain
	"number":           pasted.Phone,
	"phone_number":     pasted.Phone,
	"destination":      pasted.Phone,
	"originator":       pasted.Phone,
	"forward_to":       pasted.Phone,
	"code":             oneTimeCode,
	"sender":           trimmed,
	"country":          trimmed,
	"country_code":     trimmed,
	"handle":           addressOrPhone,
	"sender_scope":     addressOrPhone,
	"domain":           trimmed,
	"sending_domain":   trimmed,
	"recipient_domain": trimmed,
	"url":              trimmed,
}

// cleanerFor returns that of a body's member, or nil. The tag has what Bird's description says
// of the member, and so wins over its name.
func cleanerFor(name string, tag reflect.StructTag) cleaner {
	switch tag.Get("holds") {
	case "mailbox":
		return pasted.Mailbox
	case "address":
		return pasted.Address
	case "language":
		return language
	case "text":
		return nil
	}
	return cleaners[name]
}

func addressOrPhone(text string) (string, error) {
	if pasted.HasAt(text) {
		return pasted.Address(text)
	}
	return pasted.Phone(text)
}

func trimmed(text string) (string, error)     { return pasted.Trim(text), nil }
func language(text string) (string, error)    { return pasted.Language(text), nil }
func oneTimeCode(text string) (string, error) { return pasted.Code(text), nil }
