package jsondec_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/jsondec"
)

// A caller's type is decoded by encoding/json alone, so it shows what one of ours has to get.
type callersEmail bird.EmailMessage

func TestProperty_OurTypesGetWhatEncodingJSONGives(t *testing.T) {
	names := []string{
		`"id"`, `"ID"`, `"\u0069d"`, `"from"`, `"to"`, `"metadata"`, `"created_at"`, `"createdat"`, `"Created_At"`,
		`"open_count"`, `"total_latency_ms"`, `"track_opens"`, `"email"`, `"unknown"`,
	}
	leaves := []string{
		`null`, `true`, `7`, `-0`, `1.0`, `1e2`, `12345678901234567890123`, `1e999`, `""`, `"7"`, `"a\u00e9\ud800"`, "\"\xff\"",
		`"2026-03-02T10:15:07.412Z"`, `"2026-03-02T1:15:07,4+02:00"`, `"2026-03-02 10:15"`,
	}
	random := rand.New(rand.NewPCG(1, 1))
	var value func(kind, depth int) string
	value = func(kind, depth int) string {
		if depth == 0 || kind > 1 {
			return leaves[random.IntN(len(leaves))]
		}
		parts := make([]string, random.IntN(4))
		for i := range parts {
			parts[i] = value(random.IntN(5), depth-1)
			if kind == 0 {
				parts[i] = names[random.IntN(len(names))] + ":" + parts[i]
			}
		}
		return fmt.Sprintf([]string{"{%s}", "[%s]"}[kind], strings.Join(parts, ","))
	}
	for range 5000 {
		data := []byte(value(0, 3))
		var got, strict bird.EmailMessage
		var want callersEmail
		require.True(t, jsondec.Lenient(data, &got), "%s", data)
		jsondec.LenientForCaller(data, &want)
		require.Equal(t, bird.EmailMessage(want), got, "%s", data)
		require.Equal(t, jsondec.StrictForCaller(data, new(callersEmail)) == nil, jsondec.Strict(data, &strict) == nil, "%s", data)
	}
}

func TestLenient_TakesNothingFromWhatIsCutShort(t *testing.T) {
	const whole = `{"id":"em_1","metadata":{"total":12.50}}`
	var email bird.EmailMessage
	for end := range len(whole) {
		require.False(t, jsondec.Lenient([]byte(whole[:end]), &email))
		require.Zero(t, email, whole[:end])
	}
	require.True(t, jsondec.Lenient([]byte(whole), &email))
	require.Equal(t, map[string]any{"total": json.Number("12.50")}, email.Metadata)
}

type withNewerMethod struct{ ID string }

func (w *withNewerMethod) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	w.ID = "from a method that encoding/json does not call"
	return d.SkipValue()
}

func TestForCaller_KeepsTheRulesOfEncodingJSON(t *testing.T) {
	var page bird.Page[withNewerMethod]
	require.NoError(t, jsondec.StrictForCaller([]byte(`{"data":[{"id":"1"}]}`), &page))
	var want bird.Page[withNewerMethod]
	require.NoError(t, json.Unmarshal([]byte(`{"data":[{"id":"1"}]}`), &want))
	require.Equal(t, want, page)
}

func TestReader_FindsEveryFault(t *testing.T) {
	for _, text := range []string{
		``, `{}`, ` {"a":[1,{"b":2}],"c":null} `, `[1,[2]]`, `7`, `{"a":1,}`, `{"a"}`, `{"a":[1,]}`, `{"a":[1}`, `{"a":1} x`, `{"a":1}{}`, `{"a":[1]`, `{1:2}`,
	} {
		r := jsondec.Open([]byte(text))
		for range r.Members() {
			for range r.Elements() {
				r.Kind()
			}
		}
		require.Equal(t, json.Valid([]byte(text)), r.Valid(), text)
		r.Close()
	}
}
