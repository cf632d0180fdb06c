package attempt

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// birdsClock tells the time by the last Date that an answer had. It counts on from there by the
// monotonic clock, so it stays right when this machine's clock is set.
type birdsClock struct{ last atomic.Pointer[dated] }

type dated struct {
	date       string
	receivedAt time.Time
}

// note is cheap, as the header is parsed only when the time is asked for.
func (c *birdsClock) note(h http.Header, receivedAt time.Time) {
	dates := h["Date"]
	if last := c.last.Load(); len(dates) > 0 && (last == nil || last.date != dates[0]) {
		c.last.Store(&dated{dates[0], receivedAt})
	}
}

// BirdsTime returns what Bird's clock reads at a time of ours, or up to a second less. It is zero until an answer
// has said, and again once our wall clock has gone forward by itself: the machine may have slept meanwhile.
func (s *Sender) BirdsTime(at time.Time) time.Time {
	last := s.clock.last.Load()
	if last == nil || wire.Age(last.receivedAt, at)-max(at.Sub(last.receivedAt), 0) > time.Second {
		return time.Time{}
	}
	date, err := http.ParseTime(last.date)
	if err != nil {
		return time.Time{}
	}
	return date.Add(at.Sub(last.receivedAt)).Truncate(time.Millisecond)
}

// ForgetBirdsTime is for a caller that has reason to doubt it.
func (s *Sender) ForgetBirdsTime() { s.clock.last.Store(nil) }
