// Package contracttest checks JSON against Bird's wire contract, which is kept
// in ../shared/contract beside the checkout. Without it a test is skipped.
package contracttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dir(t *testing.T) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(here, "../../../../shared/contract")
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		t.Skip("skipped: there is no ../shared, which holds Bird's contract")
	}
	return path
}

// Example returns one of the contract's example files.
func Example(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir(t), "examples", name))
	require.NoError(t, err)
	return data
}

// Examples returns the names of the example files that match a pattern.
func Examples(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir(t), "examples", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for i := range names {
		names[i] = filepath.Base(names[i])
	}
	return names
}

var (
	mu       sync.Mutex
	compiler = jsonschema.NewCompiler()
)

// Check validates a body against a schema of openapi.json.
func Check(t *testing.T, schema string, body []byte) error {
	t.Helper()
	return check(t, filepath.Join(dir(t), "openapi.json"), schema, body)
}

// Surface returns surface-2.json, which describes all of Bird's endpoints.
func Surface(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir(t), "surface-2.json"))
	require.NoError(t, err)
	return data
}

var addSurface sync.Once

// CheckSurface validates a body against a schema of surface-2.json.
func CheckSurface(t *testing.T, schema string, body []byte) error {
	t.Helper()
	const name = "file:///surface-2.json"
	data := Surface(t)
	addSurface.Do(func() {
		description, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		mu.Lock()
		defer mu.Unlock()
		require.NoError(t, compiler.AddResource(name, allowNulls(description)))
	})
	return check(t, name, schema, body)
}

// allowNulls rewrites the "nullable" of OpenAPI 3.0 as JSON Schema has it.
func allowNulls(node any) any {
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = allowNulls(node[i])
		}
	case map[string]any:
		for name := range node {
			node[name] = allowNulls(node[name])
		}
		if node["nullable"] == true {
			return map[string]any{"anyOf": []any{node, map[string]any{"type": "null"}}}
		}
	}
	return node
}

func check(t *testing.T, file, schema string, body []byte) error {
	t.Helper()
	location := file + "#/components/schemas/" + schema
	mu.Lock()
	defer mu.Unlock()
	compiler.AssertFormat()
	compiled, err := compiler.Compile(location)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	require.NoError(t, err)
	return compiled.Validate(value)
}

// AssertNothingLost checks that every value in original is also in decoded, once
// that is encoded again. A null, or an empty collection, may be left out.
func AssertNothingLost[T any](t *testing.T, original []byte, decoded T) {
	t.Helper()
	again, err := json.Marshal(decoded)
	require.NoError(t, err)
	want, got := map[string]string{}, map[string]string{}
	flatten("", original, want)
	flatten("", again, got)
	require.NotEmpty(t, want)
	assert.Subset(t, got, want)
}

func flatten(path string, data json.RawMessage, leaves map[string]string) {
	var (
		object map[string]json.RawMessage
		array  []json.RawMessage
		moment time.Time
		text   string
		number float64
	)
	switch {
	case json.Unmarshal(data, &object) == nil:
		for name, member := range object {
			flatten(path+"."+name, member, leaves)
		}
	case json.Unmarshal(data, &array) == nil:
		for i, item := range array {
			flatten(fmt.Sprintf("%s[%d]", path, i), item, leaves)
		}
	case json.Unmarshal(data, &moment) == nil:
		leaves[path] = moment.UTC().String()
	case json.Unmarshal(data, &text) == nil:
		leaves[path] = "text " + text
	case json.Unmarshal(data, &number) == nil:
		leaves[path] = fmt.Sprint(number)
	default:
		leaves[path] = string(data)
	}
}
