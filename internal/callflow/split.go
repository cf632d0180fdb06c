package callflow

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// split cuts a text into at most so many parts that a node can speak, and returns false if it
// takes more. A text that fits in one is left as it is.
func split(text string, most int) ([]string, bool) {
	if len(text) <= longestText {
		return []string{text}, true
	}
	if parts, fits := splitAt(text, most, endsSentence, endsWord, endsCharacter); fits {
		return parts, true
	}
	// Parts that end with their sentences can be far from full.
	return splitAt(text, most, endsWord, endsCharacter)
}

// boundary reports whether a text can be cut between two runes.
type boundary func(before, after rune) bool

func splitAt(text string, most int, boundaries ...boundary) (parts []string, fits bool) {
	for text = strings.TrimSpace(text); text != ""; {
		if len(parts) == most {
			return nil, false
		}
		cut := firstCut(text, boundaries)
		parts, text = append(parts, strings.TrimSpace(text[:cut])), strings.TrimSpace(text[cut:])
	}
	return parts, true
}

// firstCut returns the length of the longest part that ends at the best kind of boundary.
func firstCut(text string, boundaries []boundary) int {
	if len(text) <= longestText {
		return len(text)
	}
	whole := longestText
	for whole > longestText-utf8.UTFMax && !utf8.RuneStart(text[whole]) {
		whole--
	}
	for _, canCut := range boundaries {
		for cut := whole; cut > 0; {
			before, size := utf8.DecodeLastRuneInString(text[:cut])
			if after, _ := utf8.DecodeRuneInString(text[cut:]); canCut(before, after) {
				return cut
			}
			cut -= size
		}
	}
	return whole
}

// endsSentence takes a full stop only before a space, so that 3.14 stays whole. Chinese and
// Japanese have stops of their own, and no space after them.
func endsSentence(before, after rune) bool {
	return after == '\n' || unicode.Is(unicode.Sentence_Terminal, before) && (endsWord(before, after) || strings.ContainsRune("。！？", before))
}

func endsWord(_, after rune) bool {
	const noBreak = "\u00a0\u2007\u202f"
	return unicode.IsSpace(after) && !strings.ContainsRune(noBreak, after)
}

// endsCharacter keeps a letter with its accents, and an emoji with its parts.
func endsCharacter(before, after rune) bool {
	const joiner = '\u200d'
	return !unicode.In(after, unicode.M, unicode.Sk) && after != joiner && before != joiner
}
