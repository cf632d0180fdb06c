// Package pasted cleans up values that people type, paste or keep in env files.
// It repairs only what has one meaning. An error gives the cause, and reads well after
// the name of a field.
package pasted

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strings"
	"unicode"

	"github.com/oncebird/bird/internal/wire"
)

// ErrLineBreak is the fault of a value that has to be one line.
var ErrLineBreak = errors.New("holds a line break")

// HasLineBreak reports whether text would be more than one line of a header.
func HasLineBreak(text string) bool {
	return strings.Contains(text, "\n") || strings.Contains(text, "\r")
}

// Invisible reports whether r is a character that nobody means in a number or at the edge of a
// value: a zero-width space, a direction mark, a byte order mark, a no-break space, or the
// selector that an emoji keyboard adds.
func Invisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zs, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func blank(r rune) bool { return unicode.IsSpace(r) || Invisible(r) }

// Trim drops spaces, line breaks and invisible characters from both ends.
func Trim(text string) string { return strings.TrimFunc(text, blank) }

// trimItem is Trim for a value that was cut from a list, with its comma.
func trimItem(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == ',' || r == ';' || blank(r) })
}

// Field cleans the value of a filter or a member, and names it in the error. A blank value stays
// as it is: left empty, it would match everyone, or clear the member.
func Field(name, typed string, clean func(string) (string, error)) (string, error) {
	value, err := clean(typed)
	if err != nil {
		return typed, wire.InField(name, err)
	}
	return cmp.Or(value, typed), nil
}

// Setting cleans a secret, an id or a URL. Some readers of env files keep the
// quotes around a value, and none of these starts with one.
func Setting(text string) string { return unquote(Trim(text)) }

// SigningKey decodes a webhook secret, which may lack its whsec_ prefix or its padding, or be
// in the alphabet of base64 for URLs. The error does not quote it.
func SigningKey(secret string) ([]byte, error) {
	secret = strings.TrimRight(strings.TrimPrefix(Setting(secret), "whsec_"), "=")
	key, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(secret))
	if err != nil || len(key) == 0 {
		return nil, errors.New("is empty, or is not whsec_ and then base64")
	}
	return key, nil
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return Trim(text[1:last])
	}
	return text
}

// withoutScheme drops the scheme of a link, such as "tel:", in any case.
func withoutScheme(text, scheme string) string {
	if len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
		return Trim(text[len(scheme):])
	}
	return text
}
