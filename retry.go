package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// call is the state of one run of the retry loop. Its methods are in the files
// whose names start with retry.
type call struct {
	client   *Client
	op       *Operation
	route    route
	settings *settings.Settings
	url      *url.URL
	reader   reader

	// start is what WithMaxElapsed counts from.
	start time.Time
	doubt doubt.State
	// wasInDoubt is set once an attempt of this call has raised doubt, even if that was settled.
	wasInDoubt bool
	attempts   int
	retries    int
	turn       pace.Turn
	quotaWait  time.Duration
	standing   pace.Standing               // after the last attempt
	backoff    *backoff.ExponentialBackOff // nil until the first wait
	search     *search                     // nil until the first look-up

	answer  Response  // the last that there was
	apiErr  *APIError // the last that there was
	failure error     // of the last attempt, apart from its apiErr
	retryAt time.Time
}

func (c *Client) newCall(op *Operation, s *settings.Settings, r reader) (call, error) {
	target, err := apipath.Resolve(c.settings.BaseURL, op.Path)
	if raw, ok := r.(rawReader); ok {
		err = cmp.Or(err, raw.check())
	}
	if err := cmp.Or(err, op.check()); err != nil {
		invalid := invalidCall(op, s, err)
		invalid.op = op
		return call{}, invalid
	}
	started := call{client: c, op: op, route: routeOf(op), settings: s, url: target, reader: r, start: time.Now()}
	if !wire.IsRead(op.Method) {
		started.doubt = doubt.State{Since: op.InDoubtSince, Conflict: op.conflicted}.Resume(started.start)
	}
	return started, nil
}

// run sends op until it is settled or a limit is reached. It is the only retry
// loop: every road to Bird ends here, or in the same steps taken by a [Courier].
func (c *Client) run(ctx context.Context, op *Operation, s *settings.Settings, r reader) error {
	call, err := c.newCall(op, s, r)
	if err != nil {
		return err
	}
	return call.run(ctx)
}

func (c *call) run(ctx context.Context) error { return c.observe(ctx, c.runToEnd) }

func (c *call) runToEnd(ctx context.Context) error {
	failed := c.loop(ctx)
	if into := c.settings.ResponseInto; into != nil {
		*into = c.answer
		into.IdempotencyKey, into.Attempts = c.key(), c.attempts
	}
	if failed != nil {
		return failed
	}
	return nil
}

func (c *call) loop(ctx context.Context) *Error {
	var pause time.Duration
	for {
		if c.mustLook() {
			resendAt := time.Now().Add(pause)
			if proven, err := c.lookUntilClear(ctx, pause); proven {
				return nil
			} else if err != nil {
				return c.giveUp(ctx, err)
			}
			pause = time.Until(resendAt)
		}
		if err := c.awaitTurn(ctx, pause); err != nil {
			return c.giveUp(ctx, err)
		}

		v, report := c.observedAttempt(ctx)
		var stop error
		if v.Next != verdict.Finish {
			report.Wait, stop = c.plan(ctx, v)
			report.Retry = stop == nil
		}
		c.report(ctx, report, stop)

		switch {
		case v.Effect == verdict.Accepted:
			return nil
		case report.Retry:
			pause = report.Wait
		case v.Effect != verdict.Conflict && c.mustLook() && c.lookOnce(ctx):
			return nil
		case stop != nil:
			return c.giveUp(ctx, stop)
		default:
			return c.conclude(ctx, v)
		}
	}
}

// giveUp ends a call that another attempt might have settled.
func (c *call) giveUp(ctx context.Context, why error) *Error {
	e := c.fail(ctx, c.stopCause(ctx, why))
	e.transient = true
	return e
}

// stopCause is nil where the count of attempts, or the context's error, says it all.
func (c *call) stopCause(ctx context.Context, why error) error {
	if errors.Is(why, errNoRetries) || errors.Is(why, ctx.Err()) {
		return nil
	}
	return why
}

// conclude ends a call on an answer that is not worth another attempt.
func (c *call) conclude(ctx context.Context, v verdict.Verdict) *Error {
	if wire.IsRead(c.op.Method) {
		return c.fail(ctx, nil)
	}
	refusal := v.Effect == verdict.Refused || v.Effect == verdict.AccountRefused || v.Effect == verdict.RefusedBefore
	var why error
	if refusal {
		why = explainRefusal(c.route, c.op, c.apiErr)
	}
	e := c.fail(ctx, why)
	switch {
	case v.Effect == verdict.Conflict:
		e.Outcome = OutcomeConflict
	case refusal && !c.doubt.InDoubt():
		e.Outcome = OutcomeRejected
	}
	return e
}

func (c *call) fail(ctx context.Context, why error) *Error {
	var answer error
	if c.apiErr != nil {
		answer = c.apiErr
	}
	e := newError(c.op, answer, c.failure, why, contextError(ctx))
	e.op, e.Attempts, e.RetryAt = c.op, c.attempts, c.retryAt
	return e
}

// contextError matches both ctx.Err() and the cause that the caller gave, if any.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if err == nil || errors.Is(cause, err) {
		return err
	}
	return fmt.Errorf("%w: %w", err, cause)
}
