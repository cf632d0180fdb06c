package pasted

import (
	"strings"
	"unicode"
)

const digits = "0123456789"

// Code takes a one-time code as people type it, such as "123 456" or "١٢٣٤٥٦". One that is
// not all digits is only trimmed.
func Code(text string) string {
	if typed := InASCII(Trim(text)); strings.Trim(typed, digits+" -.") == "" {
		return digitsOf(typed)
	}
	return Trim(text)
}

// InASCII writes digits, dashes, spaces and full-width signs in ASCII, and drops the other
// invisible characters.
func InASCII(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || unicode.Is(unicode.Zs, r):
			return ' '
		case r <= unicode.MaxASCII:
			return r
		case Invisible(r):
			return -1
		case unicode.IsDigit(r):
			return '0' + valueOf(r)
		case r == '−' || r == 'ー' || unicode.Is(unicode.Pd, r): // a Japanese keyboard gives the second for a hyphen
			return '-'
		case r == '➕':
			return '+'
		case r >= '！' && r <= '～':
			return r - '！' + '!'
		}
		return r
	}, text)
}

// valueOf relies on Unicode's rule that digits come in runs of ten, from 0 to 9.
func valueOf(digit rune) rune {
	first := digit
	for unicode.IsDigit(first - 1) {
		first--
	}
	return (digit - first) % 10
}

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}
