package plan

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// mostReads can be in flight for one list.
	mostReads = 32
	// routineReads can start in a second, however large the quota is.
	routineReads = 20
	// Reads count as down after so many failures in a row, or after failing for so long.
	downAfter, downAfterTime = 3, 5 * time.Second
	// probeReads are made each second while they are down.
	probeReads = 4
	// longestQuotaWait is a window of Bird's. A quota that comes back later counts as a failure.
	longestQuotaWait = time.Minute + 5*time.Second
)

// keptBack is the share of a quota, in percent, that the reads of each urgency leave to others:
// to those that matter more, to look-ups and to the application.
var keptBack = map[model.Urgency]int{model.Decisive: 10, model.Close: 25, model.Routine: 50}

// ReadGate keeps one worker's reads of delivery statuses in one list within the quota. While they fail,
// it lets only a few through, and has the rest fail without being made. So the minute that
// a fallback waits for a reading is the same for ten of them and for ten thousand.
type ReadGate struct {
	inFlight int
	// answered is set once Bird has had the chance to state a quota.
	answered bool

	failures     int
	failingSince time.Time
	failure      ReadResult

	nextProbe, nextRoutine time.Time
}

// ReadAllowance says what to do with the reads that are due.
type ReadAllowance struct {
	Reads int
	// Rest is the result of any more, and NotMade if they are to wait.
	Rest ReadResult
	// Next is when more are allowed, if no read in flight ends before.
	Next time.Time
}

// InFlight counts the reads that have begun and not ended.
func (g *ReadGate) InFlight() int { return g.inFlight }

func (g *ReadGate) isDown(now time.Time) bool {
	return g.failures >= downAfter || g.failures > 0 && now.Sub(g.failingSince) >= downAfterTime
}

// Allow returns the allowance now. allInFlight counts the reads of every list, as they can share a quota.
func (g *ReadGate) Allow(urgency model.Urgency, quota Statement, allInFlight int, now time.Time) ReadAllowance {
	a := ReadAllowance{Reads: mostReads - g.inFlight}
	limit := func(most int, notBefore time.Time) {
		a.Reads = min(a.Reads, most)
		if now.Before(notBefore) {
			a.Reads, a.Next = 0, wire.Latest(a.Next, notBefore)
		}
	}
	failing := g.isDown(now)
	if failing {
		limit(probeReads, g.nextProbe)
	}
	if urgency == model.Routine {
		limit(routineReads, g.nextRoutine)
	}

	switch spare, farOff := quota.Left-allInFlight, quota.ResetAt.Sub(now) > longestQuotaWait; {
	case quota.ResetAt.IsZero() && g.answered:
	case !quota.ResetAt.After(now): // one read asks what the window has
		a.Reads = min(a.Reads, 1-g.inFlight)
	case farOff && urgency == model.Decisive:
		a.Reads, failing = min(a.Reads, spare), failing || quota.Left == 0
	default:
		spare -= quota.Size * keptBack[urgency] / 100
		a.Reads = min(a.Reads, spare)
		if spare <= 0 {
			a.Next, failing = quota.ResetAt, failing && now.Sub(g.failingSince) > longestQuotaWait
		}
	}
	a.Reads = max(a.Reads, 0)
	if failing && urgency != model.Routine {
		a.Rest = Failed
		if g.failure == Forbidden {
			a.Rest = Forbidden
		}
	}
	return a
}

// Begin notes that some reads have.
func (g *ReadGate) Begin(urgency model.Urgency, reads int, now time.Time) {
	g.inFlight += reads
	if urgency == model.Routine {
		g.nextRoutine = now.Add(time.Duration(reads) * time.Second / routineReads)
	}
	g.nextProbe = now.Add(time.Duration(min(reads, probeReads)) * time.Second / probeReads)
}

// End takes in what Bird answered to a read. It returns true once for each time that reads go down.
func (g *ReadGate) End(result ReadResult, began time.Time) bool {
	g.inFlight--
	switch result {
	case NotMade:
	case Forbidden, Failed:
		g.answered, g.failures, g.failingSince, g.failure = true, g.failures+1, wire.Earliest(g.failingSince, began), result
	default:
		g.answered, g.failures, g.failingSince, g.failure = true, 0, time.Time{}, NotMade
	}
	return g.failures == downAfter && result != NotMade
}
