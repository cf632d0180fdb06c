package bird

import (
	"errors"
	"mime"
	"net/mail"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/pasted"
)

// maxMailbox is the longest line that a mail header can have (RFC 5322), and
// Bird's limit for a mailbox.
const maxMailbox = 998

var errMailboxTooLong = errors.New("is over 998 characters with its name; shorten the name")

// Mailbox writes a name and one address as one valid mailbox, for From, To and
// the like. It quotes a name such as "Doe, Jo", encodes one such as "Zoë" by
// RFC 2047, and turns line breaks in it into spaces.
//
// If the two cannot make a mailbox, as when address is a list, the send that gets
// the result refuses it, and names the field.
func Mailbox(name, address string) string {
	name, address = strings.Join(strings.Fields(name), " "), pasted.Trim(address)
	switch {
	case !utf8.ValidString(name+address) || hasLineBreak(address) || pasted.IsAddressList(address):
		// Encoding would hide the fault from the send.
		return name + " <" + strings.NewReplacer("<", "", ">", "").Replace(address) + ">"
	case name == "":
		return address
	}
	mailbox := (&mail.Address{Name: name, Address: address}).String()
	// net/mail picks the Q encoding, which leaves a backslash bare where none may
	// stand, and takes nine characters for one of Chinese.
	if strings.HasPrefix(mailbox, "=?") && (strings.Contains(name, `\`) || len(mailbox) > maxMailbox) {
		return mime.BEncoding.Encode("utf-8", name) + " " + (&mail.Address{Address: address}).String()
	}
	return mailbox
}

// checkMailbox refuses what can never be one mailbox.
func checkMailbox(mailbox string) error {
	open := strings.LastIndexByte(mailbox, '<')
	switch {
	case hasLineBreak(mailbox):
		return errLineBreak
	case len(mailbox) > maxMailbox && utf8.RuneCountInString(mailbox) > maxMailbox:
		return errMailboxTooLong
	case open >= 0 && strings.HasSuffix(mailbox, ">") && pasted.IsAddressList(mailbox[open+1:len(mailbox)-1]):
		return pasted.ErrAddressList
	}
	return nil
}

// cleanAddresses drops blank addresses, which splitting an empty setting gives,
// and the invisible characters around the others. It never changes its argument.
func cleanAddresses(addresses []string) []string {
	for i, address := range addresses {
		if address != "" && pasted.Trim(address) == address && pasted.Address(address) == address {
			continue
		}
		clean := addresses[:i:i]
		for _, address := range addresses[i:] {
			if pasted.Trim(address) != "" {
				clean = append(clean, pasted.Address(address))
			}
		}
		return clean
	}
	return addresses
}
