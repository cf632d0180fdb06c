package doubt

import (
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// This file has what becomes of a doubt when the clock that timed it is set. The doubt also keeps
// Bird's time of its attempts, which says how long ago they really were.

// ClockSlack is how far two clocks can differ before one counts as having been set. Bird's Date has whole seconds.
const ClockSlack = 2 * time.Second

// Aged begins the doubt as long before now as Bird's clock says, if that is longer. So a key is
// not trusted past its lifetime after our clock has gone back. birdsNow can be zero.
func (s State) Aged(now, birdsNow time.Time) State {
	if s.ByBird.Since.IsZero() || birdsNow.IsZero() {
		return s
	}
	if since := now.Add(s.ByBird.Since.Sub(birdsNow)); s.Since.Sub(since) > ClockSlack {
		s.Since = since
	}
	return s
}

// corrected is [State.Aged] that also ends the doubt as late as Bird's clock says. So the list gets
// its whole wait after our clock has gone forward.
func (s State) corrected(now, birdsNow time.Time) State {
	if s.ByBird.Until.IsZero() || birdsNow.IsZero() {
		return s
	}
	s.ByBird.Until = wire.Earliest(s.ByBird.Until, birdsNow.Add(wire.LockLifetime+ClockSlack)) // one wrong Date must not hold it for good
	if until := now.Add(s.ByBird.Until.Sub(birdsNow)); until.Sub(s.Until) > ClockSlack {
		s.Until = until
	}
	return s.Aged(now, birdsNow)
}

// SpanningByBird is [State.Spanning] for the times by Bird's clock.
func (s State) SpanningByBird(span wire.Span) State {
	s.ByBird = s.ByBird.With(span)
	return s
}

// NoLaterThan takes back the times that are in the future, which a clock that was ahead has left.
func (s State) NoLaterThan(now time.Time) State {
	limit := func(t *time.Time, latest time.Time) {
		if t.After(latest) {
			*t = latest
		}
	}
	if s.Since.Sub(now) > ClockSlack && s.ByBird.Since.IsZero() { // nothing says how old it is
		s.Since = now.Add(-wire.ResendWindow)
	}
	limit(&s.Since, now)
	limit(&s.Ended, now)
	limit(&s.UnreadSince, now)
	limit(&s.Until, now.Add(wire.LockLifetime))
	return s
}
