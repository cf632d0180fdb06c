package model

import "strings"

// Everything is the name of the pause that holds the whole outbox. No group has it.
const Everything = ""

// IsPrefix reports whether a name stands for all groups that start with it.
func IsPrefix(name string) bool { return strings.HasSuffix(name, "/") }

// Covers reports whether a name stands for a group.
func Covers(name, group string) bool {
	return name == Everything || name == group || IsPrefix(name) && strings.HasPrefix(group, name)
}

// NamesOver returns all names but [Everything] that cover a group, the widest first.
func NamesOver(group string) (names []string) {
	for end := 1; end <= len(group); end++ {
		if end == len(group) || IsPrefix(group[:end]) {
			names = append(names, group[:end])
		}
	}
	return names
}
