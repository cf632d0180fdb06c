package pasted_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/pasted"
)

// A value that is stored after one cleaning, and searched for after two, has to be the same.
func FuzzCleaning_IsFinal(f *testing.F) {
	for _, seed := range []string{"(+44) 07700 900123", "'+١٢٠٢٥٥٥٠١٧٨", "tel:202‑555‑0178", " Ida < ida@harbor.dev >,\r", "'mailto:ida＠harbor.dev'", "١٢٣‑٤٥٦"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if number, err := pasted.Phone(typed); err == nil && strings.HasPrefix(number, "+") {
			assert.Regexp(t, `^\+[1-9][0-9]{3,14}$`, number)
			again, err := pasted.Phone(number)
			assert.NoError(t, err)
			assert.Equal(t, number, again)
		}
		if mailbox, err := pasted.Mailbox(typed); err == nil {
			assert.False(t, pasted.HasLineBreak(mailbox))
		}
		assert.Equal(t, pasted.Code(typed), pasted.Code(pasted.Code(typed)))
	})
}

func TestLanguageTag(t *testing.T) {
	for typed, want := range map[string]string{
		"": "", "\r": "", "nl": "nl", "en-us": "en-us", "es-419": "es-419", "\ufeffnl\r\n": "nl", `"nl"`: "nl", "pt_BR": "pt-BR", "zh_Hant_TW": "zh-Hant-TW",
		"de_DE.UTF-8": "de-DE", "de_DE.utf8": "de-DE", "de_DE@euro": "de-DE", "nl_NL.ISO-8859-15@euro": "nl-NL", "ja_JP.eucJP": "ja-JP",
	} {
		got, err := pasted.LanguageTag(typed)
		assert.NoError(t, err, typed)
		assert.Equal(t, want, got)
	}
	for _, typed := range []string{"Dutch", "C", "C.UTF-8", "POSIX", "en,nl", "en-US;q=0.9", "en US", "en.GB", "sr_RS@latin", "nl\nen", "en-"} {
		_, err := pasted.LanguageTag(typed)
		assert.ErrorContains(t, err, "is not the tag of one language", typed)
		assert.Equal(t, typed, pasted.Language(typed))
	}
}

func TestAbroad_CompletesOnlyWhatHasOneMeaning(t *testing.T) {
	for _, c := range []struct{ number, country, want string }{
		{"06 12345678", "NL", "+31612345678"}, {"0031 6 12345678", "NL", "+31612345678"}, {"(202) 555-0178", "US", "+12025550178"}, {"1 202 555 0178", "US", "+12025550178"},
		{"06 698 12345", "IT", "+390669812345"}, {"447700900123", "GB", "+447700900123"},
		{"(202) 555-0178 x204", "US", "+12025550178"}, {"0 21 11 98765-4321", "BR", "+5511987654321"},
		{"555", "US", "555"}, {"06 12345678", "", "06 12345678"}, {"+12025550178", "NL", "+12025550178"}, {"", "NL", ""},
	} {
		assert.Equal(t, c.want, pasted.Abroad(c.number, c.country))
	}
}
