package proof

import "time"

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

// Period is a span of time by someone's clock. It is zero for a request that has no times.
type Period struct {
	From, To time.Time
	Clock    Clock
	// Ahead is how far that clock is known to be ahead of ours, as a database's can be.
	Ahead time.Duration
}

// allowance is the slack around the period, for what correcting the clock does not cover.
func (p Period) allowance() time.Duration {
	if p.Clock == OtherProcess {
		return 2 * time.Minute
	}
	return 3 * time.Second
}

// Start is the beginning of the period with its allowance.
func (p Period) Start() time.Time { return p.From.Add(-p.allowance()) }

// readings returns what t, a time by Bird's clock, can be by the period's. skew is how far
// Bird's clock is ahead of ours now. An earlier doubt may have been timed by a clock that was right.
func (p Period) readings(t time.Time, skew time.Duration) (corrected, other time.Time) {
	if corrected = t.Add(p.Ahead - skew); p.Clock == ThisCall {
		return corrected, corrected
	}
	return corrected, t
}

// Holds reports whether t, a time by Bird's clock, is in the period.
func (p Period) Holds(t time.Time, skew time.Duration) bool {
	fits := func(t time.Time) bool { return !t.Before(p.Start()) && !t.After(p.To.Add(p.allowance())) }
	corrected, other := p.readings(t, skew)
	return !p.From.IsZero() && (fits(corrected) || fits(other))
}

// Follows reports whether the period is wholly after t, a time by Bird's clock. It is false
// for an unreadable time.
func (p Period) Follows(t time.Time, skew time.Duration) bool {
	corrected, other := p.readings(t, skew)
	return !t.IsZero() && corrected.Before(p.Start()) && other.Before(p.Start())
}
