package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// personal matches what looks like an email address or a phone number, percent-encoded or not.
var personal = regexp.MustCompile(`(?i)@|%40|(^|[^0-9A-Za-z]|%2[0B])[0-9](([ .()-]|%2[089])*[0-9]){6,}($|[^0-9A-Za-z])`)

// Key returns an idempotency key or a path for a log. Each of its parts that looks like an address or
// a number is replaced by a short hash.
func Key(key string) string {
	parts := strings.Split(key, "/")
	for i, part := range parts {
		if personal.MatchString(part) && !uuidPattern.MatchString(part) {
			sum := sha256.Sum256([]byte(part))
			parts[i] = "#" + hex.EncodeToString(sum[:3])
		}
	}
	return strings.Join(parts, "/")
}

// KeysIn does as [Key] does wherever text quotes one of some keys or paths.
func KeysIn(text string, keys ...string) string {
	for _, key := range keys {
		if hashed := Key(key); hashed != key {
			text = strings.ReplaceAll(text, key, hashed)
		}
	}
	return text
}

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
