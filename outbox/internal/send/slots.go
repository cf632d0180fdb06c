package send

import (
	"sync/atomic"
	"time"
)

// Between an answer and the next claim's commit, a slot would stand empty. While Bird answers
// quickly, that is a good part of the time. So then a lane claims more than it has slots, and
// gives back what is left of that as soon as an answer is slow or bad.
const (
	quickAnswer = 50 * time.Millisecond
	// claimsAhead is how many times its slots a quick lane may hold.
	claimsAhead = 4
)

// slots bound the sends of a lane that are under way.
type slots struct {
	taken chan struct{}
	// quick is set while the last attempt has worked, and within [quickAnswer].
	quick atomic.Bool
}

func newSlots(n int) *slots { return &slots{taken: make(chan struct{}, n)} }

func (s *slots) size() int { return cap(s.taken) }

// take waits for a slot, and reports whether the send is to be made. If so, the caller frees the slot.
func (s *slots) take(claimedAhead bool) bool {
	select {
	case s.taken <- struct{}{}:
	case <-time.After(claimsAhead * quickAnswer):
		s.quick.Store(false)
		return false
	}
	if claimedAhead && !s.quick.Load() {
		<-s.taken
		return false
	}
	return true
}

func (s *slots) free(worked bool, took time.Duration) {
	s.quick.Store(worked && took < quickAnswer)
	<-s.taken
}
