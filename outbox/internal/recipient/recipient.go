// Package recipient finds the email addresses and the numbers in a text, and tells which of them are one person's.
//
// It is more generous than the client is with what it sends. A message that was rejected for how its
// address was written still has to be found, and erased, by that address.
package recipient

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// ErrNone is matched by the error for a text that has no address and no number in it, or has several.
var ErrNone = errors.New("is not one email address or phone number")

var errNational = errors.New("has no + and country code, so it could be anyone's number; write it as dialled from abroad")

var plainAddress = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_+.-]*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$`)

// found is one recipient in a text. doubt, if set, says why the text may mean another.
type found struct {
	spelling string
	doubt    error
}

func findAll(text string) []found {
	text = pasted.Trim(text)
	switch {
	case plainAddress.MatchString(text):
		return []found{{spelling: strings.ToLower(text)}}
	case pasted.IsWhatsAppID(text):
		return []found{{spelling: text}}
	}
	addresses, rest := findAddresses(text)
	return append(addresses, findNumbers(rest)...)
}

// Spell returns each recipient in some texts once. An address is bare and in lower case, and a
// number is in E.164. A text that has neither stands for itself, unless it is blank.
func Spell(texts ...string) (spellings []string) {
	seen := map[string]bool{"": true}
	for _, text := range texts {
		all := findAll(text)
		if len(all) == 0 {
			all = []found{{spelling: asGiven(text)}}
		}
		for _, one := range all {
			if key := Key(one.spelling); !seen[key] {
				seen[key] = true
				spellings = append(spellings, one.spelling)
			}
		}
	}
	return spellings
}

// Mended returns the addresses that some texts would be, were it not for a line break or an unusual space inside them.
func Mended(texts ...string) (spellings []string) {
	for _, text := range texts {
		if whole := strings.Map(withoutBreak, text); whole != text && plainAddress.MatchString(whole) {
			spellings = append(spellings, strings.ToLower(whole))
		}
	}
	return spellings
}

func withoutBreak(r rune) rune {
	if r < ' ' || pasted.Invisible(r) {
		return -1
	}
	return r
}

func asGiven(text string) string {
	if strings.Contains(text, "@") {
		return strings.ToLower(pasted.Trim(text))
	}
	return pasted.Trim(text)
}

// One returns the recipient in a text that someone has typed or pasted, as [Spell] writes it.
//
// The error says why the text may not name one person, and reads well after "the address". It comes with
// the nearest spelling, since a message can have been given that very text.
func One(text string) (string, error) {
	all := findAll(text)
	if len(all) == 0 {
		if _, err := pasted.Phone(text); err != nil && strings.ContainsAny(text, "+＋") {
			return asGiven(text), fmt.Errorf("%w: it %w", ErrNone, err)
		}
		return asGiven(text), fmt.Errorf("%w, such as ada@example.com or +12025550178", ErrNone)
	}
	first := all[0]
	if slices.ContainsFunc(all, func(other found) bool { return Key(other.spelling) != Key(first.spelling) }) {
		return asGiven(text), fmt.Errorf("%w: it holds several addresses or numbers; give one at a time", ErrNone)
	}
	return first.spelling, first.doubt
}
