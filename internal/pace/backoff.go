package pace

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Jitter is how far a wait can be from its nominal length, as a share of it.
const Jitter = 0.25

// Backoff gives the waits of one call, which double and are jittered.
type Backoff struct {
	Initial, Max time.Duration

	// waits is nil until the first. Only its NextBackOff is used: backoff.Retry knows no
	// Retry-After, and drops the last error on cancellation.
	waits *backoff.ExponentialBackOff
}

// Next returns the next wait.
func (b *Backoff) Next() time.Duration {
	if b.waits == nil {
		b.waits = backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(b.Initial),
			backoff.WithMultiplier(2),
			backoff.WithRandomizationFactor(Jitter),
			// The library adds jitter on top of its maximum. Leaving room for it keeps
			// the longest waits spread out, where a cut-off would line them up.
			backoff.WithMaxInterval(max(time.Duration(float64(b.Max)/(1+Jitter)), b.Initial)),
			backoff.WithMaxElapsedTime(0),
		)
	}
	return min(b.waits.NextBackOff(), b.Max)
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
