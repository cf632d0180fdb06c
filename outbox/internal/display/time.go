package display

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox"
)

// afterOffset matches what Go prints after a time's offset: the name of its zone, and a monotonic reading.
var afterOffset = regexp.MustCompile(`( [+-][0-9]{4}) [A-Z0-9+-]+( M=[+-][0-9.]+)?$`)

// ParseTime takes a time as ISO 8601 has it, or as Go, PostgreSQL, HTTP and date print it. Of the names
// of zones it takes only those of UTC, as others can mean several.
func ParseTime(text string) (time.Time, error) {
	text = pasted.Setting(text)
	layouts := []string{"Mon Jan _2 15:04:05 UTC 2006", "Mon, _2 Jan 2006 15:04:05 GMT", "Mon, _2 Jan 2006 15:04:05 -0700"}
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT"} {
			layouts = append(layouts, time.DateOnly+clock+zone)
		}
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, afterOffset.ReplaceAllString(strings.ToUpper(text), "$1")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time with its zone, such as 2026-03-01T02:00:00Z", text)
}

// ParseTimeOrAgo also takes how long ago.
func ParseTimeOrAgo(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(pasted.Setting(text)); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	t, err := ParseTime(text)
	if err != nil {
		return t, fmt.Errorf("%w, nor how long ago, such as 90m or 48h", err)
	}
	return t, nil
}

// ParseAdded reads a choice of entries as people type it. All but since can be empty.
func ParseAdded(since, until, channel, group string) (a outbox.Added, err error) {
	a.Channel, a.Group = guard.Channel(strings.ToLower(pasted.Setting(channel))), pasted.Trim(group)
	if a.Since, err = ParseTimeOrAgo(since); err == nil && pasted.Trim(until) != "" {
		a.Until, err = ParseTimeOrAgo(until)
	}
	return a, err
}
