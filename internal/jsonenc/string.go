package jsonenc

import "fmt"

// escapes holds what is written in place of a byte, if anything.
var escapes = func() (table [256]string) {
	for c := range ' ' {
		table[c] = fmt.Sprintf(`\u%04x`, c)
	}
	table['\b'], table['\f'], table['\n'], table['\r'], table['\t'] = `\b`, `\f`, `\n`, `\r`, `\t`
	table['"'], table['\\'] = `\"`, `\\`
	return table
}()

// suspect marks the bytes that can start an escape. 0xE2 starts U+2028 and
// U+2029, which encoding/json escapes, and so do we.
var suspect = func() (table [256]bool) {
	for c := range table {
		table[c] = escapes[c] != "" || c == 0xE2
	}
	return table
}()

// appendString gives the same bytes for valid UTF-8 as encoding/json does
// without HTML escaping.
func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := range len(s) {
		if !suspect[s[i]] {
			continue
		}
		escape, width := escapes[s[i]], 1
		if escape == "" {
			switch s[i:min(i+3, len(s))] {
			case "\u2028":
				escape, width = `\u2028`, 3
			case "\u2029":
				escape, width = `\u2029`, 3
			default:
				continue
			}
		}
		dst = append(append(dst, s[copied:i]...), escape...)
		copied = i + width
	}
	return append(append(dst, s[copied:]...), '"')
}
