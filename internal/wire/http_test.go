package wire_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/wire"
)

func TestReadBody_DoesNotRelyOnTheLength(t *testing.T) {
	const body = "0123456789"
	for _, length := range []int64{-1, 0, 9, 10, 11, 1 << 40} {
		data, err := wire.ReadBody(iotest.OneByteReader(strings.NewReader(body)), length)
		require.NoError(t, err)
		require.Equal(t, body, string(data), length)

		data, err = wire.ReadBody(io.MultiReader(strings.NewReader(body), iotest.ErrReader(io.ErrUnexpectedEOF)), length)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Equal(t, body, string(data), length)
	}
}

func TestReadBody_StopsJustPastTheLimit(t *testing.T) {
	endless := strings.Repeat("a", wire.MaxBody+100)
	for _, length := range []int64{-1, 10} {
		data, err := wire.ReadBody(strings.NewReader(endless), length)
		require.NoError(t, err)
		require.Equal(t, wire.MaxBody+1, len(data))
	}
}
