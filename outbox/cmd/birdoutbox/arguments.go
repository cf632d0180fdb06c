package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/internal/pasted"
)

// groupFlags returns those of a command that can be about one group.
func groupFlags(usage string, others ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "group", Usage: usage},
		&cli.BoolFlag{Name: "force", Usage: "take a group although it has no entries"},
	}, others...)
}

func noArguments(cmd *cli.Command) error {
	if cmd.Args().Present() {
		return fmt.Errorf("%s takes no arguments", cmd.Name)
	}
	return nil
}

// keyOf returns a command's first argument. No key is padded, so spaces can only come from pasting.
func keyOf(cmd *cli.Command) string { return pasted.Trim(cmd.Args().First()) }

// words returns the arguments as one text, since a shell takes apart a time or a number that is not quoted.
func words(cmd *cli.Command) string { return strings.Join(cmd.Args().Slice(), " ") }

// afterOffset matches what Go prints after a time's offset: the name of its zone, and a monotonic reading.
var afterOffset = regexp.MustCompile(`( [+-][0-9]{4}) [A-Z0-9+-]+( M=[+-][0-9.]+)?$`)

// parseTime takes a time as ISO 8601 has it, or as Go, PostgreSQL, HTTP and date print it. Of the names
// of zones it takes only those of UTC, as others can mean several.
func parseTime(text string) (time.Time, error) {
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

// parseSince also takes how long ago.
func parseSince(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(pasted.Setting(text)); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	since, err := parseTime(text)
	if err != nil {
		return since, fmt.Errorf("-since: %w, nor how long ago, such as 90m or 48h", err)
	}
	return since, nil
}
