package bird

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/oncebird/bird/internal/settings"
)

const jitter = 0.25

// newBackoff returns the waits of one call. Only NextBackOff is used:
// backoff.Retry knows no Retry-After, and drops the last error on cancellation.
func newBackoff(s *settings.Settings) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(s.BackoffInitial),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(jitter),
		// The library adds jitter on top of its maximum. Leaving room for it keeps
		// the longest waits spread out, where a cut-off would line them up.
		backoff.WithMaxInterval(max(time.Duration(float64(s.BackoffMax)/(1+jitter)), s.BackoffInitial)),
		backoff.WithMaxElapsedTime(0),
	)
}

func nextWait(b *backoff.ExponentialBackOff, s *settings.Settings) time.Duration {
	return min(b.NextBackOff(), s.BackoffMax)
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
