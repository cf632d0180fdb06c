package callflow

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file has how syllables and numbers are written. Unicode has no class for the runes that are listed.

const (
	smallKana = "ぁぃぅぇぉっゃゅょゎゕゖァィゥェォッャュョヮヵヶｧｨｩｪｫｯｬｭｮ"
	// trailingVowels, of Thai and Lao, are letters and not marks.
	trailingVowels = "ะาำๅະາຳຽ"
	// viramas join a consonant to the next, in the scripts of India, Myanmar and Cambodia.
	viramas = "\u094d\u09cd\u0a4d\u0acd\u0b4d\u0c4d\u0ccd\u0d4d\u0dca\u1039\u17d2"
	// finalMarks show that a consonant of Myanmar or Khmer belongs to the syllable before it.
	finalMarks  = "\u1037\u1039\u103a\u17cb\u17cd"
	hanNumerals = "〇零一二三四五六七八九十百千万萬亿億两兩"
)

// leansBack reports whether a rune belongs to what stands before it.
func leansBack(r rune) bool {
	isLaterJamo := r >= 0x1160 && r <= 0x11ff // of a Korean syllable that is not composed
	return r == joiner || isLaterJamo || strings.ContainsRune(smallKana+trailingVowels, r) ||
		unicode.In(r, unicode.M, unicode.Sk, unicode.Lm, unicode.Pe, unicode.Pf) || isClauseMark(r)
}

// leansForward reports whether a rune belongs to what follows it.
func leansForward(r rune) bool {
	return r == joiner || strings.ContainsRune(viramas, r) || isLeadingVowel(r) || unicode.In(r, unicode.Ps, unicode.Pi)
}

// isLeadingVowel is true of those that Thai and Lao write before their consonant.
func isLeadingVowel(r rune) bool { return unicode.Is(unicode.Logical_Order_Exception, r) }

// isSyllable is true of Chinese and Japanese letters.
func isSyllable(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }

// startsSyllable is true only where that is sure. Most syllables of Thai take a dictionary to find.
func startsSyllable(text string) bool {
	letter, sign := first(text), first(withoutFirst(text))
	if unicode.In(letter, unicode.Myanmar, unicode.Khmer) {
		return unicode.IsMark(sign) && !strings.ContainsRune(finalMarks, sign)
	}
	return isSyllable(letter) || isLeadingVowel(letter)
}

func isPartOfNumber(r rune) bool {
	return unicode.In(r, unicode.Nd, unicode.Sc) || strings.ContainsRune("+%％"+hanNumerals, r)
}

// joinsDigits reports whether a separator is inside a number, as in 128,500 or 10:30.
func joinsDigits(left string, separator rune, right string) bool {
	switch {
	case digitsAtEnd(left) == 0, digitsAtStart(right) == 0, unicode.IsLetter(separator):
		return false
	case strings.ContainsRune("，、。；！？", separator): // these have no space after them in any case
		return separator == '，' && digitsAtStart(right) == 3 || isSpelledOut(left, right)
	}
	return true
}

// isSpelledOut reports whether single digits stand on both sides, as in a code that is written 4, 8, 2.
func isSpelledOut(left, right string) bool {
	return digitsAtEnd(left) == 1 && digitsAtStart(right) == 1
}

func digitsAtStart(text string) int {
	return utf8.RuneCountInString(text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsDigit))])
}

func digitsAtEnd(text string) int {
	return utf8.RuneCountInString(text[len(strings.TrimRightFunc(text, unicode.IsDigit)):])
}
