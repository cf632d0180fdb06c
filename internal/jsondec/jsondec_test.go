package jsondec_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/jsondec"
)

func TestProperty_NoAnswerColoursTheNext(t *testing.T) {
	answers := []string{``, ` `, `1`, `23 `, `-`, `"a"`, `"b`, `null`, `tru`, ` {"id":"x"}` + "\n", `{"id":`, `{} {"id":"y"}`, `[1]]`, `[]`, `4 5`}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		answer := []byte(answers[random.IntN(len(answers))])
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
