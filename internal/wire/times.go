package wire

import "time"

// Earliest returns the earlier of two times, of which a zero one does not count.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Latest returns the last of some times.
func Latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// Span is the time in which something may have taken effect. Either end can be zero.
type Span struct{ Since, Until time.Time }

// With returns the span that covers both.
func (s Span) With(other Span) Span {
	return Span{Earliest(s.Since, other.Since), Latest(s.Until, other.Until)}
}

// Age returns the time from t to now by whichever clock says more: the monotonic one
// stands still while a laptop sleeps, and the wall clock can be set back.
func Age(t, now time.Time) time.Duration {
	return max(now.Sub(t), now.Round(0).Sub(t), 0)
}
