package jsondec_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/jsondec"
)

func TestStrict_TakesWhatUnmarshalTakes(t *testing.T) {
	answers := []string{``, ` `, `1`, `23 `, `-`, `"a"`, `"b`, `null`, `tru`, ` {"id":"x"}` + "\n", `{"id":`, `{} {"id":"y"}`, `[1]]`, `[]`, `4 5`}
	for _, text := range answers {
		answer := []byte(text)
		var got, want json.RawMessage
		err := jsondec.Strict(answer, &got)
		if json.Unmarshal(answer, &want) != nil {
			require.Error(t, err, "%s", answer)
		} else {
			require.NoError(t, err, "%s", answer)
			require.Equal(t, want, got)
		}
	}
}

func TestProperty_PartsAreThoseThatUnmarshalFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var value func(depth int) string
	value = func(depth int) string {
		leaves := []string{`1`, `null`, `""`, `"id"`, `"a\\"`, `"\",\"id\":{["`, `[]`, `{ }`}
		if depth == 0 || random.IntN(4) == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		var members, elements []string
		for _, i := range random.Perm(4)[:random.IntN(4)] {
			member := value(depth - 1)
			members, elements = append(members, []string{`"id":`, ` "data" : `, `"id:":`, `"\"id":`}[i]+member), append(elements, member)
		}
		return []string{"{" + strings.Join(members, ",\n") + " }", "[ " + strings.Join(elements, ", ") + "]"}[random.IntN(2)]
	}
	for range 5000 {
		data := []byte(value(3))
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		require.True(t, json.Valid(data))
		_, _ = json.Unmarshal(data, &members), json.Unmarshal(data, &elements) // one of them at most fits
		for _, name := range []string{"id", "data"} {
			require.Equal(t, string(members[name]), string(jsondec.Member(data, name)), "%s", data)
		}
		rows := jsondec.Rows(fmt.Appendf(nil, `{"next":[1],"data":%s}`, data), "data")
		require.Equal(t, fmt.Sprintf("%s", elements), fmt.Sprintf("%s", slices.Collect(rows)), "%s", data)
	}
}
