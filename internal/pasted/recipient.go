package pasted

import (
	"cmp"
	"errors"
	"net/mail"
	"regexp"
	"strings"
)

// This file has the forms in which recipients are compared.

var (
	// looseAddress also takes what mail servers do and RFC 5322 does not, such as two dots in a row.
	looseAddress = regexp.MustCompile(`^[^@\s,;<>"]+@[^@\s,;<>"]+$`)
	// betweenAddresses matches what can part those of a list, and their names.
	betweenAddresses = regexp.MustCompile(`[\s,;:<>"()]+`)
	whatsAppID       = regexp.MustCompile(`^(wag_|[A-Z]{2}\.)[0-9A-Za-z._-]+$`)

	errNoAddress = errors.New("is not an email address, such as ada@example.com")
)

// IsWhatsAppID reports whether text is the id of a group, or of a user who shows no number.
func IsWhatsAppID(text string) bool { return whatsAppID.MatchString(text) }

// OneAddress is [Address] in lower case, for a text that has to be an address.
func OneAddress(text string) (string, error) {
	if address, ok := ordinary(text); ok {
		return strings.ToLower(address), nil
	}
	address, err := Address(text)
	if err != nil {
		return "", err
	}
	if parsed, err := mail.ParseAddress(address); err == nil {
		address = parsed.Address
	} else if !looseAddress.MatchString(address) {
		return "", errNoAddress
	}
	return strings.ToLower(address), nil
}

// Recipients returns all that a server could take a text to name. An address is as [OneAddress] has
// it, and a number is in E.164 form or only digits.
func Recipients(text string) (all []string, err error) {
	if !HasAt(text) {
		number, err := Phone(text)
		return []string{cmp.Or(National(number), number)}, err
	}
	if address, err := OneAddress(text); err == nil {
		return []string{address}, nil
	}
	for _, word := range betweenAddresses.Split(text, -1) {
		if HasAt(word) {
			address, err := OneAddress(word)
			if err != nil {
				return nil, err
			}
			all = append(all, address)
		}
	}
	return all, nil
}
