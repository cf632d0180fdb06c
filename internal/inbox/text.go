package inbox

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Fold returns a text as searches compare it: in lower case, with single spaces, and without what is invisible.
func Fold(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)), " ")
}

var (
	// markup matches a comment, an element whose text is not shown, or a tag, whose name is then its first group.
	markup = regexp.MustCompile(`(?is)<!--.*?-->|<style\b.*?</style\s*>|<script\b.*?</script\s*>|<title\b.*?</title\s*>|<[!?][^>]*>|` +
		`</?([a-z][a-z0-9:]*)(?:[^>"']|"[^"]*"|'[^']*')*>`)
	altText = regexp.MustCompile(`(?i)\salt\s*=\s*(?:"([^"]*)"|'([^']*)')`)
	// inline elements do not set words apart.
	inline = strings.Fields("a abbr b big code del em font i ins mark s small span strike strong sub sup u wbr")
)

// Visible returns the text that a reader sees of some HTML.
func Visible(source string) string {
	var text strings.Builder
	done := 0
	for _, at := range markup.FindAllStringSubmatchIndex(source, -1) {
		text.WriteString(source[done:at[0]])
		if done = at[1]; at[2] < 0 || slices.Contains(inline, strings.ToLower(source[at[2]:at[3]])) {
			continue
		}
		if alt := altText.FindStringSubmatch(source[at[0]:at[1]]); alt != nil { // remote images are blocked, so it shows
			text.WriteString(" " + alt[1] + alt[2])
		}
		text.WriteByte(' ')
	}
	return html.UnescapeString(text.String() + source[done:])
}

// span is a part of a plain text.
type span struct {
	Text   string
	IsLink bool
}

var webAddress = regexp.MustCompile(`(?i)\bhttps?://[^\s<>"]+`)

// linked takes a plain text apart at its links.
func linked(text string) (spans []span) {
	done := 0
	for _, at := range webAddress.FindAllStringIndex(text, -1) {
		link := strings.TrimRight(text[at[0]:at[1]], ".,;:!?'”’]") // which belong to the sentence
		if strings.Count(link, ")") > strings.Count(link, "(") {
			link = strings.TrimRight(strings.TrimSuffix(link, ")"), ".")
		}
		spans, done = append(spans, span{Text: text[done:at[0]]}, span{link, true}), at[0]+len(link)
	}
	return append(spans, span{Text: text[done:]})
}
