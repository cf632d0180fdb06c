package recipient

import (
	"errors"
	"regexp"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

var (
	international = regexp.MustCompile(`\+[ (]*[0-9](?:[0-9 ()./-]{0,60}[0-9])?\)?`)
	lastGroup     = regexp.MustCompile(`[ ()./-]*[0-9]*\)?$`)

	errMoreDigits = errors.New("has more digits than one phone number; give the number alone")
)

// shortestNumber is the length under which the start of a faulty number is not taken for a whole one.
const shortestNumber = len("+6834002")

// findNumbers returns those in a text. One without a + has to be all of it.
func findNumbers(text string) (all []found) {
	if number, err := pasted.Phone(text); err == nil && strings.HasPrefix(number, "+") {
		return []found{{spelling: number}}
	}
	if national := pasted.National(text); national != "" {
		return []found{{national, errNational}}
	}
	for _, typed := range international.FindAllString(pasted.InASCII(text), -1) {
		if strings.Count(typed, ")") > strings.Count(typed, "(") { // the bracket is around the number
			typed = strings.TrimSuffix(typed, ")")
		}
		if one := numberAtTheStart(typed); one.spelling != "" {
			all = append(all, one)
		}
	}
	return all
}

// numberAtTheStart drops groups of digits from the end, such as an extension, until what is left is a number.
func numberAtTheStart(typed string) found {
	var doubt error
	for ; len(typed) >= shortestNumber; typed = lastGroup.ReplaceAllString(typed, "") {
		if number, err := pasted.Phone(typed); err == nil {
			return found{number, doubt}
		}
		doubt = errMoreDigits
	}
	return found{}
}
