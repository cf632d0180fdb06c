package birdtest

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

type segmentsJSON struct {
	Count      int    `json:"count"`
	Encoding   string `json:"encoding"`
	Characters int    `json:"characters"`
}

var (
	gsmPattern       = regexp.MustCompile(`^[\n\r\f -_a-~£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà€]*$`)
	doublePattern    = regexp.MustCompile(`[\f^{}\\\[\]~|€]`)
	surrogatePattern = regexp.MustCompile(`[\x{10000}-\x{10FFFF}]`)
	// Bird's full table is not confirmed.
	plainForms = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "…", "...", "\u00a0", " ")
)

func countSegments(text string) segmentsJSON {
	encoding, alone, part, wide := "GSM_7BIT", 160, 153, doublePattern
	if !gsmPattern.MatchString(text) {
		encoding, alone, part, wide = "UCS2", 70, 67, surrogatePattern
	}
	var units []bool // true for the second unit of a character
	for _, r := range text {
		if units = append(units, false); wide.MatchString(string(r)) {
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
