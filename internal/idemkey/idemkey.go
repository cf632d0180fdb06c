// Package idemkey holds the rules for idempotency keys.
package idemkey

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Header is the request header that carries a key.
const Header = "Idempotency-Key"

// MaxLength is Bird's limit, in characters.
const MaxLength = 255

// ErrInvalid is matched by every error of [Check].
var ErrInvalid = errors.New("invalid idempotency key")

// Check refuses a key that Bird would ignore or refuse, or that HTTP or a
// store would alter on the way.
func Check(key string) error {
	switch {
	case isPlain(key):
	case key == "":
		return fmt.Errorf("%w: it is empty, or a part given to bird.Key was", ErrInvalid)
	case utf8.RuneCountInString(key) > MaxLength:
		return fmt.Errorf("%w: it is over %d characters; bird.Key shortens long ids", ErrInvalid, MaxLength)
	case !utf8.ValidString(key):
		return fmt.Errorf("%w: %q is not UTF-8", ErrInvalid, key)
	case strings.ContainsFunc(key, unicode.IsControl):
		return fmt.Errorf("%w: %q holds a control character", ErrInvalid, key)
	case strings.TrimSpace(key) != key:
		return fmt.Errorf("%w: %q is padded with spaces", ErrInvalid, key)
	}
	return nil
}

// isPlain reports whether key is visible ASCII of a valid length, as nearly all are.
func isPlain(key string) bool {
	for i := range len(key) {
		if key[i] <= ' ' || key[i] > '~' {
			return false
		}
	}
	return key != "" && len(key) <= MaxLength
}
