package contracttest

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Schema is one of surface-2.json.
type Schema struct {
	Ref                   string `json:"$ref"`
	Type, Format, Pattern string
	AllOf, OneOf          []*Schema
	Enum                  []json.RawMessage
	MaxLength             int
	Minimum               float64
	Items                 *Schema
	Properties            map[string]*Schema
	AdditionalProperties  json.RawMessage
}

// Schemas are those that others refer to, by name.
type Schemas map[string]*Schema

var formats = map[string]string{"date-time": "2026-03-01T02:00:00Z", "email": "ada@harbor.dev", "uri": "https://harbor.dev/hook", "date": "2026-03-01", "byte": "c2FtcGxl"}

// Sample returns a value that has every member of a schema, and nil for no schema.
func (s Schemas) Sample(t *testing.T, of *Schema) json.RawMessage {
	t.Helper()
	switch {
	case of == nil:
		return nil
	case of.Ref != "":
		return s.Sample(t, s[path.Base(of.Ref)])
	case of.AllOf != nil:
		return s.Sample(t, of.AllOf[0])
	case of.OneOf != nil && of.OneOf[0].Type == "string": // an address, which the client always writes as text
		return Encode(t, "ada@harbor.dev")
	case of.OneOf != nil:
		return s.Sample(t, of.OneOf[len(of.OneOf)-1])
	case of.Enum != nil:
		return of.Enum[0]
	case of.Type == "array":
		return Encode(t, []json.RawMessage{s.Sample(t, of.Items)})
	case of.Type == "object":
		members := map[string]json.RawMessage{}
		for name, property := range of.Properties {
			members[name] = s.Sample(t, property)
		}
		if of.Properties == nil {
			var values Schema
			_ = json.Unmarshal(of.AdditionalProperties, &values) // true or absent means any JSON
			members["en"] = s.Sample(t, &values)
		}
		return Encode(t, members)
	case of.Type == "boolean":
		return Encode(t, true)
	case of.Type == "integer", of.Type == "number":
		return Encode(t, max(7, of.Minimum))
	case formats[of.Format] != "":
		return Encode(t, formats[of.Format])
	}
	prefix, _, _ := strings.Cut(strings.TrimPrefix(of.Pattern, "^"), "_")
	texts := []string{"sample", prefix + "_01krdgeqcxet5s7t44vh8rt9mg", "+12025550178", "en", "US", "EUR", "482913", "a.b"}
	fits := func(text string) bool {
		return regexp.MustCompile(of.Pattern).MatchString(text) && (of.MaxLength == 0 || len(text) <= of.MaxLength)
	}
	return Encode(t, texts[max(0, slices.IndexFunc(texts, fits))])
}

// Encode returns a value as JSON.
func Encode[T any](t *testing.T, value T) json.RawMessage {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}
