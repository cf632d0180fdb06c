package callflow

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// split cuts a text into the parts that a call can speak, and returns false if it takes too
// many. A text that fits in one is left as it is.
func split(text string) (parts []string, fits bool) {
	if len(text) <= longestText {
		return []string{text}, true
	}
	// Parts that end at the best places can be far from full, so each try settles for less.
	for enough := afterSentence; enough >= afterSyllable && !fits; enough-- {
		parts, fits = splitAt(text, enough)
	}
	return parts, fits
}

func splitAt(text string, enough place) (parts []string, fits bool) {
	for text = trim(text); text != ""; {
		if len(parts) == mostParts {
			return nil, false
		}
		cut := firstCut(text, enough)
		parts = append(parts, trim(text[:cut]))
		text = trim(text[cut:])
	}
	return parts, true
}

// firstCut returns the length of the longest part that ends at a place that is good enough, or else at the best.
func firstCut(text string, enough place) int {
	if len(text) <= longestText {
		return len(text)
	}
	text = text[:min(len(text), 2*longestText)] // so that a huge text is refused quickly
	cut, best := longestText, place(-1)
	for at := longestText; at > 0 && best < enough; at-- {
		if !utf8.RuneStart(text[at]) {
			continue
		}
		if here := placeBetween(text[:at], text[at:]); here > best {
			cut, best = at, here
		}
	}
	return cut
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == zeroWidthSpace })
}
