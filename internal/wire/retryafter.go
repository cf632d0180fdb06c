package wire

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// longestRetryAfter stands for every longer wait, so that adding one to a time cannot overflow.
const longestRetryAfter = 365 * 24 * time.Hour

// RetryAfter returns the wait that a response asks for: zero if the header is
// absent, junk, negative or in the past, and at most a year.
//
// A date is measured from the response's Date header when there is one, so
// that a wrong local clock does not matter.
func RetryAfter(h http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if strings.Trim(value, "0123456789.") == "" {
		// Junk parses as 0 and too many digits as +Inf, which is what we want.
		seconds, _ := strconv.ParseFloat(value, 64)
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		now = date
	}
	return min(max(at.Sub(now), 0), longestRetryAfter)
}
