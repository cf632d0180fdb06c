package manage

import (
	"cmp"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// cleaners has the members and filters that people type, by their name in Bird's API. They are
// cleaned as a send cleans them, or a suppression would miss the mail that it is meant to stop.
var cleaners = map[string]func(string) (string, error){
	"email":        pasted.Address,
	"phone_number": pasted.Phone,
	"destination":  pasted.Phone,
	"originator":   pasted.Phone,
	"handle":       addressOrPhone,
	"sender_scope": addressOrPhone,
	"domain":       trimmed,
	"url":          trimmed,
}

func addressOrPhone(text string) (string, error) {
	if strings.ContainsAny(text, "@＠") {
		return pasted.Address(text)
	}
	return pasted.Phone(text)
}

func trimmed(text string) (string, error) { return pasted.Trim(text), nil }

// clean returns the value for the member at a path, such as contacts[3].email.
func (e *encoder) clean(path, typed string) string {
	cleaner := cleaners[path[strings.LastIndexByte(path, '.')+1:]]
	if cleaner == nil {
		return typed
	}
	value, err := pasted.Field(path, typed, cleaner)
	e.err = cmp.Or(e.err, err)
	return value
}
