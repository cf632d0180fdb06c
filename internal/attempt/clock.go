package attempt

import (
	"net/http"
	"sync/atomic"
	"time"
)

// birdsClock tells the time by the last Date that an answer had. It counts on from there by the
// monotonic clock, so it stays right when this machine's clock is set.
type birdsClock struct{ last atomic.Pointer[dated] }

type dated struct {
	header         string
	date, received time.Time
}

// note parses at most one header a second.
func (c *birdsClock) note(h http.Header, received time.Time) {
	dates := h["Date"]
	if last := c.last.Load(); len(dates) == 0 || last != nil && last.header == dates[0] {
		return
	}
	if date, err := http.ParseTime(dates[0]); err == nil {
		c.last.Store(&dated{dates[0], date, received})
	}
}

// BirdsTime returns what Bird's clock reads at a time of ours, or up to a second less. It is zero until an answer
// has said, and again once our wall clock has gone forward by itself: the machine may have slept meanwhile.
func (s *Sender) BirdsTime(at time.Time) time.Time {
	last := s.clock.last.Load()
	if last == nil || at.Round(0).Sub(last.received)-at.Sub(last.received) > time.Second {
		return time.Time{}
	}
	return last.date.Add(at.Sub(last.received)).Truncate(time.Millisecond)
}

// ForgetBirdsTime is for a caller that has reason to doubt it.
func (s *Sender) ForgetBirdsTime() { s.clock.last.Store(nil) }
