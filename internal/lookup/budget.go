package lookup

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Quota is what an answer says of the rate limit for lists.
type Quota struct {
	Size, Left int
	Window     time.Duration
	ResetAt    time.Time
}

// budget paces reads against a line that falls evenly from four fifths of the quota to none
// over its window. It goes by what Bird says is left, and not by our own count. So processes
// that share a quota share it evenly, and the application finds some left at any time.
type budget struct {
	Quota
	// pausedUntil is when Bird has asked to be read again.
	pausedUntil time.Time
}

// longestTold keeps one wrong Retry-After from stopping every look-up for hours.
const longestTold = 10 * time.Minute

// nextRead returns when one may start. An urgent one, as for a call that is about to run out of time, has a line half as high.
func (b *budget) nextRead(now time.Time, urgent bool) time.Time {
	if b.Size == 0 || !now.Before(b.ResetAt) {
		return b.pausedUntil
	}
	height := float64(b.Size) * 4 / 5
	if urgent {
		height /= 2
	}
	// What is left lasts this long at the line's rate, so the line is under it from so long before the reset.
	lasts := time.Duration(float64(b.Window) * float64(max(b.Left, 0)) / height)
	return wire.Latest(b.pausedUntil, b.ResetAt.Add(-lasts))
}

// spend counts a read until an answer says more.
func (b *budget) spend(now time.Time) {
	if !now.Before(b.ResetAt) {
		b.Left, b.ResetAt = b.Size, now.Add(b.Window)
	}
	b.Left--
}

// learn takes in how a read ended.
func (b *budget) learn(r Reply, now time.Time) {
	if r.Quota.Size > 0 {
		b.Quota = r.Quota
	} else if r.Err != nil { // it may never have reached the limiter
		b.Left++
	}
	if !r.RetryAt.IsZero() {
		b.pausedUntil = wire.Earliest(r.RetryAt, now.Add(longestTold))
	}
}
