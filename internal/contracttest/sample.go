package manage_test

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type schema struct {
	Ref                   string `json:"$ref"`
	Type, Format, Pattern string
	AllOf, OneOf          []*schema
	Enum                  []json.RawMessage
	Items                 *schema
	Properties            map[string]*schema
	AdditionalProperties  json.RawMessage
}

var formats = map[string]string{"date-time": "2026-03-01T02:00:00Z", "email": "ada@harbor.dev", "uri": "https://harbor.dev/hook"}

// sample returns a value that has every member of a schema, and nil for no schema.
func (s surface) sample(t *testing.T, of *schema) json.RawMessage {
	t.Helper()
	switch {
	case of == nil:
		return nil
	case of.Ref != "":
		return s.sample(t, s.Components.Schemas[path.Base(of.Ref)])
	case of.AllOf != nil:
		return s.sample(t, of.AllOf[0])
	case of.OneOf != nil:
		return s.sample(t, of.OneOf[len(of.OneOf)-1])
	case of.Enum != nil:
		return of.Enum[0]
	case of.Type == "array":
		return encode(t, []json.RawMessage{s.sample(t, of.Items)})
	case of.Type == "object":
		members := map[string]json.RawMessage{}
		for name, property := range of.Properties {
			members[name] = s.sample(t, property)
		}
		if of.Properties == nil {
			var values schema
			_ = json.Unmarshal(of.AdditionalProperties, &values) // true or absent means any JSON
			members["en"] = s.sample(t, &values)
		}
		return encode(t, members)
	case of.Type == "boolean":
		return encode(t, true)
	case of.Type == "integer", of.Type == "number":
		return encode(t, 7)
	case formats[of.Format] != "":
		return encode(t, formats[of.Format])
	}
	prefix, _, _ := strings.Cut(strings.TrimPrefix(of.Pattern, "^"), "_")
	texts := []string{"sample", prefix + "_01krdgeqcxet5s7t44vh8rt9mg", "+12025550178", "en", "US", "a.b"}
	return encode(t, texts[max(0, slices.IndexFunc(texts, regexp.MustCompile(of.Pattern).MatchString))])
}

func encode[T any](t *testing.T, value T) json.RawMessage {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}
