package pasted

import (
	"regexp"
	"strings"
)

var extension = regexp.MustCompile(`(?i)[ ,;]*(x|ext[a-z]*[.:=]?|#) *[0-9]+$`)

// National returns the digits of a number that has no +, without any extension. It is empty for any other text.
func National(text string) string {
	number := extension.ReplaceAllString(unwrapPhone(text), "")
	if strings.Trim(number, digits+separators) != "" {
		return ""
	}
	return digitsOf(number)
}

// Abroad returns in E.164 form a number as it is written in a country, such as "NL". If that
// cannot be told, the number is returned as it is.
func Abroad(number, country string) string {
	code, known := callingCodes[country]
	if !known || National(number) == "" {
		return number
	}
	typed := extension.ReplaceAllString(unwrapPhone(number), "")
	readings := []string{code + " " + typed}
	if all := strings.TrimPrefix(digitsOf(typed), "00"); strings.HasPrefix(all, code) {
		readings = append(readings, all)
	}
	if all := digitsOf(typed); country == "BR" && all[0] == '0' && len(all) > 3 { // the 0 is followed by two digits that choose a carrier
		readings = append(readings, code+all[3:])
	}
	for _, reading := range readings {
		if whole, err := dialled(reading); err == nil {
			return whole
		}
	}
	return number
}
