package main

import (
	"fmt"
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

// parseTime takes a time as ISO 8601 has it, or as PostgreSQL and date print it.
func parseTime(text string) (time.Time, error) {
	text = pasted.Setting(text)
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, strings.ToUpper(text)); err == nil {
				return t, nil
			}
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
