package pasted

import (
	"fmt"
	"regexp"
	"strings"
)

const longestTag = 35

var (
	languageTag = regexp.MustCompile(`^[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*$`)
	// notOfTheLanguage ends a system's locale: its encoding and its currency, as in de_DE.UTF-8@euro.
	notOfTheLanguage = regexp.MustCompile(`(?i)(\.(utf|iso|euc|koi|gb[k0-9]|big|cp|sjis|ansi|\d)[\w-]*)?(@euro)?$`)
)

// LanguageTag returns a language as a BCP 47 tag, such as pt-BR. It takes a system's locale
// too, such as pt_BR.UTF-8. A blank one becomes "". With an error, the text is returned as it is.
func LanguageTag(text string) (string, error) {
	tag := Setting(text)
	if tag == "" || isTag(tag) {
		return tag, nil
	}
	tag = strings.ReplaceAll(notOfTheLanguage.ReplaceAllString(tag, ""), "_", "-")
	if !isTag(tag) {
		return text, fmt.Errorf("%.40q is not the tag of one language, such as nl or pt-BR", text)
	}
	return tag, nil
}

func isTag(text string) bool { return len(text) <= longestTag && languageTag.MatchString(text) }

// Language is [LanguageTag] for a template or a code. What cannot be repaired goes as it is: Bird
// refuses it at once, or falls back to another language if the template says so.
func Language(text string) string {
	tag, _ := LanguageTag(text)
	return tag
}
