package wire

import (
	"errors"
	"net/http"
	"time"
)

// Bird's error codes that change what the client does.
const (
	CodeValidation    = "E01001"
	CodeInProgress    = "E01004"
	CodeKeyReuse      = "E01005"
	CodeInvalidCursor = "E01012"
	CodeUnavailable   = "E01033"
)

// StatusClientClosed is Bird's answer to a request whose client went away.
const StatusClientClosed = 499

// IsAboutTheAccount reports whether a status blames the API key, the balance or the
// region, and not the request.
func IsAboutTheAccount(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusMisdirectedRequest:
		return true
	}
	return false
}

const (
	// KeyLifetime is about how long Bird remembers a key.
	KeyLifetime = 3 * time.Hour
	// ResendWindow stops short of that, for slow attempts and wrong clocks.
	ResendWindow = KeyLifetime - 5*time.Minute
	// LockLifetime is the longest that Bird holds a key for a request that is running.
	LockLifetime = 30 * time.Second
	// ListLifetime is about how long Bird lists a message.
	ListLifetime = 30 * 24 * time.Hour
)

const (
	// JSON is the content type of typed requests, and of Bird's answers.
	JSON = "application/json"
	// MaxPageSize is Bird's largest page.
	MaxPageSize = 100
	// MaxMetadata is the most that a message's metadata can take as JSON, by the smaller
	// reading of Bird's 2 KB.
	MaxMetadata = 2000
	// MaxBody bounds request and reply bodies. Bird's own limit is 20 MB.
	MaxBody = 32 << 20
)

const (
	// LookupAgent ends the User-Agent of a look-up's reads, and of an outbox's reads of delivery statuses.
	LookupAgent = " (look-up)"
	// AsideAgent is in the User-Agent of what an outbox asks before it sends.
	AsideAgent = " (outbox check)"
)

// ErrTooLarge means that a body is over [MaxBody].
var ErrTooLarge = errors.New("too large: over the limit of 32 MiB")
