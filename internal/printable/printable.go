// Package printable makes other people's text safe for errors, logs and terminals.
package printable

import (
	"strings"
	"unicode"
)

// Line returns s as one line of at most limit characters, and an ellipsis if
// there was more. Runs of space and of unprintable characters become one space.
func Line(s string, limit int) string {
	var line strings.Builder
	gap := false
	for _, r := range s {
		if r == ' ' || !unicode.IsPrint(r) {
			gap = line.Len() > 0
			continue
		}
		if gap {
			line.WriteByte(' ')
			gap = false
			limit--
		}
		if limit <= 0 {
			return line.String() + "…"
		}
		line.WriteRune(r)
		limit--
	}
	return line.String()
}
