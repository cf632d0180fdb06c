package bird

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
)

// maxMailbox is the longest line that a mail header can have (RFC 5322), and
// Bird's limit for a mailbox.
const maxMailbox = 998

var errMailboxTooLong = errors.New("is over 998 characters with its name; shorten the name")

// Mailbox writes a name and one address as one valid mailbox, for From, To and
// the like. It quotes a name such as "Doe, Jo", encodes one such as "Zoë" by
// RFC 2047, and turns line breaks in it into spaces. Readers see the name as it is given.
//
// If the two cannot make a mailbox, as when address is a list, the send that gets
// the result refuses it, and names the field.
func Mailbox(name, address string) string {
	name = strings.Join(strings.Fields(name), " ")
	address, err := pasted.Address(address)
	switch {
	case err != nil || !utf8.ValidString(name+address):
		// Encoding would hide the fault from the send.
		return name + " <" + strings.NewReplacer("<", "", ">", "").Replace(address) + ">"
	case name == "":
		return address
	}
	address = " " + inBrackets(address)
	shown := strings.TrimSuffix((&mail.Address{Name: name, Address: "a@b"}).String(), " <a@b>")
	// net/mail picks the Q encoding, which leaves a backslash bare where none may stand, and
	// takes nine characters for one of Chinese. And it only quotes a name that looks encoded,
	// which readers decode all the same.
	encoded := strings.HasPrefix(shown, "=?")
	if encoded && (strings.Contains(name, `\`) || len(shown+address) > maxMailbox) || !encoded && strings.Contains(name, "=?") {
		shown = inEncodedWords(name)
	}
	return shown + address
}

// CleanAddress returns the email address in a text as a guard sees it: bare, in lower case, and without
// what was pasted around it. Store addresses in this form to compare them. The error is an [*InvalidError].
func CleanAddress(text string) (string, error) {
	address, err := pasted.OneAddress(text)
	if err != nil {
		return "", &InvalidError{Field: "address", Cause: err}
	}
	return address, nil
}

// inBrackets lets net/mail quote what stands before the @ only if that leaves it the same address.
func inBrackets(address string) string {
	if strings.ContainsAny(address, `" `) || strings.Count(address, "@") != 1 {
		return "<" + address + ">"
	}
	return (&mail.Address{Address: address}).String()
}

// inEncodedWords is mime.BEncoding.Encode, but also for a name in ASCII.
func inEncodedWords(name string) string {
	const perWord = 45 // bytes, so that a word has at most 75 characters
	var words []string
	for name != "" {
		end := min(len(name), perWord)
		for end < len(name) && !utf8.RuneStart(name[end]) {
			end--
		}
		words, name = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(name[:end]))+"?="), name[end:]
	}
	return strings.Join(words, " ")
}

// cleanMailbox refuses what can never be one mailbox. A blank one becomes "".
func cleanMailbox(text string) (string, error) {
	mailbox, err := pasted.Mailbox(text)
	if len(mailbox) > maxMailbox && utf8.RuneCountInString(mailbox) > maxMailbox {
		return mailbox, errMailboxTooLong
	}
	return mailbox, err
}

func isGiven(text string) bool {
	mailbox, _ := pasted.Mailbox(text)
	return mailbox != ""
}

// writeMailboxes returns how many it wrote. It leaves out blank ones, which splitting an empty
// setting gives, and never changes its argument.
func writeMailboxes(w *jsonenc.Writer, name string, given []string) int {
	clean := slices.Grow(make([]string, 0, 4), len(given)) // a few need no allocation
	for i, text := range given {
		mailbox, err := cleanMailbox(text)
		if err != nil {
			w.Fail(fmt.Sprintf("%s[%d]", name, i), err)
		}
		if mailbox != "" {
			clean = append(clean, mailbox)
		}
	}
	w.Strings(name, clean)
	return len(clean)
}
