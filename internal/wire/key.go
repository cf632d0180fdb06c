package wire

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// KeyHeader is the request header that carries a key.
const KeyHeader = "Idempotency-Key"

// MaxKeyLength is Bird's limit, in characters.
const MaxKeyLength = 255

// ErrInvalidKey is matched by every error of [CheckKey].
var ErrInvalidKey = errors.New("invalid idempotency key")

// CheckKey refuses a key that Bird would ignore or refuse, or that HTTP or a
// store would alter on the way. It does not quote the key, which can hold an address.
func CheckKey(key string) error {
	switch {
	case isPlain(key):
	case key == "":
		return fmt.Errorf("%w: it is empty, or a part given to bird.Key was", ErrInvalidKey)
	case utf8.RuneCountInString(key) > MaxKeyLength:
		return fmt.Errorf("%w: it is over %d characters; bird.Key shortens long ids", ErrInvalidKey, MaxKeyLength)
	case !utf8.ValidString(key):
		return fmt.Errorf("%w: it is not UTF-8", ErrInvalidKey)
	case strings.ContainsFunc(key, unicode.IsControl):
		return fmt.Errorf("%w: it holds a control character", ErrInvalidKey)
	case strings.TrimSpace(key) != key:
		return fmt.Errorf("%w: it is padded with spaces", ErrInvalidKey)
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
	return key != "" && len(key) <= MaxKeyLength
}
