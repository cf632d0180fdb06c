package bird

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	"github.com/oncebird/bird/internal/wire"
)

// Key builds an idempotency key from an event type and the ids of what it is
// about: Key("receipt", "ord_1") is "receipt/ord_1". Equal parts give the same
// key in every release, and other parts give another.
//
// Parts are percent-encoded, and a key that would be too long ends in a hash.
// If there is no id, or a part is empty or blank, Key returns "", which every
// call refuses with [ErrInvalidKey].
func Key(event string, ids ...string) string {
	if len(ids) == 0 {
		return ""
	}
	parts := append([]string{event}, ids...)
	for i, part := range parts {
		if strings.TrimSpace(part) == "" {
			return ""
		}
		parts[i] = url.PathEscape(part)
	}
	key := strings.Join(parts, "/")
	if len(key) <= wire.MaxKeyLength {
		return key
	}
	// No escaped part holds a #, so this cannot equal a short key.
	sum := sha256.Sum256([]byte(key))
	return key[:wire.MaxKeyLength-1-2*len(sum)] + "#" + hex.EncodeToString(sum[:])
}
