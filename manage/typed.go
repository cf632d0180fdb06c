package manage

import (
	"cmp"
	"fmt"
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

// clean returns the value for the member at a path, such as contacts[3].email. A blank one stays
// as it is: left empty, it would clear a field, or match everyone.
func clean(path, typed string) (string, error) {
	cleaner := cleaners[path[strings.LastIndexByte(path, '.')+1:]]
	if cleaner == nil {
		return typed, nil
	}
	value, err := cleaner(typed)
	if err != nil {
		return typed, fmt.Errorf("%s: %w", path, err)
	}
	return cmp.Or(value, typed), nil
}
