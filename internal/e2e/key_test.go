package e2e_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestKey_IsTheSameInEveryRelease(t *testing.T) {
	assert.Equal(t, "welcome-user/usr_abc123", bird.Key("welcome-user", "usr_abc123"))
	assert.Equal(t, "a%2Fb/Zo%C3%AB%20/jo+1@acme.dev", bird.Key("a/b", "Zoë ", "jo+1@acme.dev"))
	assert.Equal(t, "a/"+strings.Repeat("x", 188)+"#e5d37797d1636ad06f9930e1647e463e74ea2d929e0a6771ee49d35811c14e11", bird.Key("a", strings.Repeat("x", 300)))
	for _, key := range []string{bird.Key("a"), bird.Key("", "1"), bird.Key("a", "1", ""), bird.Key("a", " \n")} {
		assert.Empty(t, key)
	}
}

func TestProperty_KeysAreValidAndDistinct(t *testing.T) {
	client, _ := mocked(t)
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "/", "%2F", "%", "#", "a ", "\x00", "\xff", "é", strings.Repeat("x", 126), strings.Repeat("界", 40)}
	inputs := map[string][]string{}
	for range 5000 {
		parts := make([]string, 2+random.IntN(2))
		for i := range parts {
			for range 1 + random.IntN(2) {
				parts[i] += pieces[random.IntN(len(pieces))]
			}
		}
		key := bird.Key(parts[0], parts[1:]...)
		prepare(t, client, testkit.Welcome(), option.WithIdempotencyKey(key))
		if earlier, ok := inputs[key]; ok {
			require.Equal(t, earlier, parts)
		}
		inputs[key] = parts
	}
}
