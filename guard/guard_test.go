package guard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/guard"
)

func TestOnlyTo_AllowsOnlyWhatItWasGiven(t *testing.T) {
	staging := guard.OnlyTo(" @Harbor.dev\r", "Bo <BO@acme.dev>", "+1 (202) 555", "tel:+44 07700 900123", "", "wag_01")
	for to, isAllowed := range map[string]bool{
		"ida@harbor.dev": true, "bo@acme.dev": true, "+12025550178": true, "+447700900123": true, "wag_01": true,
		"ida@sub.harbor.dev": false, "ida@notharbor.dev": false, "ida@harbor.dev.example": false, "jimbo@acme.dev": false,
		"ida@acme.dev@harbor.dev": false, "+12025550178@acme.dev": false,
		"+12025560178": false, "12025550178": false, "2025550178": false, "wag_012": false,
	} {
		err := staging(t.Context(), guard.Message{To: []string{"al@harbor.dev", to}})
		if isAllowed {
			assert.NoError(t, err, to)
		} else if assert.ErrorIs(t, err, guard.ErrRefused, to) {
			assert.NotContains(t, err.Error(), to)
		}
	}
	assert.ErrorIs(t, staging(t.Context(), guard.Message{}), guard.ErrRefused)
}

func TestOnlyTo_TakesAnyAddressOrAnyNumber(t *testing.T) {
	ask := func(f guard.Func, to string) error { return f(t.Context(), guard.Message{To: []string{to}}) }
	assert.NoError(t, ask(guard.OnlyTo("@"), "ida@anywhere.example"))
	assert.ErrorIs(t, ask(guard.OnlyTo("@"), "+12025550178"), guard.ErrRefused)
	assert.NoError(t, ask(guard.OnlyTo("+"), "+2348031234567"))
	assert.ErrorContains(t, ask(guard.OnlyTo("+"), "08031234567"), "no + and country code")
	assert.ErrorIs(t, ask(guard.OnlyTo(), "ida@harbor.dev"), guard.ErrRefused)
	assert.ErrorIs(t, ask(guard.OnlyTo(""), "ida@harbor.dev"), guard.ErrRefused)
}

func TestOnlyTo_LetsNothingGoWithAMistypedList(t *testing.T) {
	for _, text := range []string{"harbor.dev", "*@harbor.dev", "@*.harbor.dev", "@harbor.dev,@acme.dev", "a@harbor.dev, b@harbor.dev", "1202555", "+1202*", "NL"} {
		err := guard.OnlyTo("@harbor.dev", text)(t.Context(), guard.Message{To: []string{"ida@harbor.dev"}})
		assert.ErrorContains(t, err, text)
		assert.NotErrorIs(t, err, guard.ErrRefused, text)
	}
}
