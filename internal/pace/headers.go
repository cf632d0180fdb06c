package pace

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxPause is the longest wait that calls impose on each other. One wrong header
// must not stop a client for hours; past it, each call asks Bird for itself.
const maxPause = 10 * time.Minute

// reading is what one answer says of a rate limit.
type reading struct {
	// policy is empty if there is only a Retry-After.
	policy string
	left   int
	reset  time.Duration
	// quota and window are zero if they are not known.
	quota  int
	window time.Duration
}

// read parses RateLimit and RateLimit-Policy. If they list several limits, the
// one with the least left is the reading, under the names of all.
func read(h http.Header) (r reading, ok bool) {
	if h["Ratelimit"] == nil {
		return reading{}, false
	}
	var binding string
	for item := range strings.SplitSeq(strings.Join(h["Ratelimit"], ","), ",") {
		name, left, seconds := parseItem(item, "r", "t")
		reset := time.Duration(seconds) * time.Second
		if name == "" || left < 0 || seconds < 0 {
			continue
		}
		r.policy += name
		if !ok || left < r.left || left == r.left && reset > r.reset {
			binding, r.left, r.reset, ok = name, left, reset, true
		}
	}
	if !ok {
		return reading{}, false
	}
	for item := range strings.SplitSeq(strings.Join(h["Ratelimit-Policy"], ","), ",") {
		if name, quota, seconds := parseItem(item, "q", "w"); name == binding && quota > 0 && seconds > 0 {
			r.quota, r.window = quota, time.Duration(seconds)*time.Second
		}
	}
	if r.reset > maxPause || r.window > 0 && r.reset > r.window+time.Second {
		return reading{}, false
	}
	return r, true
}

// parseItem reads `"name";a=1;b=2`. A number that is absent or odd is negative.
func parseItem(item, keyA, keyB string) (name string, a, b int) {
	name, params, _ := strings.Cut(item, ";")
	a, b = -1, -1
	for param := range strings.SplitSeq(params, ";") {
		key, text, _ := strings.Cut(strings.TrimSpace(param), "=")
		n, err := strconv.ParseInt(text, 10, 32)
		switch {
		case err != nil:
		case key == keyA:
			a = int(n)
		case key == keyB:
			b = int(n)
		}
	}
	return strings.Trim(name, "\" \t"), a, b
}

// Quota returns the limit that an answer's headers name, if they name one.
func Quota(h http.Header) (quota int, window time.Duration, named bool) {
	r, _ := read(h)
	return r.quota, min(r.window, maxPause), r.quota > 0
}
