package birdtest

import (
	"regexp"
	"slices"
	"strings"
)

// numbering is how a country writes its numbers.
type numbering struct {
	country, code string
	// trunk is dialled before a number at home, and exit before one abroad.
	trunk, exit       string
	shortest, longest int
}

// numberings are the countries whose national numbers the stand-in can complete.
var numberings = []numbering{
	{"US", "1", "1", "011", 10, 10}, {"CA", "1", "1", "011", 10, 10}, {"GB", "44", "0", "00", 9, 10}, {"NL", "31", "0", "00", 9, 9},
	{"BE", "32", "0", "00", 8, 9}, {"FR", "33", "0", "00", 9, 9}, {"ES", "34", "", "00", 9, 9}, {"DE", "49", "0", "00", 6, 11},
	{"BR", "55", "0", "", 10, 11}, {"AU", "61", "0", "0011", 9, 9}, {"ID", "62", "0", "", 8, 12}, {"IN", "91", "0", "00", 10, 10},
}

var notDigitPattern = regexp.MustCompile(`\D`)

func countryOf(number string) string {
	for _, n := range numberings {
		if strings.HasPrefix(number, "+"+n.code) {
			return n.country
		}
	}
	return ""
}

// completed returns in E.164 a number as it is written in a country, or else as it is.
func completed(number, country string) string {
	at := slices.IndexFunc(numberings, func(n numbering) bool { return n.country == country })
	if at < 0 || strings.HasPrefix(number, "+") {
		return number
	}
	n, digits := numberings[at], notDigitPattern.ReplaceAllString(number, "")
	if abroad, exits := strings.CutPrefix(digits, n.exit); exits && n.exit != "" {
		return "+" + abroad
	}
	if national := strings.TrimPrefix(digits, n.trunk); n.fits(national) {
		return "+" + n.code + national
	}
	if national, hasCode := strings.CutPrefix(digits, n.code); hasCode && n.fits(national) {
		return "+" + digits
	}
	return number
}

func (n numbering) fits(national string) bool {
	return len(national) >= n.shortest && len(national) <= n.longest
}
