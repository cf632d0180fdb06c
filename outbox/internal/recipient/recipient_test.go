package recipient_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/recipient"
)

func TestOne_FindsTheRecipientInAnyText(t *testing.T) {
	for want, texts := range map[string][]string{
		"ida@harbor.dev": {
			"Ida@Harbor.dev", "“ida@harbor.dev”", "‘ida@harbor.dev’", "`ida@harbor.dev`", "**ida@harbor.dev**", "_ida@harbor.dev_", "«ida@harbor.dev»", "'ida@harbor.dev",
			"Ida Vos (ida@harbor.dev)", "Email: ida@harbor.dev", "Ida Vos ida@harbor.dev", "i\u200bda@har\u00adbor.dev", "ida @ harbor.dev", "ｉｄａ＠ｈａｒｂｏｒ．ｄｅｖ",
			"[ida@harbor.dev](mailto:ida@harbor.dev?subject=Hi)", `"bo@harbor.dev" <ida@harbor.dev>`, "Please erase ida@harbor.dev.\r\nThanks!", "邮箱：ida@harbor.dev。", `"ida"@harbor.dev`,
			"Email:\u00a0ida@harbor.dev", "Vos, Ida <ida@harbor.dev>;",
		},
		"_ida@harbor.dev":             {"Ida (_ida@harbor.dev)"},
		"o'neil@harbor.dev":           {"'o'neil@harbor.dev'"},
		"ida+12025550178@harbor.dev":  {"Ida: ida+12025550178@harbor.dev"},
		"+12025550178":                {"+1 (202) 555-0178 x204", "Phone: +1 202 555 0178.", "Ida (+1 202 555 0178)", "`+12025550178`", "tel:+12025550178;ext=204", "(+1) 202 555 0178 ext. 2"},
		"wag_01krdgeqcxet5s7t44vh8rt": {" wag_01krdgeqcxet5s7t44vh8rt"},
	} {
		for _, text := range texts {
			spelling, err := recipient.One(text)
			assert.NoError(t, err, text)
			assert.Equal(t, want, spelling, text)
		}
	}
}

func TestOne_SaysWhyATextMayMeanSomeoneElse(t *testing.T) {
	for _, c := range []struct {
		text, spelling, cause string
		isNone                bool
	}{
		{"+1 (202) 555-0178 (204)", "+12025550178", "more digits", false},
		{"+49 30 123456/57", "+4930123456", "more digits", false},
		{"+12025550178.0", "+12025550178", "more digits", false},
		{"(202) 555-0178 x204", "2025550178", "no + and country code", false},
		{"ida@harbor", "ida@harbor", "no whole domain", false},
		{"email=ida@harbor.dev", "email=ida@harbor.dev", "joined to it", false},
		{"ida@harbor.devです", "ida@harbor.devです", "joined to it", false},
		{"+1 202 555 017", "+1 202 555 017", "has 9 digits", true},
		{"Ida Vos", "Ida Vos", "such as", true},
		{"**@harbor.dev", "**@harbor.dev", "such as", true},
		{"ida@harbor.dev bo@harbor.dev", "ida@harbor.dev bo@harbor.dev", "several", true},
		{"ida@harbor.dev, +12025550178", "ida@harbor.dev, +12025550178", "several", true},
	} {
		spelling, err := recipient.One(c.text)
		assert.Equal(t, c.spelling, spelling)
		assert.ErrorContains(t, err, c.cause, c.text)
		if c.isNone {
			assert.ErrorIs(t, err, recipient.ErrNone, c.text)
		} else {
			assert.NotErrorIs(t, err, recipient.ErrNone, c.text)
		}
	}
}

func TestKey_IsTheSameForOnePersonOnly(t *testing.T) {
	people := [][]string{
		{"ida@hafenbücher.de", "IDA@HAFENBU\u0308CHER.DE", "ida@xn--hafenbcher-feb.de", "ida@XN--HAFENBCHER-FEB.de"},
		{"ida@hafenbucher.de"},
		{"rené@harbor.dev", "rene\u0301@harbor.dev", "RENÉ@harbor.dev"},
		{"rene@harbor.dev"},
		{"νικος@οδος.gr", "ΝΙΚΟΣ@ΟΔΟΣ.GR"},
		{"ida@straße.de", "ida@xn--strae-oqa.de"},
		{"ida@strasse.de"},
		{"o'neil@harbor.dev", "O’Neil@harbor.dev"},
		{"+5491123456789", "+54 11 2345 6789", "011 15 2345-6789", "11 15 2345 6789"},
		{"+5493514567890", "0351 15 456-7890"},
		{"+5492966456789", "02966 15 45-6789"},
		{"+525512345678", "+52 1 55 1234 5678"},
		{"+5511987654321", "+55 11 8765 4321"},
		{"+5511937654321"},
		{"+551137654321"},
	}
	var all []string
	for _, spellings := range people {
		assert.Len(t, recipient.Spell(spellings...), 1, spellings)
		all = append(all, spellings...)
	}
	assert.Len(t, recipient.Spell(all...), len(people))
}

// What is stored after one reading has to be found by itself.
func FuzzSpell_IsFinal(f *testing.F) {
	for _, seed := range []string{"Ida (_ida@harbor.dev)", "+1 202 555 0178 (204)", "a@b.c, d@e.f", "ΝΙΚΟΣ@xn--.gr", "a\x00\xff@b", "+(((1)))"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if spelling, err := recipient.One(text); err == nil {
			assert.Equal(t, recipient.Key(spelling), recipient.Key(recipient.Spell(text)[0]))
		}
	})
}
