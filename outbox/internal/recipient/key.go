package recipient

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Key returns one text for all ways to write a recipient. It takes what [Spell] or [One] has returned.
// The ledger indexes entries by it, so a change needs a migration.
func Key(spelling string) string {
	at := strings.LastIndexByte(spelling, '@')
	switch {
	case at < 0:
		return keyOfNumber(spelling)
	case !strings.Contains(spelling, "xn--") && !strings.ContainsFunc(spelling, func(r rune) bool { return r > unicode.MaxASCII }):
		return spelling
	}
	local := norm.NFC.String(cases.Fold().String(strings.ReplaceAll(spelling[:at], "’", "'")))
	domain, _ := idna.Lookup.ToUnicode(spelling[at+1:]) // a faulty one is converted as far as it can be
	// A domain keeps its ß, since the same name with ss can be someone else's. In capitals, the two sigmas are one.
	return local + "@" + strings.ReplaceAll(domain, "ς", "σ")
}

// Same reports whether two texts name one recipient.
func Same(a, b string) bool { return a != "" && b != "" && len(Spell(a, b)) == 1 }

// mobileForms are the countries in which one mobile phone has several numbers. WhatsApp and the networks
// differ in which they use.
var mobileForms = []struct {
	form   *regexp.Regexp
	length int
	key    string
}{
	// In Argentina a 9 comes first from abroad, and at home a 15 follows the area code.
	{regexp.MustCompile(`^\+549([0-9]{10})$`), len("+541123456789"), "+54$1"},
	{regexp.MustCompile(`^(?:\+54|0)?(11|[23][0-9]{2,3})15([0-9]{6,8})$`), len("+541123456789"), "+54$1$2"},
	// Mexico has dropped a 1, and Brazil has added a 9.
	{regexp.MustCompile(`^\+521([0-9]{10})$`), len("+525512345678"), "+52$1"},
	{regexp.MustCompile(`^\+55([0-9]{2})9([6-9][0-9]{7})$`), len("+551187654321"), "+55$1$2"},
}

func keyOfNumber(number string) string {
	for _, mobile := range mobileForms {
		if !mobile.form.MatchString(number) {
			continue
		}
		if key := mobile.form.ReplaceAllString(number, mobile.key); len(key) == mobile.length {
			return key
		}
	}
	return number
}
