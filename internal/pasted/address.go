package pasted

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mailbox cleans an email address, which may stand in angle brackets after a name. It drops
// what was pasted around the address, and leaves the name alone. A blank one becomes "".
// With an error, the text is returned as it is.
func Mailbox(text string) (string, error) {
	if _, ok := ordinary(text); ok {
		return text, nil
	}
	name, address, bracketed, err := split(text)
	switch {
	case err != nil:
		return text, err
	case bracketed:
		return name + "<" + address + ">", nil
	}
	return address, nil
}

// Address is [Mailbox] for where Bird takes no name, and drops that too.
func Address(text string) (string, error) {
	if address, ok := ordinary(text); ok {
		return address, nil
	}
	_, address, _, err := split(text)
	switch {
	case err != nil:
		return text, err
	case IsAddressList(unquote(trimItem(text))):
		return text, ErrAddressList
	}
	return address, nil
}

// split returns what stands before the angle brackets, if there are any, and the address.
func split(text string) (name, address string, bracketed bool, err error) {
	address = unquote(trimAddress(text))
	if open := strings.LastIndexByte(address, '<'); open >= 0 && strings.HasSuffix(address, ">") {
		name, address, bracketed = address[:open], Trim(address[open+1:len(address)-1]), true
	}
	if mark, _ := utf8.DecodeRuneInString(text); name != "" && unicode.Is(unicode.Bidi_Control, mark) {
		name = string(mark) + name // it says which way the name reads
	}
	if address = trimStop(withoutScheme(address, "mailto:")); !strings.Contains(address, "@") {
		address = strings.Replace(address, "＠", "@", 1)
	}
	switch {
	case HasLineBreak(name) || HasLineBreak(address):
		err = ErrLineBreak
	case bracketed && IsAddressList(address):
		err = ErrAddressList
	default:
		err = checkVisible(address)
	}
	return name, address, bracketed, err
}

func trimAddress(text string) string { return trimItem(trimStop(trimItem(text))) }

// HasAt reports whether text has the @ of an address, in either width.
func HasAt(text string) bool { return strings.Contains(text, "@") || strings.Contains(text, "＠") }

// trimStop drops the full stop of a sentence that ended in an address.
func trimStop(text string) string {
	if HasAt(text) {
		return strings.TrimRight(text, ".。")
	}
	return text
}

// checkVisible lets an address in another script pass, as some of those need joiners.
func checkVisible(address string) error {
	at := strings.IndexFunc(address, Invisible)
	if at < 0 || strings.ContainsFunc(address, func(r rune) bool { return r > unicode.MaxASCII && !Invisible(r) }) {
		return nil
	}
	r, _ := utf8.DecodeRuneInString(address[at:])
	return fmt.Errorf("holds the invisible character %+q", r)
}

// ErrAddressList is the fault of a text for which [IsAddressList] is true.
var ErrAddressList = errors.New("holds several addresses; give one address per string")

// IsAddressList reports whether text is several addresses with something between them.
func IsAddressList(text string) bool {
	if strings.Count(text, "@") < 2 {
		return false
	}
	_, err := mail.ParseAddress(text)
	return err != nil && strings.ContainsAny(text, ",; ")
}
