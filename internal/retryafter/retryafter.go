// Package retryafter reads the Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Max stands for every longer wait, so that adding one to a time cannot overflow.
const Max = 365 * 24 * time.Hour

// Parse returns the wait that a response asks for: zero if the header is
// absent, junk, negative or in the past, and at most [Max].
//
// A date is measured from the response's Date header when there is one, so
// that a wrong local clock does not matter.
func Parse(h http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if strings.Trim(value, "0123456789.") == "" {
		// Junk parses as 0 and too many digits as +Inf, which is what we want.
		seconds, _ := strconv.ParseFloat(value, 64)
		return time.Duration(min(seconds, Max.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		now = date
	}
	return min(max(at.Sub(now), 0), Max)
}
