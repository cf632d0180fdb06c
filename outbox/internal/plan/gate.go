package plan

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// holdAfter is how many failures in a row close a gate.
	holdAfter = 5

	// A probe that cannot add to the entries in doubt is cheap. One that can is costly.
	firstCheapProbe, lastCheapProbe   = time.Second, 30 * time.Second
	firstCostlyProbe, lastCostlyProbe = 2 * time.Second, 15 * time.Minute
	// pressingProbe is the longest interval while a message is urgent or about to expire.
	pressingProbe = 45 * time.Second
	// readInterval is that of the reads by which a closed gate learns that Bird is back.
	readInterval = 5 * time.Second

	// splitMemory is how long a gate remembers that splitting a batch did not help.
	splitMemory = time.Hour
)

// Signal is what one attempt shows about Bird.
type Signal int

// The signals.
const (
	NoSignal   Signal = iota // none was made, or the quota is spent
	Works                    // Bird took the message, or judged it
	LeftDoubt                // it may have taken effect
	Down                     // it failed, and ran nothing
	BadAccount               // Bird refused the account
)

// Signal returns that of an attempt.
func (a Attempt) Signal() Signal {
	switch effect := a.Result.Effect; {
	case !a.Made || a.keepsItsPlace() || a.halves():
		return NoSignal
	case a.AccountTrouble:
		return BadAccount
	case effect == verdict.Maybe:
		return LeftDoubt
	case effect == verdict.Nothing:
		return Down
	}
	return Works
}

// Gate keeps an outage from spreading doubt. After a few failures in a row it closes one
// worker's side of a lane, and lets through only probes. It widens again as sends succeed.
type Gate struct {
	// width is how many first attempts can be in flight, up to most.
	width, most int
	failures    int
	// last is what the last of those failures was.
	last model.Trouble
	// heardAt is when an attempt of this worker's last showed anything, or it heeded another's.
	heardAt time.Time

	// The rest is for a closed gate.
	nextResend, nextFresh, nextRead time.Time
	cheapWait, costlyWait           time.Duration
	lastFresh                       time.Time
	freshProbes                     int
	// readsFail is set if the last read did. hopeful is set from a sign of recovery to the next probe.
	readsFail, hopeful bool

	// splitSize is the size of the last batch that was split on a guess, if nothing has worked since.
	splitSize int
	splitAt   time.Time
}

// NewGate returns an open one, for so many sends at once.
func NewGate(most int) Gate { return Gate{width: most, most: most} }

// Closed reports whether only probes go.
func (g *Gate) Closed() bool { return g.failures >= holdAfter }

// Trouble is what holds the lane, as far as this worker knows.
func (g *Gate) Trouble() model.Trouble {
	if g.last.Hold == model.HoldOutage && !g.Closed() {
		return model.Trouble{}
	}
	return g.last
}

// Allowance is how many requests may be in flight.
type Allowance struct {
	Resends, Firsts int
	// FromTheBack asks for the request that is last in line, in case those in front are the
	// ones that fail.
	FromTheBack bool
	// Next is when a closed gate allows more.
	Next time.Time
}

// Allow returns the allowance now. pressing is set if a message is urgent or about to expire.
func (g *Gate) Allow(lane model.Lane, pressing bool, now time.Time) Allowance {
	if !g.Closed() {
		return Allowance{Resends: g.most, Firsts: g.width}
	}
	nextFresh := g.nextFresh
	if !g.hopeful {
		nextFresh = wire.Latest(nextFresh, lane.ProbeAt)
	}
	if pressing {
		nextFresh = wire.Earliest(nextFresh, g.lastFresh.Add(pressingProbe))
	}
	a := Allowance{FromTheBack: g.freshProbes%2 == 1}
	if now.Before(g.nextResend) {
		a.Next = g.nextResend
	} else {
		a.Resends = 1
	}
	if now.Before(nextFresh) {
		a.Next = wire.Earliest(a.Next, nextFresh)
	} else {
		a.Firsts = 1
	}
	return a
}

// Observe takes in the end of an attempt. probe is set if the gate was closed when it began.
func (g *Gate) Observe(a Attempt, probe bool, now time.Time) {
	signal := a.Signal()
	switch signal {
	case NoSignal:
		return
	case Works:
		g.failures, g.splitSize = 0, 0
		g.width = min(g.width+1, g.most)
		g.last, g.heardAt = model.Trouble{}, now
		return
	case LeftDoubt, Down, BadAccount:
		g.last, g.heardAt = troubleOf(a), now
	}
	g.failures++
	if g.failures == holdAfter {
		g.close(signal, now)
	}
	if !probe || !g.Closed() {
		return
	}

	g.cheapWait = min(2*g.cheapWait, lastCheapProbe)
	if a.Before.InDoubt() {
		g.nextResend = now.Add(g.cheapWait)
		if g.readsFail { // then the fault is not in this entry, and a fresh one would show no more
			g.nextFresh, g.lastFresh = wire.Latest(g.nextFresh, now.Add(2*g.cheapWait)), now
		}
		return
	}
	g.nextFresh, g.lastFresh, g.hopeful = now.Add(g.cheapWait), now, false
	g.freshProbes++
	if signal == LeftDoubt {
		g.costlyWait = min(2*g.costlyWait, lastCostlyProbe)
		g.nextFresh = now.Add(g.costlyWait)
	}
}

func troubleOf(a Attempt) model.Trouble {
	t := model.Trouble{Hold: model.HoldOutage, Cause: Cause(a.Failure)}
	if a.Status == http.StatusTooManyRequests {
		t.Hold = model.HoldQuota
	} else if a.AccountTrouble {
		t.Hold = model.HoldAccount
	}
	return t
}

// Cause names a failure without quoting anything of a message.
func Cause(f *model.Failure) string {
	if f == nil || f.StatusCode == 0 {
		return "no answer"
	}
	return strings.TrimSpace(fmt.Sprint(f.StatusCode, " ", http.StatusText(f.StatusCode), " ", f.Code))
}

func (g *Gate) close(signal Signal, now time.Time) {
	g.width, g.freshProbes, g.cheapWait, g.costlyWait = 1, 0, firstCheapProbe, firstCostlyProbe
	g.nextResend, g.nextFresh, g.nextRead, g.lastFresh = now.Add(g.cheapWait), now.Add(g.cheapWait), now, now
	g.readsFail, g.hopeful = false, false
	if signal == LeftDoubt {
		g.nextFresh = now.Add(g.costlyWait)
	}
}

// Heed takes in what another worker has found since this one last heard from Bird. Its
// outage closes the gate, and its success is reason to probe at once.
func (g *Gate) Heed(lane model.Lane, now time.Time) {
	if !lane.TroubleAt.After(g.heardAt) {
		return
	}
	g.heardAt = lane.TroubleAt
	switch {
	case lane.Trouble.Hold == model.HoldOutage && !g.Closed():
		g.failures, g.last = holdAfter, lane.Trouble
		g.close(LeftDoubt, now)
		g.readsFail = true // the fault may be that worker's own, so a read that succeeds is news
	case lane.Trouble.Hold == "" && g.Closed():
		g.probeAtOnce(now)
	}
}

// Publish returns the lane with what this worker knows.
func (g *Gate) Publish(lane model.Lane, now time.Time) model.Lane {
	if trouble := g.Trouble(); trouble != lane.Trouble && (g.failures == 0 || trouble.Hold != "") {
		lane.Trouble, lane.TroubleAt, g.heardAt = trouble, now, now
	}
	lane.ProbeAt = time.Time{}
	if g.Closed() {
		lane.ProbeAt = g.nextFresh
	}
	return lane
}

func (g *Gate) probeAtOnce(now time.Time) {
	g.nextResend, g.nextFresh, g.hopeful = now, now, true
}

// TakeRead reports whether it is time to read, which costs no doubt.
func (g *Gate) TakeRead(now time.Time) bool {
	if !g.Closed() || g.last.Hold != model.HoldOutage || now.Before(g.nextRead) {
		return false
	}
	g.nextRead = now.Add(readInterval)
	return true
}

// ObserveRead takes in whether Bird answered a read.
func (g *Gate) ObserveRead(answered bool, now time.Time) {
	if answered && g.readsFail {
		g.probeAtOnce(now)
	}
	g.readsFail = !answered
}

// MaySplit decides on a batch whose refusal could be about one message, or about the
// account. If nothing has worked since the last such split, only a batch of half that size
// is split. So a revoked key costs one batch a few halvings, and the others nothing.
func (g *Gate) MaySplit(size int, now time.Time) bool {
	if g.splitSize != 0 && size > (g.splitSize+1)/2 && now.Sub(g.splitAt) < splitMemory {
		return false
	}
	g.splitSize, g.splitAt = size, now
	return true
}
