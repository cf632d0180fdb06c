package bird

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/idemkey"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// attempt sends the operation once, and records what that changes.
func (c *call) attempt(ctx context.Context) (verdict.Verdict, Attempt) {
	c.attempts++
	began := time.Now()
	result, apiKey := c.send(ctx)
	apiErr := c.read(&result, apiKey)
	c.endTurn(result.Response, apiErr)

	answer := answerOf(c.route, result, apiErr, c.failure)
	answer.KeyRotated = result.Status == http.StatusUnauthorized && !result.Replayed && c.keyRotated(ctx, apiKey)
	v := verdict.Judge(answer)
	if !wire.IsRead(c.op.Method) {
		c.updateDoubt(v, result.Resent, began)
	}

	report := Attempt{
		Number: c.attempts, Method: c.op.Method, Path: c.op.endpoint(), IdempotencyKey: c.key(),
		Status: result.Status, RequestID: result.RequestID, Replayed: result.Replayed,
		Duration: time.Since(began), Err: c.failure, Reason: v.Reason,
	}
	if apiErr != nil {
		report.Code, report.Err = apiErr.Code, apiErr
	}
	return v, report
}

// key returns the idempotency key that goes on the wire.
func (c *call) key() string {
	if wire.IsRead(c.op.Method) {
		return ""
	}
	return c.op.Key
}

// send makes the request, and returns the API key that it used.
func (c *call) send(ctx context.Context) (_ transport.Result, apiKey string) {
	apiKey, err := c.settings.APIKey(ctx)
	if err == nil && c.settings.RotatingKey { // getting it can have taken any time
		err = cmp.Or(c.resendBarred(0), ctx.Err())
	}
	if err != nil {
		return transport.Result{Err: noAPIKey{err}, Unsent: true}, ""
	}
	header := c.client.header(apiKey)
	maps.Copy(header, c.settings.Header)
	if c.op.ContentType != "" {
		header["Content-Type"] = []string{c.op.ContentType}
	}
	timeout := c.settings.Timeout
	if key := c.key(); key != "" {
		header[idemkey.Header] = []string{key}
		if c.doubt.InDoubt() { // not even a slow attempt may outlive the key
			timeout = min(cmp.Or(timeout, wire.KeyLifetime), wire.KeyLifetime-wire.Age(c.doubt.Since, time.Now()))
		}
	}
	return c.client.sender.Send(ctx, transport.Request{
		Method: c.op.Method, URL: c.url, Header: header, Body: c.op.Body, Timeout: timeout,
		AtMostOnce: c.settings.NoResend && !wire.IsRead(c.op.Method),
	}), apiKey
}

// noAPIKey is why an attempt had no key to send. Its cause is the user's own
// error, and must not pass for the end of the call's context.
type noAPIKey struct{ cause error }

func (e noAPIKey) Error() string { return "getting the API key: " + e.cause.Error() }

func (e noAPIKey) Is(target error) bool {
	return target != context.Canceled && target != context.DeadlineExceeded && errors.Is(e.cause, target)
}

// keyRotated reports whether there is a newer API key than the one that was used.
func (c *call) keyRotated(ctx context.Context, used string) bool {
	current, err := c.settings.APIKey(ctx)
	return err == nil && current != used
}

// read takes in an attempt's answer, and returns it as an error unless it is the
// expected one.
func (c *call) read(result *transport.Result, apiKey string) (apiErr *APIError) {
	c.failure, c.retryAt = result.Err, time.Time{}
	if c.settings.Secret != nil && c.failure != nil {
		c.failure = redact.Secret(c.failure, c.settings.Secret())
	}
	if result.Status == 0 {
		return nil
	}
	_, wantsLocation := c.reader.(*locationReader)
	expected := succeeded(result.Status) || wantsLocation && isRedirect(result.Status)
	if expected && result.Err == nil {
		if c.failure = c.checkSize(result.Body); c.failure == nil {
			c.failure = c.readSuccess(result.Response)
		}
	}
	if !expected || errors.Is(c.failure, errUnexpectedBody) {
		if c.settings.Secret != nil {
			result.Body = []byte(redact.Word(string(result.Body), c.settings.Secret()))
		}
		if c.settings.Conceal != nil {
			result.Body = []byte(c.settings.Conceal(string(result.Body)))
		}
		apiErr = parseAPIError(result.Response, apiKey, c.url.RawQuery)
		c.apiErr, result.RequestID = apiErr, apiErr.RequestID
		if apiErr.RetryAfter > 0 {
			c.retryAt = time.Now().Add(apiErr.RetryAfter)
		}
	}
	c.answer = result.Response
	return apiErr
}

func (c *call) readSuccess(answer Response) error {
	if expect := c.settings.Expect; expect != nil && !expect(answer) {
		return errUnexpectedBody
	}
	return c.reader.read(answer)
}

// checkSize refuses a 2xx that is too large to decode, unless nothing will decode it.
func (c *call) checkSize(body []byte) error {
	if raw, ok := c.reader.(rawReader); ok && !raw.decodes() && c.route.endpoint == nil && c.settings.Expect == nil {
		return nil
	}
	return jsondec.CheckSize(body)
}

func (c *call) updateDoubt(v verdict.Verdict, resent bool, began time.Time) {
	c.wasInDoubt = c.wasInDoubt || resent || v.Effect == verdict.Maybe
	if v.Effect == verdict.Accepted {
		c.answer.PossibleDuplicate = (resent || c.doubt.InDoubt() && !c.doubt.Cleared) && !c.answer.Replayed
	}
	c.doubt = c.doubt.After(doubt.Attempt{
		Verdict: v, Began: began, Ended: time.Now(), Resent: resent,
		NeverAcceptable: v.Effect == verdict.RefusedBefore && neverAcceptable(c.apiErr, c.op),
	})
	c.op.InDoubtSince, c.op.conflicted = c.doubt.Since.UTC(), c.doubt.Conflict
}
