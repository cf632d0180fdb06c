package outbox

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	// holdAfter is how many failures in a row hold a lane.
	holdAfter = 5

	// A probe that cannot add to the entries in doubt is cheap. One that can is not.
	firstCheapProbe, lastCheapProbe   = time.Second, 30 * time.Second
	firstCostlyProbe, lastCostlyProbe = 2 * time.Second, 15 * time.Minute

	// splitMemory is how long a lane remembers that splitting a batch did not help.
	splitMemory = time.Hour
)

// signal is what one step with a request shows about Bird.
type signal int

const (
	signalNone     signal = iota // no request was made, or the quota is spent
	signalWorks                  // Bird took the message, or judged it
	signalUnknown                // the attempt left doubt
	signalDown                   // the attempt failed, and ran nothing
	signalAccount                // Bird refused the account
	signalListUp                 // the list was read, and nothing was sent
	signalListDown               // the list could not be read, and nothing was sent
)

// gate keeps an outage from spreading doubt. After a few failures in a row it holds
// its lane, and lets through only probes. It widens again as sends succeed.
type gate struct {
	// width is how many first attempts can be in flight, up to most.
	width, most int
	failures    int
	// trouble is what the last of those failures was.
	trouble laneHold

	// While the lane is held, these are the times of the next probes.
	nextResend, nextFresh time.Time
	cheapWait, costlyWait time.Duration
	freshProbes           int
	// resendFailed is set if one has, since a fresh probe was last considered.
	resendFailed bool
	listDown     bool

	// splitSize is the size of the last batch that was split on a guess, if nothing has worked since.
	splitSize int
	splitAt   time.Time
}

func (g *gate) held() bool { return g.failures >= holdAfter }

// allowance returns how many resends and how many first attempts may be in flight.
func (g *gate) allowance(now time.Time) (resends, fresh int) {
	if !g.held() {
		return g.most, g.width
	}
	if !now.Before(g.nextResend) {
		resends = 1
	}
	if !now.Before(g.nextFresh) {
		fresh = 1
	}
	return resends, fresh
}

// observe takes in the result of one claim.
func (g *gate) observe(s signal, c *claim, now time.Time) {
	switch s {
	case signalNone:
		return
	case signalWorks:
		g.failures, g.width, g.splitSize, g.listDown = 0, min(g.width+1, g.most), 0, false
		return
	case signalListUp, signalListDown:
		g.listDown = s == signalListDown
		if !g.listDown {
			return
		}
	case signalUnknown, signalDown, signalAccount:
		g.resendFailed = g.resendFailed || c.inDoubt()
		if g.failures++; g.failures == holdAfter {
			g.hold(s, now)
		}
	}
	if !c.probe || !g.held() {
		return
	}

	g.cheapWait = min(2*g.cheapWait, lastCheapProbe)
	switch {
	case c.inDoubt():
		g.nextResend = now.Add(g.cheapWait)
	case s == signalUnknown:
		g.costlyWait = min(2*g.costlyWait, lastCostlyProbe)
		g.nextFresh, g.freshProbes = now.Add(g.costlyWait), g.freshProbes+1
	default:
		g.nextFresh, g.freshProbes = now.Add(g.cheapWait), g.freshProbes+1
	}
}

// noteTrouble keeps the kind of the last failure, for Stats.
func (g *gate) noteTrouble(s signal, f *Failure) {
	if s == signalWorks {
		g.trouble = laneHold{}
	}
	if f == nil || s != signalAccount && s != signalUnknown && s != signalDown {
		return
	}
	g.trouble = laneHold{HoldOutage, "no answer"}
	if f.StatusCode != 0 {
		g.trouble.cause = strings.TrimSpace(fmt.Sprint(f.StatusCode, " ", http.StatusText(f.StatusCode), " ", f.Code))
	}
	if f.StatusCode == http.StatusTooManyRequests {
		g.trouble.why = HoldQuota
	} else if s == signalAccount {
		g.trouble.why = HoldAccount
	}
}

func (g *gate) hold(s signal, now time.Time) {
	g.width, g.freshProbes, g.cheapWait, g.costlyWait = 1, 0, firstCheapProbe, firstCostlyProbe
	g.nextResend, g.nextFresh = now.Add(g.cheapWait), now.Add(g.cheapWait)
	if s == signalUnknown {
		g.nextFresh = now.Add(g.costlyWait)
	}
}

// maySplit decides on a batch whose refusal could be about one message, or about
// the account. If nothing has worked since the last such split, only a batch of
// half that size is split. So a revoked key costs one batch a few halvings, and the others nothing.
func (g *gate) maySplit(size int, now time.Time) bool {
	if g.splitSize != 0 && size > (g.splitSize+1)/2 && now.Sub(g.splitAt) < splitMemory {
		return false
	}
	g.splitSize, g.splitAt = size, now
	return true
}
