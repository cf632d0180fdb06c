package proof

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Clock says who timed a doubt.
type Clock int

// The clocks.
const (
	// ThisCall is our own clock a moment ago, which Bird's Date header corrects.
	ThisCall Clock = iota
	// EarlierCall is our own clock, which may have been set since.
	EarlierCall
	// OtherProcess is a clock that we know nothing of.
	OtherProcess
)

const (
	// allowance covers what correcting a clock by Bird's Date does not.
	allowance = 3 * time.Second
	// wideAllowance is how far a clock may be off unnoticed. It can stop a resend, but proves nothing.
	wideAllowance = 2 * time.Minute
)

// Period is a span of time by someone's clock. It is zero for a request that has no times.
//
// Its methods take times by Bird's clock, and skew, which is how far that is ahead of ours now.
type Period struct {
	From, To time.Time
	Clock    Clock
	// Ahead is how far that clock is known to be ahead of ours, as a database's can be.
	Ahead time.Duration
	// NotBefore, if set, is a time before which all that has the key is known to be another request.
	NotBefore time.Time
	// ByBird is the period by Bird's own clock, as far as that is known. It holds however the other has been set since.
	ByBird wire.Span
}

// ForResends returns the time from a doubt's start for as long as a resend could have been made. Zero stays zero.
func ForResends(doubt wire.Span) wire.Span {
	if !doubt.Since.IsZero() {
		doubt.Until = wire.Latest(doubt.Until, doubt.Since.Add(wire.KeyLifetime))
	}
	return doubt
}

// holds reports whether t is in the period, by Bird's Date.
func (p Period) holds(t time.Time, skew time.Duration) bool {
	return p.holdsByBird(t) || p.fits(t.Add(p.Ahead-skew), allowance)
}

func (p Period) holdsByBird(t time.Time) bool {
	return Period{From: p.ByBird.Since, To: p.ByBird.Until}.fits(t, allowance)
}

// MayHold reports whether t is in the period if a clock is somewhat wrong.
func (p Period) MayHold(t time.Time, skew time.Duration) bool {
	if p.holdsByBird(t) {
		return true
	}
	if t.Add(p.Ahead - skew).Before(p.NotBefore) {
		return false
	}
	// An earlier doubt may have been timed by a clock that was right then.
	return p.fits(t.Add(p.Ahead-skew), wideAllowance) || p.Clock != ThisCall && p.fits(t, wideAllowance)
}

func (p Period) fits(t time.Time, slack time.Duration) bool {
	return !p.From.IsZero() && !t.Before(p.From.Add(-slack)) && !t.After(p.To.Add(slack))
}

// start is the earliest that the period can begin by Bird's clock.
func (p Period) start(skew, slack time.Duration) time.Time {
	if p.From.IsZero() {
		return time.Time{}
	}
	start := wire.Earliest(p.From.Add(skew-p.Ahead), p.ByBird.Since)
	if p.Clock != ThisCall {
		start = wire.Earliest(start, p.From)
	}
	if p.Clock == OtherProcess {
		slack = wideAllowance
	}
	return start.Add(-slack)
}
