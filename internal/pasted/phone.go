package pasted

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	separators = " -./()"
	// E.164 allows so many digits.
	fewestDigits, mostDigits = 4, 15
	// longestPhone leaves room for a mark or a sign around each digit.
	longestPhone = 256
)

var (
	// asSpreadsheetNumber matches a number with decimals that are zero, or with an exponent.
	asSpreadsheetNumber = regexp.MustCompile(`^[0-9 ()./-]+\.0$|^[0-9 ()/-]+\.0+$|^[0-9]([.,][0-9]+)?[Ee]\+[0-9]+$`)
	// withAlternative matches a / that comes too late to follow an area code.
	withAlternative = regexp.MustCompile(`^([^0-9]*[0-9]){9,}[^0-9]*/`)
	// withLatePlus matches a text that has something before an international number.
	withLatePlus = regexp.MustCompile(`\+[ (]*[0-9]([ ().-]*[0-9]){6}`)
)

// Phone returns an international number in E.164 form: "+1 (202) 555-0178" becomes
// "+12025550178". It is checked against its country's lengths, and loses a trunk prefix such as
// the 0 of "+44 07700". One that has that form already is never refused.
//
// A national number or a short code is written in ASCII, and anything else, such as a
// sender's name, is only trimmed. With an error, the text is returned as it is.
func Phone(text string) (string, error) {
	trimmed := Trim(text)
	if isE164(trimmed) {
		return withoutTrunk(trimmed), nil
	}
	if len(trimmed) > longestPhone {
		return text, errors.New("is too long for a phone number")
	}
	typed := unwrapPhone(trimmed)
	rest, international := cutPlus(typed)
	odd := strings.TrimLeft(rest, digits+separators)

	var err error
	switch {
	case asSpreadsheetNumber.MatchString(rest):
		err = errors.New("ends as a spreadsheet writes a number, and not a phone number; format the column as text, and export it again")
	case odd != "" && international:
		err = fmt.Errorf("holds %+q, so it is not one phone number", []rune(odd)[0])
	case odd != "" && withLatePlus.MatchString(typed):
		err = fmt.Errorf("has %+q before its +", typed[:strings.IndexByte(typed, '+')])
	case odd != "" || digitsOf(rest) == "" && !international:
		return trimmed, nil
	case strings.HasSuffix(rest, ")"):
		err = errors.New("ends in a group in brackets, which may be an extension; leave that out, or else the brackets")
	case withAlternative.MatchString(rest):
		err = errors.New("has digits after a /, which may be a second number; give one number")
	case international:
		typed, err = dialled(rest)
	}
	if err != nil {
		return text, err
	}
	return typed, nil
}

// PhoneFragment cleans a part of a number, to search by.
func PhoneFragment(text string) string {
	if number, err := Phone(text); err == nil {
		return number
	}
	if rest, international := cutPlus(unwrapPhone(text)); international && strings.Trim(rest, digits+separators) == "" {
		return "+" + digitsOf(rest)
	}
	return text
}

// CheckInternational refuses what [Phone] has not put in E.164 form.
func CheckInternational(number string) error {
	switch {
	case isE164(number):
		return nil
	case National(number) != "":
		return errors.New("has no + and country code, and is no number of a country that was given")
	}
	return errors.New("is not a phone number, such as +12025550178")
}

func isE164(text string) bool {
	rest, international := strings.CutPrefix(text, "+")
	return international && len(rest) >= fewestDigits && len(rest) <= mostDigits && rest[0] != '0' && strings.Trim(rest, digits) == ""
}

// unwrapPhone drops what a link, a list or a spreadsheet puts around a number.
func unwrapPhone(text string) string {
	text = unquote(strings.TrimPrefix(trimItem(InASCII(text)), "="))
	return withoutScheme(Trim(strings.TrimLeft(text, "'‘’")), "tel:")
}

// cutPlus returns what follows the +, which can stand in brackets with the country code.
func cutPlus(typed string) (rest string, international bool) {
	if rest, bracketed := strings.CutPrefix(typed, "(+"); bracketed {
		return Trim(strings.Replace(rest, ")", " ", 1)), true
	}
	return strings.CutPrefix(typed, "+")
}
