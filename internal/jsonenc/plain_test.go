package jsonenc

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProperty_PlainValuesHaveTheBytesOfAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := []string{"", "a", "B", "<é&>", "\u2028\"\\\n\x00\x7f", "😀", "\uffff", "\xff"}
	leaves := []any{
		nil, true, 0, -7, int64(math.MinInt64), 0.1, math.Copysign(0, -1), 1e21, 1e20, 1e-7, 1e-6, 5e-324, math.NaN(), math.Inf(1),
		[]any(nil), map[string]any(nil), uint8(1),
	}
	var value func(depth int) any
	value = func(depth int) any {
		switch kind := random.IntN(5); {
		case kind == 0 && depth > 0:
			return []any{value(depth - 1), value(depth - 1)}[:random.IntN(3)]
		case kind == 1 && depth > 0:
			members := map[string]any{}
			for range random.IntN(4) {
				members[texts[random.IntN(len(texts))]] = value(depth - 1)
			}
			return members
		case kind == 2:
			return texts[random.IntN(len(texts))]
		case kind == 3:
			return math.Float64frombits(random.Uint64())
		}
		return leaves[random.IntN(len(leaves))]
	}
	plain := 0
	for range 20_000 {
		v := value(3)
		if got, isPlain := appendPlain(nil, v); isPlain {
			want, err := marshalAny("value", v)
			require.NoError(t, err, "%#v", v)
			require.Equal(t, string(want), string(got))
			plain++
		}
	}
	require.Greater(t, plain, 10_000)
}
