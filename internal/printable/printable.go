// Package printable makes other people's text safe for errors, logs and terminals.
package printable

import (
	"strings"
	"unicode"
)

// Line returns s as one line of at most limit characters, and an ellipsis if there was more. Runs of
// space and of control characters become one space. What is invisible and shapes no letter is left out.
func Line(s string, limit int) string {
	var line strings.Builder
	var last rune
	gap := false
	for _, r := range s {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			gap = line.Len() > 0
			continue
		}
		if unicode.Is(unicode.Cf, r) && !shapes(last, r) {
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
		last = r
		limit--
	}
	return line.String()
}

// shapes reports whether a format character is part of a word or an emoji: a joiner, as Persian needs, a
// sign before an Arabic number, or one of the tags that make a black flag that of Scotland.
func shapes(last, r rune) bool {
	const blackFlag = '\U0001f3f4'
	isTag := func(r rune) bool { return r >= '\U000e0020' && r <= '\U000e007f' }
	return unicode.In(r, unicode.Join_Control, unicode.Prepended_Concatenation_Mark) || isTag(r) && (last == blackFlag || isTag(last))
}
