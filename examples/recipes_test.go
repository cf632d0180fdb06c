package examples_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecipes_ShowTheCodeThatRuns(t *testing.T) {
	page, err := os.ReadFile("../docs/recipes.md")
	require.NoError(t, err)
	guards, err := os.ReadFile("../docs/guards.md")
	require.NoError(t, err)
	_, guards, found := bytes.Cut(guards, []byte("## Recipes"))
	require.True(t, found)
	page = append(page, guards...)
	recipes := regexp.MustCompile("(?s)\\[source\\]\\((.*?)\\).*?```go\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, recipes, len(regexp.MustCompile("```go").FindAll(page, -1)), "each block of code follows a link to its source")
	require.NotEmpty(t, recipes)
	for _, recipe := range recipes {
		source, err := os.ReadFile("../docs/" + recipe[1])
		require.NoError(t, err)
		assert.Contains(t, string(source), recipe[2], recipe[1])
	}
}
