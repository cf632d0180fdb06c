package send

import (
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// mostBytes bounds the bodies that a lane has in memory for sending, and again for
	// looking. One request is always let through.
	mostBytes = 24 << 20
	// mostLooks can be under way in a lane. They share their readings of the list.
	mostLooks = 500
)

// room is what a claim may take.
type room struct {
	// requests is by step. sends and quota bound the resends and the first attempts together.
	requests             [model.First + 1]int
	sends, quota         int
	lookBytes, sendBytes int
	// probe is set if the gate is closed. It allows more at gateOpensAt.
	probe, fromTheBack bool
	gateOpensAt        time.Time
	// beyondSlots is how much of sends there are no slots for.
	beyondSlots int
}

func (s *laneState) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gate.Closed()
}

// room works out what the gate, the quota, the pace and memory allow. pressing is set if a
// message is urgent or about to expire.
func (s *laneState) room(row model.Lane, pressing bool, now time.Time) room {
	s.mu.Lock()
	defer s.mu.Unlock()
	allowed, sends := s.gate.Allow(row, pressing, now), s.slots.size()
	if s.slots.quick.Load() && allowed.Firsts == sends && !model.IsBatchLane(s.name) {
		sends *= claimsAhead
		allowed.Firsts = sends
	}

	looks, resends, firsts := s.inFlight[model.Look], s.inFlight[model.Resend], s.inFlight[model.First]
	r := room{
		sends: sends - resends.requests - firsts.requests, quota: row.Quota.Left(),
		lookBytes: mostBytes - looks.bytes, sendBytes: mostBytes - resends.bytes - firsts.bytes,
		probe: s.gate.Closed(), fromTheBack: allowed.FromTheBack, gateOpensAt: allowed.Next, beyondSlots: sends - s.slots.size(),
	}
	if s.unrecorded < mostUnrecorded {
		r.requests[model.Look] = mostLooks - looks.requests
		r.requests[model.Resend] = allowed.Resends - resends.requests
		r.requests[model.First] = allowed.Firsts - firsts.requests
	}
	if now.Before(row.Pace.NextAt) {
		r.requests[model.First] = 0
	} else if row.Pace.Gap > 0 {
		r.requests[model.First] = min(r.requests[model.First], 1)
	}
	return r
}

// left returns how many more requests of a step may be taken.
func (r *room) left(step model.Step) int {
	if step == model.Look {
		return r.requests[step]
	}
	return min(r.requests[step], r.sends, r.quota)
}

// isAhead reports whether the lane holds more than it has slots, with what the claim has taken.
func (r *room) isAhead() bool { return r.sends < r.beyondSlots }

// reserve takes the memory for a request, and reports whether there is enough.
func (r *room) reserve(step model.Step, size int) bool {
	bytes := &r.sendBytes
	if step == model.Look {
		bytes = &r.lookBytes
	}
	if size > *bytes && *bytes < mostBytes {
		return false
	}
	*bytes -= size
	return true
}

func (r *room) use(step model.Step) {
	r.requests[step]--
	if step != model.Look {
		r.sends--
		r.quota--
	}
	if step == model.Resend && r.probe { // then no fresh entry is needed
		r.requests[model.First] = 0
	}
}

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
