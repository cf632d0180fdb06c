package recipient

import (
	"errors"
	"net/mail"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/oncebird/bird/internal/pasted"
)

const (
	letters = `\pL\pM\pN`
	label   = `[` + letters + `]+(?:-+[` + letters + `]+)*`
	// spaceless are the scripts in which no space parts an address from the words around it.
	spaceless = `[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]`

	// No real address starts with markup or a separator. One can start with a sign, so that is dropped only if it follows too.
	markup, signs = "'’`*~|{./&", "_-+=#$%!?^"
)

var (
	// anyAddress has what stands before the @, and the domain.
	anyAddress = regexp.MustCompile(`("[^"@]+"|[` + letters + "'’`" + `!#$%&*+/=?^_{|}~.-]+)\s*@\s*(` + label + `(?:\.` + label + `)*)`)
	// runsOn matches an address that may have taken in some of the text around it.
	runsOn = regexp.MustCompile(`[=?/&|*].*@|\.\.|^[-+#!].*@|[a-z]` + spaceless + `|` + spaceless + `[a-z]`)

	errRunsOn   = errors.New("may have other text joined to it; give the address alone")
	errNoDomain = errors.New("has no whole domain, such as example.com")
)

// findAddresses returns those in a text, and the rest of the text.
func findAddresses(text string) (all []found, rest string) {
	if !pasted.HasAt(text) {
		return nil, text
	}
	text = norm.NFC.String(width.Fold.String(strings.Map(visible, text)))
	// The name before an address is nobody's, although it can look like an address or a number.
	if parsed, err := mail.ParseAddress(text); err == nil && strings.HasSuffix(text, "<"+parsed.Address+">") {
		text = parsed.Address
	}
	for _, at := range anyAddress.FindAllStringSubmatchIndex(text, -1) {
		local, domain, after := text[at[2]:at[3]], text[at[4]:at[5]], text[at[1]:]
		local = strings.TrimLeftFunc(strings.Trim(local, `"`), func(r rune) bool {
			return strings.ContainsRune(markup, r) || strings.ContainsRune(signs, r) && strings.ContainsRune(after[:min(len(after), 3)], r)
		})
		if local != "" {
			spelling := strings.ToLower(local + "@" + domain)
			all = append(all, found{spelling, doubtAbout(spelling, domain)})
		}
	}
	return all, anyAddress.ReplaceAllString(text, "\n")
}

func doubtAbout(spelling, domain string) error {
	switch {
	case !strings.Contains(domain, "."):
		return errNoDomain
	case runsOn.MatchString(spelling):
		return errRunsOn
	}
	return nil
}

// visible is for strings.Map. It makes each kind of space a plain one, and drops all else that cannot be seen.
func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case pasted.Invisible(r), unicode.IsControl(r):
		return -1
	}
	return r
}
