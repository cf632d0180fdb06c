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
	gsmPattern    = regexp.MustCompile(`^[\n\r\f -_a-~£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà€]*$`)
	doublePattern = regexp.MustCompile(`[\f^{}\\\[\]~|€]`)
	// Bird's full table is not confirmed.
	plainForms = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "…", "...", "\u00a0", " ")
)

func countSegments(text string) segmentsJSON {
	characters := utf8.RuneCountInString(text)
	encoding, units, alone, part := "GSM_7BIT", characters+len(doublePattern.FindAllString(text, -1)), 160, 153
	if !gsmPattern.MatchString(text) {
		encoding, units, alone, part = "UCS2", len(utf16.Encode([]rune(text))), 70, 67
	}
	if units <= alone {
		return segmentsJSON{1, encoding, characters}
	}
	return segmentsJSON{(units + part - 1) / part, encoding, characters}
}

// smartened replaces what it can, but only if the whole text then fits GSM-7.
func smartened(text string) string {
	if plain := plainForms.Replace(text); gsmPattern.MatchString(plain) {
		return plain
	}
	return text
}
