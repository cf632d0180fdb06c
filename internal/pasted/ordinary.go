package pasted

import "strings"

// Most addresses need no repair, and telling so is far quicker than looking for each kind.

// ordinary returns the address of a text such as "ada@example.com" or "Ada L <ada@example.com>".
// It reports false for anything that might need cleaning or parsing.
func ordinary(text string) (address string, ok bool) {
	if !strings.HasSuffix(text, ">") {
		return text, isOrdinaryAddress(text)
	}
	name, address, bracketed := strings.Cut(text[:len(text)-1], " <")
	return address, bracketed && isWords(name, ' ') && isOrdinaryAddress(address)
}

func isOrdinaryAddress(text string) bool {
	local, domain, _ := strings.Cut(text, "@")
	return isWords(local, '.') && isWords(domain, '.')
}

// isWords reports whether text is one or more words with one separator between each two.
func isWords(text string, separator byte) bool {
	last := separator
	for _, c := range []byte(text) {
		if !ofWords[c] && (c != separator || last == separator) {
			return false
		}
		last = c
	}
	return last != separator
}

var ofWords = func() (table [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-_" {
		table[c] = true
	}
	return table
}()
