package send

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// apart returns a time whose wall clock and monotonic clock have moved by different amounts.
// Package time has no way to make one, so it goes by the layout of a Time.
func apart(t *testing.T, from time.Time, wall, monotonic time.Duration) time.Time {
	moved := from.Add(wall)
	(*struct {
		_         uint64
		monotonic time.Duration
	})(unsafe.Pointer(&moved)).monotonic += monotonic - wall
	require.Equal(t, monotonic, moved.Sub(from))
	require.Equal(t, wall, moved.Round(0).Sub(from))
	return moved
}

func TestLease_RunsOutByEitherClock(t *testing.T) {
	now := time.Now()
	held := new(lease)
	held.ends.Store(new(now.Add(30 * time.Second)))
	assert.NoError(t, held.checkAt(apart(t, now, time.Second, time.Second)))
	assert.ErrorIs(t, held.checkAt(apart(t, now, time.Hour, time.Second)), errLeaseLost, "the machine was suspended")
	assert.ErrorIs(t, held.checkAt(apart(t, now, time.Second, time.Hour)), errLeaseLost, "its clock was set back")
}
