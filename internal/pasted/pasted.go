// Package pasted cleans up values that people type, paste or keep in env files.
// It repairs only what has one meaning.
package pasted

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"
)

// invisible reports whether r is a character that nobody means at the edge of a
// value: a zero-width space, a direction mark, a byte order mark, a no-break space.
func invisible(r rune) bool {
	return r > unicode.MaxASCII && (unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Zs, r))
}

// Trim drops spaces, line breaks and invisible characters from both ends.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || invisible(r) })
}

// Setting cleans a secret, an id or a URL. Some readers of env files keep the
// quotes around a value, and none of these starts with one.
func Setting(text string) string {
	text = Trim(text)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return Trim(text[1:last])
	}
	return text
}

// Address drops the invisible characters around an email address, which may stand
// in angle brackets after a name. Without any, the text is returned as it is.
func Address(mailbox string) string {
	if !strings.ContainsFunc(mailbox, invisible) || strings.ContainsAny(mailbox, "\r\n") {
		return mailbox
	}
	open := strings.LastIndexByte(mailbox, '<')
	if open < 0 {
		return Trim(mailbox)
	}
	address, after, closed := strings.Cut(mailbox[open+1:], ">")
	if !closed {
		return mailbox
	}
	name := mailbox[:open]
	for _, part := range []*string{&address, &after} {
		if strings.ContainsFunc(*part, invisible) {
			*part = Trim(*part)
		}
	}
	if strings.ContainsFunc(name, invisible) && Trim(name) == "" {
		name = ""
	}
	return name + "<" + address + ">" + after
}

// Phone returns a number that starts with + in E.164 form: "+1 (202) 555-0178"
// becomes "+12025550178". Any other value, such as a short code or a sender
// name, is returned as it is. With an error, so is the text.
func Phone(text string) (string, error) {
	rest, international := strings.CutPrefix(Trim(text), "+")
	if !international {
		return text, nil
	}
	// The 0 of "+44 (0)20" is left out when dialling from abroad, but that of "+39 (0)6" is not.
	if strings.Contains(rest, "(0)") {
		return text, errors.New("has a (0), which is part of the number in some countries only; write it as dialled from abroad")
	}
	number := append(make([]byte, 0, 16), '+')
	for _, r := range rest {
		switch {
		case r >= '0' && r <= '9':
			number = append(number, byte(r))
		case r == '\r' || r == '\n' || !separator(r):
			return text, fmt.Errorf("holds %q, so it is not one phone number", r)
		}
	}
	if digits := len(number) - 1; digits < 4 || digits > 15 || number[1] == '0' {
		return text, errors.New("is not an international number: after the + come a country code and the rest, 4 to 15 digits in all")
	}
	return string(number), nil
}

func separator(r rune) bool {
	return strings.ContainsRune("(). \t/\u2212", r) || unicode.Is(unicode.Pd, r) || invisible(r)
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
