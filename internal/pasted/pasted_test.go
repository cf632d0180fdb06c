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
