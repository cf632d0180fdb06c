package jsonenc_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/jsonenc"
)

func TestWriter_NestsToAnyDepth(t *testing.T) {
	const depth = 50
	w := jsonenc.New(0)
	for range depth {
		w.Array("")
	}
	for range depth {
		w.End()
	}
	data, err := w.Bytes()
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("[", depth)+strings.Repeat("]", depth), string(data))
}
