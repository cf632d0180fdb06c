package guard

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// OnlyTo returns a guard that refuses a message unless each of its recipients is allowed. It takes:
//
//   - A whole address, such as "ida@harbor.dev".
//   - A domain, such as "@harbor.dev", which does not cover its subdomains. "@" allows any address.
//   - A number or its start, such as "+1202555" or "+44". "+" allows any number whose country is known.
//   - The whole id of a WhatsApp group or user.
//
// It refuses a message that names no recipients, such as a broadcast, and a number whose country is not known.
//
// Blank texts are ignored. If another text has none of those forms, the guard lets nothing go, and its
// error names that text. That is no refusal, so an outbox keeps its entries.
func OnlyTo(allowed ...string) Func {
	list := allowList{whole: map[string]bool{}}
	for _, text := range allowed {
		if err := list.add(text); err != nil {
			return func(context.Context, Message) error { return err }
		}
	}
	return list.check
}

type allowList struct {
	// whole has addresses, WhatsApp ids, and domains with their @.
	whole        map[string]bool
	numberStarts []string
}

var (
	domain      = regexp.MustCompile(`^@([\pL\pM\pN-]+(\.[\pL\pM\pN-]+)*)?$`)
	numberStart = regexp.MustCompile(`^\+([1-9][0-9]*)?$`)
)

func (l *allowList) add(typed string) error {
	text := pasted.Setting(typed)
	address, notAnAddress := pasted.OneAddress(text)
	number := pasted.PhoneFragment(text)
	switch {
	case text == "":
	case domain.MatchString(text):
		l.whole[strings.ToLower(text)] = true
	case notAnAddress == nil && !strings.HasPrefix(address, "*@"): // which is meant as a pattern, and would match nobody
		l.whole[address] = true
	case numberStart.MatchString(number):
		l.numberStarts = append(l.numberStarts, number)
	case pasted.IsWhatsAppID(text):
		l.whole[text] = true
	default:
		return fmt.Errorf("guard.OnlyTo: %.80q is not one address, a domain such as @example.com, or the start of a number such as +44", typed)
	}
	return nil
}

func (l *allowList) check(_ context.Context, m Message) error {
	if len(m.To) == 0 {
		return Refuse("it does not name its recipients, so guard.OnlyTo cannot allow them")
	}
	// The reasons quote no recipient, as errors get logged.
	for i, to := range m.To {
		switch {
		case l.allows(to):
		case pasted.National(to) != "":
			return Refuse("the number has no + and country code, so guard.OnlyTo cannot allow it")
		default:
			return Refuse(fmt.Sprintf("recipient %d of %d is not among those that guard.OnlyTo allows", i+1, len(m.To)))
		}
	}
	return nil
}

func (l *allowList) allows(to string) bool {
	if at := strings.IndexByte(to, '@'); at >= 0 {
		return l.whole[to] || l.whole[to[at:]] || l.whole["@"]
	}
	return l.whole[to] || slices.ContainsFunc(l.numberStarts, func(start string) bool { return strings.HasPrefix(to, start) })
}
