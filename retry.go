package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/account"
	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// call is the state of one run of the retry loop.
type call struct {
	attempt.Request
	client  *Client
	account *account.Account
	op      *Operation
	caution channel.Caution
	start   time.Time
	// timeout is that of an attempt, unless it is zero.
	timeout time.Duration

	doubt doubt.State
	// wasInDoubt is set once an attempt of this call has raised doubt, even if that was settled.
	wasInDoubt bool
	attempts   int
	retries    int
	place      attempt.Place
	backoff    pace.Backoff
	// lastBegan is when the last attempt did, and lookedAt when the list last allowed one.
	lastBegan, lookedAt time.Time
	search              *lookup.Search // nil until it is in doubt
	use                 *account.Use   // nil unless the client remembers its key
	gotIDs              []string       // by an earlier call with equal bytes
	permit              func() error   // nil but for a queue's sender
	job                 *jobRun        // nil but for a run of a job
	// question is nil until the guards are asked. allowedAt is when they allowed the coming attempt.
	question  *screen.Question
	allowedAt time.Time

	answer  Response  // the last that there was
	apiErr  *APIError // the last that there was
	failure error     // of the last attempt, apart from its apiErr
	retryAt time.Time
	// declined is set if the last answer is a 2xx that says no.
	declined *channel.Decline
}

func (c *Client) newCall(op *Operation, s *settings.Settings, reading attempt.Reading) (call, error) {
	target, err := apipath.Resolve(c.settings.BaseURL, op.Path)
	if err := cmp.Or(err, op.check()); err != nil {
		return call{}, invalidOperation(op, s, err)
	}
	request, now := op.request(), time.Now()
	started := call{
		Request: attempt.Request{
			Request: request, Reading: reading, URL: target, Route: channel.RouteOf(request), Settings: s, Conceal: bridge.SecretsOf(op).Conceal,
		},
		client: c, account: c.accountOf(s.Header), op: op, start: now, place: attempt.Place{Start: now}, backoff: backoffOf(s),
	}
	if !s.NoPacing {
		started.Pacer = started.account.Pacer
	}
	started.caution = started.Route.Caution(request.Body)
	if !s.FixedTimeout {
		started.timeout = started.caution.Timeout
	}
	if acceptance := started.Route.Acceptance(); acceptance != nil {
		started.Expect, started.Undecoded = acceptance, false
	}
	if wire.IsRead(op.Method) {
		started.Key = ""
	} else {
		started.doubt = op.known().MayHaveGoneAt(s.InDoubtSince).Resume(now)
	}
	return started, nil
}

// run sends op until it is settled or a limit is reached, and returns the call as it
// ended. Every road to Bird ends here, or in the same steps taken one at a time.
func (c *Client) run(ctx context.Context, op *Operation, s *settings.Settings, reading attempt.Reading) (call, error) {
	return c.runWith(ctx, op, s, reading, nil)
}

// lastWord can replace the loop's error, which can be nil. It gets a copy of the call, so that no other needs the heap.
type lastWord func(call, *Error) *Error

// runWith is run with a last word, which can be nil.
func (c *Client) runWith(ctx context.Context, op *Operation, s *settings.Settings, reading attempt.Reading, last lastWord) (call, error) {
	call, err := c.newCall(op, s, reading)
	if err != nil {
		return call, err
	}
	err = call.conduct(ctx, func(ctx context.Context) *Error {
		failed := call.loop(ctx)
		if last != nil {
			failed = last(call, failed)
		}
		return failed
	})
	return call, err
}

// conduct has a call take its steps, and tells all who want to know how it ended.
func (c *call) conduct(ctx context.Context, steps func(context.Context) *Error) error {
	accepted := false // and stays so after a panic
	if c.recall() {
		defer func() { c.remember(accepted) }()
	}
	err := c.observed(ctx, func(ctx context.Context) error {
		if failed := steps(ctx); failed != nil {
			return failed
		}
		return nil
	})
	accepted = err == nil
	if into := c.Settings.ResponseInto; into != nil {
		*into = c.answer
		into.IdempotencyKey, into.Attempts = c.Key, c.attempts
		if c.Conceal != nil && !c.Undecoded { // the result has what is secret
			into.Body = []byte(c.Conceal(string(into.Body)))
		}
	}
	return err
}

// readOnce makes one attempt at a read, which does not wait for the rate limit. The caller tells the hook.
func (c *Client) readOnce(ctx context.Context, path string, s *settings.Settings, reading attempt.Reading, timeout time.Duration) (*call, attempt.Result) {
	read, err := c.newCall(&Operation{Method: http.MethodGet, Path: path}, s, reading)
	result := attempt.Result{NotMade: err}
	if err != nil {
		return &read, result
	}
	read.Pacer, read.timeout = nil, timeout
	_ = read.observed(ctx, func(ctx context.Context) error {
		result = read.attempt(ctx, 0)
		if result.Verdict.Effect != verdict.Accepted {
			return read.fail(ctx, result.NotMade)
		}
		return nil
	})
	return &read, result
}

// observed runs work as one call of the observer's, if there is one.
func (c *call) observed(ctx context.Context, work func(context.Context) error) error {
	if c.Settings.Observer == nil {
		return work(ctx)
	}
	ctx, end := c.Settings.Observer.Call(ctx, c.Observed())
	err := work(ctx)
	end(observe.End{
		Err: err, Attempts: c.attempts, QuotaWait: c.place.Waited(),
		Replayed: c.answer.Replayed, Reconciled: c.answer.Reconciled, PossibleDuplicate: c.answer.PossibleDuplicate,
	})
	return err
}

// loop looks, sends and waits until the call is settled, or can do no more.
func (c *call) loop(ctx context.Context) *Error {
	if c.doubt.InDoubt() {
		if barred := c.resendBarred(0); barred != nil {
			return c.unlessProven(ctx, func() *Error { return c.giveUp(ctx, barred) })
		}
	}
	var pause time.Duration
	for {
		if c.doubt.InDoubt() {
			resendAt := time.Now().Add(pause)
			standing := c.standing(ctx, resendAt, false)
			if c.place.Ordered { // that pause is spent in line, and another look follows it
				standing.ResendAt = time.Now()
			}
			switch action, obstacle := c.look(ctx, standing, standing.End); action {
			case doubt.Accept:
				return nil
			case doubt.Stop, doubt.Look:
				return c.giveUp(ctx, causesOf(obstacle, c.stopCause(ctx, c.resendBarred(0))))
			default:
				pause = time.Until(resendAt)
			}
		}
		result := c.attempt(ctx, pause)
		if errors.Is(result.NotMade, errLookAgain) {
			pause = 0
			continue
		}
		if objection, objected := result.NotMade.(*screen.Objection); objected { //nolint:errorlint // It is never wrapped.
			return c.withhold(ctx, objection)
		}
		if result.NotMade != nil {
			return c.giveUp(ctx, result.NotMade)
		}

		v, report := result.Verdict, c.Report(c.attempts, &result)
		var stop error
		if v.Next != verdict.Finish {
			if report.Wait, stop = c.plan(ctx, v); stop != nil {
				report.Reason += "; " + stop.Error()
			}
			report.Retry = stop == nil
		}
		c.Tell(ctx, report)

		switch {
		case v.Effect == verdict.Accepted:
			return nil
		case report.Retry:
			pause = report.Wait
		case stop != nil:
			return c.unlessProven(ctx, func() *Error { return c.giveUp(ctx, stop) })
		default:
			return c.unlessProven(ctx, func() *Error { return c.conclude(ctx, v) })
		}
	}
}

// unlessProven gives a call that will not be resent a last chance of proof, before it fails.
func (c *call) unlessProven(ctx context.Context, fail func() *Error) *Error {
	if c.doubt.InDoubt() {
		standing := c.standing(ctx, time.Now().Add(c.Settings.BackoffInitial), true)
		if action, _ := c.look(ctx, standing, standing.End); action == doubt.Accept {
			return nil
		}
	}
	return fail()
}

// attempt sends the request once after a pause, and takes in the result.
func (c *call) attempt(ctx context.Context, pause time.Duration) attempt.Result {
	atMostOnce := !wire.IsRead(c.Method) && (c.Settings.NoResend || c.caution.Never())
	result := c.client.sender.Do(ctx, &c.Request, attempt.Plan{
		Number: c.attempts + 1, Pause: pause, Place: c.place, DoubtSince: c.doubt.Since, Permit: c.permit, Timeout: c.timeout,
		CanRetry:   c.retries < c.Settings.MaxRetries && (wire.IsRead(c.Method) || c.Key != "" && !atMostOnce),
		AtMostOnce: atMostOnce,
	}, func(start time.Time, hasTurn bool) error {
		if err := c.obstacle(ctx, start, 0); err != nil {
			return err
		}
		if err := c.askGuards(ctx, start); err != nil {
			return err
		}
		if hasTurn && c.job != nil {
			if err := c.noteSending(ctx); err != nil {
				return err
			}
		}
		return c.lookAgain(ctx)
	})
	c.place, c.allowedAt = result.Place, time.Time{}
	if result.NotMade != nil {
		c.retryAt = cmp.Or(result.RetryAt, c.retryAt)
		return result
	}
	c.attempts++
	c.failure, c.retryAt, c.lastBegan = result.Failure, result.RetryAt, result.Began
	if c.declined = result.Declined; c.declined != nil {
		c.failure, c.apiErr = declinedError(c.declined), nil
	}
	if result.Response.Status != 0 {
		c.answer = result.Response
	}
	if result.Unexpected.Err != nil {
		c.apiErr = asAPIError(result.Unexpected.Err)
	}
	if result.Verdict.Effect == verdict.Accepted {
		c.client.hasReachedBird.Store(true)
	}
	if !wire.IsRead(c.Method) {
		c.updateDoubt(&result)
	}
	return result
}

// ended describes an attempt to the state machine.
func (c *call) ended(result *attempt.Result) doubt.Attempt {
	v := result.Verdict
	ended := doubt.Attempt{
		Verdict: v, Began: result.Began, Ended: result.Ended, Replayed: result.Response.Replayed, Resent: result.Resent,
		NeverAcceptable: v.Effect == verdict.RefusedBefore && c.Route.NeverAcceptable(c.Body, result.Response.Status, result.Unexpected.Code),
	}
	if v.Effect == verdict.Maybe || result.Resent {
		ended.BeganByBird = c.client.sender.BirdsTime(result.Began)
	}
	return ended
}

func (c *call) updateDoubt(result *attempt.Result) {
	effect := result.Verdict.Effect
	c.wasInDoubt = c.wasInDoubt || result.Resent || effect == verdict.Maybe
	c.setDoubt(c.doubt.After(c.ended(result)))
	if effect == verdict.Accepted {
		c.answer.PossibleDuplicate = c.doubt.MayBeDouble
		c.noteAcceptance(result)
	}
}

// setDoubt also records the state for the next call, in the operation and under the key.
func (c *call) setDoubt(known doubt.State) {
	c.doubt, *bridge.RecordOf(c.op), c.op.InDoubtSince = known, known.Record, known.Since.UTC()
	c.op.assumedDoubt = false
	if c.use != nil {
		c.use.Note(known.Record)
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
	refusal := v.Effect == verdict.Refused || v.Effect == verdict.RefusedBefore
	var why error
	if refusal {
		why = causesOf(c.Route.Explain(c.Body, c.answer.Status)...)
	}
	e := c.fail(ctx, why)
	switch {
	case v.Effect == verdict.Conflict:
		e.Outcome = OutcomeConflict
	case c.declined != nil && c.declined.Partial:
		e.Outcome = OutcomePartial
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
