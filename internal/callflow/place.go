package callflow

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// place is how good it is to cut a text somewhere. Each cut is heard as a pause, and each part is read by itself.
type place int

// From the worst to the best.
const (
	inSyllable place = iota
	inNumber
	inWord
	// inPhrase is between words that are said as one, such as a title and a name.
	inPhrase
	// afterSyllable is for the scripts that have no spaces.
	afterSyllable
	afterWord
	afterClause
	afterSentence
)

const (
	zeroWidthSpace = '\u200b' // which parts the words of Khmer and Thai
	joiner         = '\u200d'
)

func placeBetween(left, right string) place {
	rest := strings.TrimLeftFunc(right, isGap)
	switch gap := right[:len(right)-len(rest)]; {
	case isGap(last(left)): // the start of the gap stands for all of it
		return inSyllable
	case strings.Contains(gap, "\n"):
		return afterSentence
	case gap != "":
		return placeAtGap(left, rest)
	}
	return placeWithoutGap(left, right)
}

// placeAtGap is given the texts on either side of the gap.
func placeAtGap(left, right string) place {
	said := withoutClosers(left)
	mark, next := last(said), first(strings.TrimLeft(right, "("))
	switch {
	case isPartOfNumber(mark) && isPartOfNumber(next), isSpelledOut(withoutLast(left), right):
		return inPhrase
	case isClauseMark(next), strings.HasSuffix(left, " «"), next == '»' && !unicode.IsLetter(first(withoutFirst(right))): // French has spaces there
		return inPhrase
	case mark == '.':
		return placeAfterDot(lastWord(withoutLast(said)), next)
	}
	return max(placeAfter(mark), afterWord)
}

func placeWithoutGap(left, right string) place {
	before, after := last(left), first(right)
	switch {
	case leansBack(after), leansForward(before):
		return inSyllable
	case isPartOfNumber(before) && isPartOfNumber(after):
		return inNumber
	case joinsDigits(withoutLast(left), before, right), joinsDigits(left, after, withoutFirst(right)):
		return inNumber
	case isPartOfNumber(before) && unicode.IsLetter(after): // such as its unit
		return inWord
	}
	// An ASCII mark needs a space after it, as in example.com, unless the script has none.
	if mark := last(withoutClosers(left)); isClauseMark(mark) && (mark > unicode.MaxASCII || isSyllable(after)) {
		return placeAfter(mark)
	}
	if isSyllable(before) || startsSyllable(right) {
		return afterSyllable
	}
	return inWord
}

func placeAfter(mark rune) place {
	switch {
	case unicode.Is(unicode.Sentence_Terminal, mark):
		return afterSentence
	case isClauseMark(mark):
		return afterClause
	}
	return inWord
}

// titles stand before a name or a number, and never end a sentence.
var titles = strings.Fields("dr mr mrs ms prof st sr sra srta mme mlle hr fr nr dott sig dhr mevr")

// placeAfterDot tells the end of a sentence from an abbreviation. Where it cannot, it says that a
// clause ends, which any sure end of a sentence beats.
func placeAfterDot(word string, next rune) place {
	length, isCapital := utf8.RuneCountInString(word), unicode.IsUpper(first(word))
	switch {
	case isCapital && length == 1, slices.Contains(titles, strings.ToLower(word)):
		return inPhrase
	case isCapital && length <= 3, unicode.IsDigit(first(word)) && length <= 2: // Dra. Ruiz, 3. Oktober
		return afterClause
	case strings.Contains(word, "."), unicode.IsLower(next), unicode.IsDigit(next):
		return afterClause
	}
	return afterSentence
}

func lastWord(text string) string {
	rest := strings.TrimRightFunc(text, func(r rune) bool { return r == '.' || unicode.In(r, unicode.L, unicode.M, unicode.Nd) })
	return text[len(rest):]
}

// isGap leaves out the spaces that forbid a break.
func isGap(r rune) bool {
	return r == zeroWidthSpace || unicode.IsSpace(r) && !strings.ContainsRune("\u00a0\u2007\u202f", r)
}

// isClauseMark is true of the marks that end a sentence too.
func isClauseMark(r rune) bool { return r == '…' || unicode.Is(unicode.Terminal_Punctuation, r) }

// withoutClosers drops the quotes and brackets that follow a mark.
func withoutClosers(text string) string {
	return strings.TrimRightFunc(text, func(r rune) bool { return unicode.In(r, unicode.Pe, unicode.Quotation_Mark, unicode.White_Space) })
}

func first(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func last(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

func withoutFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

func withoutLast(text string) string {
	_, size := utf8.DecodeLastRuneInString(text)
	return text[:len(text)-size]
}
