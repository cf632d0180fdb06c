package pasted

import (
	"math/rand/v2"
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProperty_AnOrdinaryAddressNeedsNoRepair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	odd := []string{"", " ", ".", "@", "<", ">", ",", "\"", "\n", "-", "+", "_", "é", "\u200b", "mailto:"}
	found := 0
	for range 20_000 {
		text := []string{"Ada.l+1@mail.Example.com", "Ada L <ada@example.com>"}[random.IntN(2)]
		for range random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + odd[random.IntN(len(odd))] + text[min(at+random.IntN(2), len(text)):]
		}
		address, ok := ordinary(text)
		if !ok {
			continue
		}
		found++
		name, repaired, bracketed, err := split(text)
		require.NoError(t, err, text)
		require.Equal(t, repaired, address)
		require.Equal(t, bracketed, name+"<"+address+">" == text, text)
		require.Equal(t, 1, strings.Count(text, "@"))
		parsed, err := mail.ParseAddress(address)
		require.NoError(t, err, text)
		require.Equal(t, parsed.Address, address)
	}
	require.Greater(t, found, 5000)
}
