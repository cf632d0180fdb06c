package pasted

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// country is what the numbers under one calling code have in common.
type country struct {
	// lengths are the numbers of digits that can follow the code.
	lengths []int
	// trunk is what is dialled before a number at home, and not from abroad. It can be empty.
	trunk string
	// starts has the first two digits of real numbers that seem to have a trunk prefix, such as
	// Rome's 06 and Saint Petersburg's 81, with the lengths of those numbers.
	starts map[string][]int
}

// dialled returns in E.164 form the digits and separators that follow a +.
func dialled(typed string) (string, error) {
	all := digitsOf(typed)
	if len(all) < fewestDigits || len(all) > mostDigits || all[0] == '0' {
		return "", errors.New("is not an international number: after the + come a country code and the rest, 4 to 15 digits in all")
	}
	code, c := countryOf(all)
	if code == "" {
		return "", errors.New("does not start with a known country code")
	}
	national, err := c.national(code, all[len(code):], typed)
	return "+" + code + national, err
}

// countryOf returns no code if the digits, of which there are at least three, start with none.
func countryOf(digits string) (code string, _ country) {
	const longestCode = 3
	for length := 1; length <= longestCode; length++ {
		if c, known := countries[digits[:length]]; known {
			return digits[:length], c
		}
	}
	return "", country{}
}

// withoutTrunk returns a number in E.164 form as it is, unless it is valid only without a trunk prefix.
func withoutTrunk(number string) string {
	code, c := countryOf(number[1:])
	rest := number[1+len(code):]
	if !c.hasTrunk(code, rest, "") {
		return number
	}
	national, err := c.national(code, rest, "")
	if err != nil {
		return number
	}
	return "+" + code + national
}

// national checks the digits that follow the country code, and drops a trunk prefix.
func (c country) national(code, number, typed string) (string, error) {
	if c.trunk != "0" && strings.Contains(typed, "(0)") {
		return "", errors.New("has a (0), which may or may not be part of the number; write it as dialled from abroad")
	}
	if code == "52" && len(number) == 11 && number[0] == '1' {
		return number, nil // WhatsApp still shows the 1 that Mexican mobile numbers had
	}
	if c.hasTrunk(code, number, typed) {
		number = number[len(c.trunk):]
		if code == "54" && strings.HasPrefix(number, "9") {
			return "", errors.New("has both the 0 that is dialled in Argentina and the 9 that is dialled from abroad")
		}
	}

	lengths := c.lengthsOfStart(number)
	if lengths == nil && strings.HasPrefix(number, "0") {
		return "", fmt.Errorf("has a 0 after +%s, with which no number there starts", code)
	}
	if lengths == nil {
		lengths = c.lengths
	}
	if !slices.Contains(lengths, len(number)) {
		return "", fmt.Errorf("has %d digits after +%s, where such a number has %s", len(number), code, inWords(lengths))
	}
	return number, nil
}

// hasTrunk reports whether a number starts with the trunk prefix. Where a real number can start
// with the same digits, the prefix has to stand apart: else a number with a digit too many
// would lose its first, and be someone else's.
func (c country) hasTrunk(code, number, typed string) bool {
	if c.trunk == "" || !strings.HasPrefix(number, c.trunk) {
		return false
	}
	lengths := c.lengthsOfStart(number)
	groups := strings.FieldsFunc(typed, func(r rune) bool { return strings.ContainsRune(separators, r) })
	apart := len(groups) > 2 && groups[0] == code && groups[1] == c.trunk
	return lengths == nil || apart && !slices.Contains(lengths, len(number))
}

// lengthsOfStart is nil unless the number has one of the country's starts.
func (c country) lengthsOfStart(number string) []int { return c.starts[number[:min(len(number), 2)]] }

func inWords(lengths []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(lengths), "[]"), " ", " or ")
}
