package ledger

import (
	"sync"
	"time"
)

// Clock relates this machine's clock to the ledger's, which read Now at some time between
// asked and told. The ledger counts whole milliseconds.
type Clock struct {
	Now         time.Time
	asked, told time.Time
}

// AtLeast and AtMost bound what the ledger's clock read at a time of ours. Zero stays zero.
func (c Clock) AtLeast(local time.Time) time.Time {
	return shifted(local, c.told, c.Now).Truncate(time.Millisecond)
}

// AtMost is the other bound.
func (c Clock) AtMost(local time.Time) time.Time {
	if local.IsZero() {
		return local
	}
	return shifted(local, c.asked, c.Now).Add(time.Millisecond - 1).Truncate(time.Millisecond)
}

// NotBefore returns a time of ours before which the ledger's clock has not reached t.
func (c Clock) NotBefore(t time.Time) time.Time { return shifted(t, c.Now, c.asked) }

// By returns a time of ours by which the ledger's clock has reached t.
func (c Clock) By(t time.Time) time.Time { return shifted(t, c.Now, c.told) }

// Ahead is about how far the ledger's clock is ahead of ours.
func (c Clock) Ahead() time.Duration { return c.Now.Sub(c.told) }

func shifted(t, from, to time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return to.Add(t.Sub(from))
}

// jumpWatch notices when the ledger's clock has moved otherwise than this machine's monotonic one. Either
// it was set, or this machine has slept.
type jumpWatch struct {
	jumped func()

	mu    sync.Mutex
	last  Clock
	jumps int
}

// see takes in a reading, and returns how many jumps there have been.
func (w *jumpWatch) see(c Clock) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.last.Now.IsZero() && (isAhead(w.last.AtLeast(c.asked), c.Now) || isAhead(c.Now, w.last.AtMost(c.told))) {
		w.jumps++
		w.jumped()
	}
	w.last = c
	return w.jumps
}

// Times are stored as Unix milliseconds, and 0 is none.

// InMillis returns a time as it is read back. Zero stays zero.
func InMillis(t time.Time) time.Time { return timeOf(millisOf(t)) }

func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func millisOf(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}
