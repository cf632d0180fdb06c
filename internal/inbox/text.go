package inbox

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// fold returns a text as searches compare it: in lower case, with single spaces, and without what is invisible.
func fold(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)), " ")
}

var (
	altText = regexp.MustCompile(`(?i)\salt\s*=\s*(?:"([^"]*)"|'([^']*)')`)
	// inline elements do not set words apart, and unseen ones show no text.
	inline = strings.Fields("a abbr b big code del em font i ins mark s small span strike strong sub sup u wbr")
	unseen = []string{"script", "style", "title"}
)

// visible returns the text that a reader sees of some HTML, in lower case. It is good enough for a search.
func visible(source string) string {
	var text strings.Builder
	for rest := strings.ToLower(source); rest != ""; {
		before, after, _ := strings.Cut(rest, "<")
		text.WriteString(before)
		switch rest = after; {
		case strings.HasPrefix(rest, "!--"):
			_, rest, _ = strings.Cut(rest, "-->")
		case rest == "":
		case !unicode.IsLetter(rune(rest[0])) && !strings.ContainsRune("/!?", rune(rest[0])):
			text.WriteByte('<')
		default:
			tag := rest[:endOfTag(rest)]
			rest = rest[len(tag):]
			name := tag[:strings.IndexAny(tag[1:]+">", " \t\r\n/>")+1]
			if slices.Contains(unseen, name) {
				_, rest, _ = strings.Cut(rest, "</"+name)
				rest = rest[endOfTag(rest):]
			} else if name == "img" { // remote ones are blocked, so their text shows
				for _, alt := range altText.FindAllStringSubmatch(tag, 1) {
					text.WriteString(" " + alt[1] + alt[2])
				}
			}
			if !slices.Contains(inline, strings.TrimPrefix(name, "/")) {
				text.WriteByte(' ')
			}
		}
	}
	return html.UnescapeString(text.String())
}

// endOfTag returns the place after the > that ends a tag, which is not one in an attribute's value.
func endOfTag(rest string) int {
	var quote, last byte
	for i := range len(rest) {
		switch c := rest[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0 || c == ' ':
			continue
		case last == '=' && (c == '"' || c == '\''):
			quote = c
		case c == '>':
			return i + 1
		}
		last = rest[i]
	}
	return len(rest)
}

// span is a part of a plain text.
type span struct {
	Text   string
	IsLink bool
}

// webAddress takes the letters and digits of any script, and of all other characters only ASCII's.
var webAddress = regexp.MustCompile(`(?i)\bhttps?://[!#-;=?-~\pL\pM\pN\x{200c}]+`)

// nextWord matches where a sentence goes on straight after a link, in a script that needs no space for that.
var nextWord = regexp.MustCompile(`[0-9A-Za-z][\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]`)

// linked takes a plain text apart at its links.
func linked(text string) (spans []span) {
	done := 0
	for _, at := range webAddress.FindAllStringIndex(text, -1) {
		link := withoutSentence(text[at[0]:at[1]])
		spans = append(spans, span{Text: text[done:at[0]]}, span{link, true})
		done = at[0] + len(link)
	}
	return append(spans, span{Text: text[done:]})
}

// withoutSentence takes from the end of a link what belongs to the sentence around it.
func withoutSentence(link string) string {
	if at := nextWord.FindStringIndex(link); at != nil {
		link = link[:at[0]+1]
	}
	link = strings.TrimRight(link, ".,;:!?']")
	if strings.Count(link, ")") > strings.Count(link, "(") {
		link = strings.TrimRight(strings.TrimSuffix(link, ")"), ".")
	}
	return link
}
