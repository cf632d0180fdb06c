package pace

import (
	"cmp"
	"slices"
	"time"
)

// probeInterval is how long the line waits for the first answer of a new window
// before it lets another call ask.
const probeInterval = time.Second

// Each machine knows only to the second when a window opens. The first could spend every
// window before another has asked, and the other's calls would all time out. So for
// shareTime, a client that has waited for a window leaves half of its quota alone. It also
// has few calls in flight, as machines that start together all hear of the same quota left.
// Short windows give a latecomer chances enough without that.
const (
	shareTime       = 2 * time.Second
	minSharedWindow = 10 * time.Second
	// sharers is how many machines can have their calls in flight and leave some of that half.
	sharers = 16
)

// bucket is what is known of one policy, and the calls that wait for it.
type bucket struct {
	// limited is false while there is nothing to go by.
	limited bool
	left    int
	resetAt time.Time
	quota   int
	window  time.Duration
	// learnedAt is the pacer's tick of the answer that the above come from.
	learnedAt uint64
	// movedAt is when Bird last served a call, and movedTick is the pacer's tick of that.
	movedAt   time.Time
	movedTick uint64
	// shareUntil ends the time in which some of the quota is left to other machines.
	shareUntil time.Time

	inFlight  int
	nextProbe time.Time
	line      []*waiter // by ticket
	timer     *time.Timer
}

// admit reports whether one more call may go now.
func (b *bucket) admit(now time.Time) bool {
	switch {
	case !b.limited:
		return true
	case b.left > b.inFlight:
		return !b.sharing(now)
	case now.Before(b.resetAt), b.inFlight > 0 && now.Before(b.nextProbe):
		return false
	}
	// Other machines share the new window, so one call asks what is left of it.
	b.nextProbe = now.Add(probeInterval)
	if len(b.line) > 0 && b.window >= minSharedWindow {
		b.shareUntil = now.Add(shareTime)
	}
	return true
}

// sharing reports whether what is left of the quota is held back for other machines.
func (b *bucket) sharing(now time.Time) bool {
	spare := b.left - b.inFlight
	return now.Before(b.shareUntil) && spare > 0 && (spare <= b.quota/2 || b.inFlight > b.quota/2/sharers)
}

// nextOpening returns when admit may say yes, after it has said no.
func (b *bucket) nextOpening(now time.Time) time.Time {
	switch {
	case b.sharing(now):
		return b.shareUntil
	case b.resetAt.After(now):
		return b.resetAt
	}
	return b.nextProbe
}

// hasQuotaLeft reports whether Bird has said so of the current window.
func (b *bucket) hasQuotaLeft(now time.Time) bool {
	return b.limited && b.left > b.inFlight && now.Before(b.resetAt)
}

// dropImpatient releases the calls that cannot wait for their turn.
func (b *bucket) dropImpatient(now time.Time) {
	place := 0
	b.line = slices.DeleteFunc(b.line, func(w *waiter) bool {
		if w.turnAway(b, place, now) {
			return true
		}
		place++
		return false
	})
}

// turnOf returns the earliest time at which a place in the line can be served.
func (b *bucket) turnOf(place int, now time.Time) time.Time {
	over := place - b.left
	if !b.limited || over < 0 {
		return now
	}
	turn := b.resetAt
	if turn.Before(now) {
		turn = now
	}
	if b.quota > 0 {
		turn = turn.Add(time.Duration(over/b.quota) * min(b.window, maxPause))
	}
	return turn
}

// learn takes in the answer to a request that left at the tick started. It
// reports whether the line now has longer to wait.
func (b *bucket) learn(r reading, refused bool, started, tick uint64, now time.Time) (setback bool) {
	// Answers overtake each other. Among those in flight together, the one with
	// the least left is the newest.
	if b.limited && started < b.learnedAt && r.left > b.left {
		return false
	}
	resetAt := now.Add(r.reset)
	// Seconds are rounded up, so within one window the earliest end is the best guess.
	if late := resetAt.Sub(b.resetAt); !refused && b.resetAt.After(now) && late > 0 && late < time.Second {
		resetAt = b.resetAt
	}
	// With no reset given, a window ends no later than its length after its first answer.
	if r.guessed && b.limited && b.resetAt.After(now) && r.left <= b.left {
		resetAt = b.resetAt
	}
	setback = r.left == 0 && (b.left > 0 || resetAt.Sub(b.resetAt) > time.Second/2)
	b.limited, b.left, b.resetAt, b.learnedAt = true, r.left, resetAt, tick
	if r.quota > 0 {
		b.quota, b.window = r.quota, r.window
	}
	return setback
}

func (b *bucket) place(w *waiter) (int, bool) {
	return slices.BinarySearchFunc(b.line, w.ticket, func(other *waiter, ticket uint64) int { return cmp.Compare(other.ticket, ticket) })
}

func (b *bucket) join(w *waiter) int {
	place, _ := b.place(w)
	b.line = slices.Insert(b.line, place, w)
	return place
}

// remove takes out the waiter at a place. Calls mostly leave near the front, so
// that is the side that moves.
func (b *bucket) remove(place int) {
	copy(b.line[1:], b.line[:place])
	b.line[0], b.line = nil, b.line[1:]
}
