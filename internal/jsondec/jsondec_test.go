package jsondec_test

import (
	"encoding/json"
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
