package birdtest

import (
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type segmentsJSON struct {
	Count      int    `json:"count"`
	Encoding   string `json:"encoding"`
	Characters int    `json:"characters"`
}

var (
	gsmPattern = regexp.MustCompile(`^[\n\r\f -_a-~£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà€]*$`)
	// Bird's full table is not confirmed.
	plainForms = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "…", "...", "\u00a0", " ")
)

func countSegments(text string) segmentsJSON {
	encoding, alone, part := "GSM_7BIT", 160, 153
	takesTwo := func(r rune) bool { return strings.ContainsRune("\f^{}\\[]~|€", r) }
	if !gsmPattern.MatchString(text) {
		encoding, alone, part = "UCS2", 70, 67
		takesTwo = func(r rune) bool { return utf16.RuneLen(r) == 2 }
	}
	var units []bool // true for the second unit of a character
	for _, r := range text {
		if units = append(units, false); takesTwo(r) {
			units = append(units, true)
		}
	}
	count := 1
	for fits := alone; len(units) > fits; fits = part {
		end := part
		if units[end] { // a character is not cut in two
			end--
		}
		count, units = count+1, units[end:]
	}
	return segmentsJSON{count, encoding, utf8.RuneCountInString(text)}
}

// smartened replaces what it can, but only if the whole text then fits GSM-7.
func smartened(text string) string {
	if plain := plainForms.Replace(text); gsmPattern.MatchString(plain) {
		return plain
	}
	return text
}
