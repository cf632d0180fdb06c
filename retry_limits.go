package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// pollInterval is the longest wait between polls of a request in progress.
const pollInterval = 2 * time.Second

// Why a call stops although another attempt might succeed.
var (
	errNoRetries   = errors.New("no retries left")
	errNoKey       = errors.New("it may have taken effect and has no idempotency key, so it is not sent again")
	errNoResend    = errors.New("it may have taken effect, and option.WithoutResend forbids sending it again")
	errPastLimit   = errors.New("the next attempt would start past the time limit")
	errPastContext = errors.New("the next attempt would start past the deadline")
)

// plan returns the wait before the next attempt, or why there is none.
func (c *call) plan(ctx context.Context, v verdict.Verdict) (time.Duration, error) {
	// Losing a race for the quota to another machine is a wait, and not a failure.
	if v.Next == verdict.Retry && !c.place.Outrun {
		c.retries++
	}
	if err := c.unsafeToResend(0); err != nil {
		return 0, err
	}
	if c.retries > c.Settings.MaxRetries || c.Settings.MaxRetries == 0 {
		return 0, errNoRetries
	}
	wait, spread := c.backoff.Next(), time.Duration(0)
	if v.Next == verdict.Poll {
		wait = min(wait, pollInterval)
	}
	if !c.retryAt.IsZero() && (c.apiErr.RetryAfter >= wait || c.place.Ordered) {
		wait = c.apiErr.RetryAfter
		if !c.place.Ordered { // or all who were told the same would come back at once
			spread = rand.N(min(time.Duration(pace.Jitter*float64(wait)), c.Settings.BackoffMax) + 1)
		}
	}
	if c.obstacle(ctx, c.place.Start, wait+spread) == nil {
		return wait + spread, nil
	}
	if err := c.obstacle(ctx, c.place.Start, wait); err != nil {
		return 0, err
	}
	return wait, nil
}

// obstacle says why no attempt may start after wait, if none may.
func (c *call) obstacle(ctx context.Context, start time.Time, wait time.Duration) error {
	if c.attempts > 0 {
		return c.limitReached(ctx, start, wait)
	}
	if err := c.resendBarred(wait); err != nil {
		return err
	}
	return ctx.Err()
}

// askGuards is called after each wait for an attempt. It asks once, and again if the wait for the rate limit was long.
func (c *call) askGuards(ctx context.Context, start time.Time) error {
	if len(c.Settings.Guards) == 0 || !c.allowedAt.IsZero() && wire.Age(c.allowedAt, time.Now()) < doubt.StraightAfter {
		return nil
	}
	if c.question == nil {
		c.question = new(screen.Question)
		*c.question = screen.About(c.Request.Request)
	}
	if objection := c.question.Ask(ctx, c.Settings.Guards); objection != nil {
		return objection
	}
	c.allowedAt = time.Now()
	return c.obstacle(ctx, start, 0) // they can have taken any time
}

// withhold ends a call that a guard has objected to.
func (c *call) withhold(ctx context.Context, objection *screen.Objection) *Error {
	if c.use != nil && c.use.History().IDs != nil { // it went in an earlier call, so it must not be called rejected
		c.setDoubt(c.doubt.With(c.use.History().Known).Resume(time.Now()))
	}
	c.retryAt = wire.Latest(c.retryAt, objection.Until)
	return c.unlessProven(ctx, func() *Error {
		e := c.fail(ctx, objection)
		if objection.Ruling == screen.Refused && !c.doubt.InDoubt() {
			e.Outcome, e.RetryAt = OutcomeRejected, time.Time{}
		}
		return e
	})
}

// limitReached says why the call cannot go on after wait, if it cannot.
func (c *call) limitReached(ctx context.Context, start time.Time, wait time.Duration) error {
	wait = max(wait, 0)
	if err := c.resendBarred(wait); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && wait >= time.Until(deadline) {
		return errPastContext
	}
	if limit := c.Settings.MaxElapsed; wait > wire.KeyLifetime || limit > 0 && wire.Age(start, time.Now())+wait > limit {
		return errPastLimit
	}
	return nil
}

// resendBarred says why an operation in doubt may not be sent after wait, if it may not.
func (c *call) resendBarred(wait time.Duration) error {
	if !c.doubt.InDoubt() {
		return nil
	}
	if err := c.unsafeToResend(wait); err != nil {
		return err
	}
	switch left := wire.ResendWindow - wire.Age(c.doubt.Since, time.Now()); {
	case c.op.Key == "":
		return errNoKey
	case wait >= left && left < time.Minute:
		return ErrKeyExpired
	case c.Settings.NoResend:
		return errNoResend
	case wait >= left:
		return errPastLimit
	}
	return nil
}

// unsafeToResend is nil unless only its key protects the request after wait, and an attempt that is on record may have taken effect.
func (c *call) unsafeToResend(wait time.Duration) error {
	if c.caution.Advice == "" || c.doubt.Ending == doubt.Unrecorded || wire.Age(c.doubt.Since, time.Now())+wait < c.caution.Window {
		return nil
	}
	return fmt.Errorf("%w; %s", ErrUnsafeToResend, c.caution.Advice)
}

func backoffOf(s *settings.Settings) pace.Backoff {
	return pace.Backoff{Initial: s.BackoffInitial, Max: s.BackoffMax}
}

// end returns when a call that is in doubt runs out of time.
func (c *call) end(ctx context.Context) time.Time {
	deadline, _ := ctx.Deadline()
	end := wire.Earliest(deadline, c.place.Start.Add(cmp.Or(c.Settings.MaxElapsed, wire.KeyLifetime)))
	if expiry := c.doubt.Since.Add(wire.ResendWindow); expiry.After(c.start) { // past that, it only looks
		end = wire.Earliest(end, expiry)
	}
	return end
}
