package bird

import (
	"net/mail"
	"strings"
	"unicode/utf8"
)

// Mailbox writes a name and an address as one valid mailbox, for From, To and
// the like. It quotes a name such as "Doe, Jo", encodes one such as "Zoë" by
// RFC 2047, and turns line breaks in it into spaces.
func Mailbox(name, address string) string {
	name, address = strings.Join(strings.Fields(name), " "), strings.TrimSpace(address)
	switch {
	case name == "":
		return address
	case !utf8.ValidString(name+address) || hasLineBreak(address):
		// Encoding would hide the fault. Left as it is, the send refuses it by field.
		return name + " <" + address + ">"
	}
	return (&mail.Address{Name: name, Address: address}).String()
}
