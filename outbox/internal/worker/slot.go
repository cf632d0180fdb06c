package worker

import (
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// While Bird answers about as quickly as the database commits, a lane would spend half of its
// time waiting for its next claim. So then it claims more than it can send at once. It gives
// back what is left of that as soon as an answer is slow or bad.
const (
	quickAnswer = 50 * time.Millisecond
	// claimsAhead is how many times its slots a quick lane may hold.
	claimsAhead = 4
)

// isAhead reports whether leases are waiting for a slot. Each wakes the lane when it ends.
func (l *lane) isAhead() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inFlight[model.First].requests+l.inFlight[model.Resend].requests > cap(l.slots)
}

// takeSlot waits until the lane may make one more send, and reports whether it is to be made.
// If so, the caller frees the slot.
func (l *lane) takeSlot(held *lease) bool {
	select {
	case l.slots <- struct{}{}:
	case <-time.After(claimsAhead * quickAnswer):
		l.locked(func() { l.quick = false })
		return false
	}
	var wanted bool
	if l.locked(func() { wanted = l.quick || !held.ahead }); !wanted {
		l.freeSlot()
	}
	return wanted
}

func (l *lane) freeSlot() { <-l.slots }

// giveBack returns the result of a lease that got no slot. The request keeps its place in line.
func (l *lane) giveBack(held *lease) *result {
	l.locked(func() { l.news.unspent++ })
	r, unmade := held.result(), plan.Attempt{Before: held.before, LaneWaits: true}
	r.ifHeld = func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Attempted(p, unmade, m) }
	return r
}
