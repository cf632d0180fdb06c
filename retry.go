package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/idemkey"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/transport"
)

// pollInterval is the longest wait between polls of a request in progress.
const pollInterval = 2 * time.Second

// Why a call stops although another attempt might succeed.
var (
	errNoRetries   = errors.New("no retries left")
	errNoKey       = errors.New("it may have taken effect and has no idempotency key, so it is not sent again")
	errPastLimit   = errors.New("the next attempt would start past the time limit")
	errPastContext = errors.New("the next attempt would start past the deadline")
)

// call is the state of one run of the retry loop.
type call struct {
	client   *Client
	op       *Operation
	settings *settings.Settings
	url      *url.URL
	reader   reader

	start time.Time
	// doubt mirrors op.InDoubtSince, with a monotonic reading if it arose here.
	doubt    time.Time
	attempts int
	retries  int
	turn     pace.Turn
	backoff  *backoff.ExponentialBackOff // nil until the first retry

	answer  Response  // the last that there was
	apiErr  *APIError // the last that there was
	failure error     // of the last attempt, apart from its apiErr
	retryAt time.Time
}

// run sends op until it is settled or a limit is reached. It is the only retry
// loop: every road to Bird ends here.
func (c *Client) run(ctx context.Context, op *Operation, s *settings.Settings, r reader) error {
	target, err := apipath.Resolve(c.settings.BaseURL, op.Path)
	if raw, ok := r.(rawReader); ok {
		err = cmp.Or(err, raw.check())
	}
	if err := cmp.Or(err, op.check()); err != nil {
		refusal := refuse(op, s, err)
		refusal.op = op
		return refusal
	}

	call := call{client: c, op: op, settings: s, url: target, reader: r, start: time.Now()}
	if !isRead(op.Method) {
		call.doubt = op.InDoubtSince
	}
	failed := call.loop(ctx)
	if s.ResponseInto != nil {
		*s.ResponseInto = call.answer
		s.ResponseInto.IdempotencyKey, s.ResponseInto.Attempts = call.key(), call.attempts
	}
	if failed != nil {
		return failed
	}
	return nil
}

func (c *call) loop(ctx context.Context) *Error {
	var pause time.Duration
	for {
		if err := c.awaitTurn(ctx, pause); err != nil {
			return c.giveUp(ctx, err)
		}
		v, report := c.attempt(ctx)
		var stop error
		if v.next != finish {
			report.Wait, stop = c.plan(ctx, v)
			report.Retry = stop == nil
		}
		c.report(ctx, report, stop)

		switch {
		case v.effect == accepted:
			return nil
		case v.next == finish:
			return c.conclude(ctx, v)
		case stop != nil:
			return c.giveUp(ctx, stop)
		}
		pause = report.Wait
	}
}

// attempt sends the operation once, and records what that changes.
func (c *call) attempt(ctx context.Context) (verdict, Attempt) {
	c.attempts++
	began := time.Now()
	result := c.client.sender.Send(ctx, c.request())

	var apiErr *APIError
	c.failure, c.retryAt = result.Err, time.Time{}
	if result.Status != 0 {
		if succeeded(result.Status) && result.Err == nil {
			c.failure = c.reader.read(result.Response)
		}
		if !succeeded(result.Status) || errors.Is(c.failure, errUnexpectedBody) {
			apiErr = parseAPIError(result.Response, c.settings.APIKey())
			c.apiErr, result.RequestID = apiErr, apiErr.RequestID
			if apiErr.RetryAfter > 0 {
				c.retryAt = time.Now().Add(apiErr.RetryAfter)
			}
		}
		c.answer = result.Response
	}

	c.endTurn(result.Response, apiErr)

	v := judge(c.op, result, apiErr, c.failure)
	switch {
	case isRead(c.op.Method):
	case v.effect == disproved:
		c.doubt, c.op.InDoubtSince = time.Time{}, time.Time{}
	case v.effect == maybe, v.effect == accepted, result.Resent:
		c.doubt = earliest(c.doubt, began)
		c.op.InDoubtSince = c.doubt.UTC()
	}

	report := Attempt{
		Number: c.attempts, Method: c.op.Method, Path: c.op.endpoint(), IdempotencyKey: c.key(),
		Status: result.Status, RequestID: result.RequestID, Replayed: result.Replayed,
		Duration: time.Since(began), Err: c.failure, Reason: v.reason,
	}
	if apiErr != nil {
		report.Code, report.Err = apiErr.Code, apiErr
	}
	return v, report
}

func (c *call) key() string {
	if isRead(c.op.Method) {
		return ""
	}
	return c.op.Key
}

func (c *call) request() transport.Request {
	header := c.client.header()
	maps.Copy(header, c.settings.Header)
	if c.op.ContentType != "" {
		header["Content-Type"] = []string{c.op.ContentType}
	}
	timeout := c.settings.Timeout
	if key := c.key(); key != "" {
		header[idemkey.Header] = []string{key}
		if !c.doubt.IsZero() { // not even a slow attempt may outlive the key
			timeout = min(cmp.Or(timeout, keyLifetime), keyLifetime-age(c.doubt))
		}
	}
	return transport.Request{Method: c.op.Method, URL: c.url, Header: header, Body: c.op.Body, Timeout: timeout}
}

// plan returns the wait before the next attempt, or why there is none.
func (c *call) plan(ctx context.Context, v verdict) (time.Duration, error) {
	if v.next == retry {
		c.retries++
	}
	if c.retries > c.settings.MaxRetries || c.settings.MaxRetries == 0 {
		return 0, errNoRetries
	}
	if c.backoff == nil {
		c.backoff = newBackoff(c.settings)
	}
	wait := nextWait(c.backoff, c.settings)
	if v.next == poll {
		wait = min(wait, pollInterval)
	}
	if !c.retryAt.IsZero() {
		wait = max(wait, c.apiErr.RetryAfter)
	}
	if err := c.obstacle(ctx, wait); err != nil {
		return 0, err
	}
	return wait, nil
}

// obstacle says why no attempt may start after wait, if none may.
func (c *call) obstacle(ctx context.Context, wait time.Duration) error {
	if !c.doubt.IsZero() {
		switch left := resendWindow - age(c.doubt); {
		case c.op.Key == "":
			return errNoKey
		case wait >= left && left < time.Minute:
			return ErrKeyExpired
		case wait >= left:
			return errPastLimit
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.attempts == 0 {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && wait >= time.Until(deadline) {
		return errPastContext
	}
	if limit := c.settings.MaxElapsed; wait > keyLifetime || limit > 0 && age(c.start)+wait > limit {
		return errPastLimit
	}
	return nil
}

// giveUp ends a call that another attempt might have settled.
func (c *call) giveUp(ctx context.Context, why error) *Error {
	if errors.Is(why, errNoRetries) || errors.Is(why, ctx.Err()) {
		why = nil // the count of attempts, or the context's error, says it
	}
	e := c.fail(ctx, why)
	e.transient = true
	return e
}

// conclude ends a call on an answer that is not worth another attempt.
func (c *call) conclude(ctx context.Context, v verdict) *Error {
	e := c.fail(ctx, nil)
	switch {
	case isRead(c.op.Method):
	case v.effect == conflict:
		e.Outcome = OutcomeConflict
	case c.doubt.IsZero() && (v.effect == refused || v.effect == disproved):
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
