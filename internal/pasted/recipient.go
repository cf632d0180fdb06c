package pasted

import (
	"errors"
	"net/mail"
	"regexp"
	"strings"
)

var (
	plainAddress = regexp.MustCompile(`^[A-Za-z0-9_+-]+(\.[A-Za-z0-9_+-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$`)
	// whatsAppID matches that of a group, or of a user who shows no number.
	whatsAppID = regexp.MustCompile(`^(wag_|[A-Z]{2}\.)[0-9A-Za-z._-]+$`)
)

// Recipient returns the one spelling by which an email address, a number or a WhatsApp id is
// compared: an address is bare and in lower case, and a number is in E.164.
//
// The error says why the text may not name one person. It comes with the nearest spelling, since a
// message can have been given that very text.
func Recipient(text string) (string, error) {
	switch trimmed := Trim(text); {
	case plainAddress.MatchString(trimmed):
		return strings.ToLower(trimmed), nil
	case whatsAppID.MatchString(trimmed):
		return trimmed, nil
	case strings.ContainsAny(trimmed, "@＠"):
		return emailRecipient(trimmed)
	}
	switch number, err := Phone(text); {
	case err != nil:
		return Trim(text), err
	case isE164(number):
		return number, nil
	case digitsOf(number) != "" && strings.Trim(number, digits+separators) == "":
		return digitsOf(number), errors.New("has no + and country code, so it could be anyone's number; write it as dialled from abroad")
	default:
		return number, errors.New("is neither an email address nor a phone number")
	}
}

func emailRecipient(text string) (string, error) {
	address, err := Address(strings.TrimSuffix(text, ".")) // which ended a sentence
	if err != nil {
		return strings.ToLower(text), err
	}
	parsed, err := mail.ParseAddress(address)
	if err != nil || strings.ContainsAny(parsed.Address[strings.LastIndexByte(parsed.Address, '@'):], "?!/=") {
		return strings.ToLower(address), errors.New("is not one email address, such as ada@example.com")
	}
	return strings.ToLower(parsed.Address), nil
}

// Abroad returns in E.164 form a number as it is written in a country, such as "NL". If that
// cannot be told, the number is returned as it is.
func Abroad(number, country string) string {
	code, known := callingCodes[country]
	if !known || strings.Trim(number, digits+separators) != "" {
		return number
	}
	if whole, err := dialled(code + " " + number); err == nil {
		return whole
	}
	if all := strings.TrimPrefix(digitsOf(number), "00"); strings.HasPrefix(all, code) {
		if whole, err := dialled(all); err == nil {
			return whole
		}
	}
	return number
}
