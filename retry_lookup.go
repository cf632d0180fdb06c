package bird

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// This file drives package doubt's looks at Bird's list. The rules are there.

// lookTimeout bounds each read of a call's look-up, and the whole of a look that is optional.
const lookTimeout = 3 * time.Second

// Why a call ends without a resend, if its last look showed nothing in the way.
var (
	errWaitNotOver  = errors.New("it is not resent, as Bird's list may not show it yet")
	errListedBefore = errors.New("it is not resent, as Bird's list has shown what may be it")
)

// look reads Bird's list for as long as the call's doubt asks for it. It ends in Send, in
// Accept, or in Stop and with the reason if there is one.
func (c *call) look(ctx context.Context, resendAt time.Time, noResend bool) (doubt.Action, error) {
	policy := doubt.Policy{Wait: c.Settings.LookupWait, Strict: c.Settings.StrictLookup, RetryLook: c.Settings.BackoffMax}
	trace := c.updateSearch()
	var obstacle error
	for {
		step := c.doubt.Next(policy, doubt.Call{Trace: trace, Now: time.Now(), ResendAt: resendAt, End: c.end(ctx), NoResend: noResend})
		if step.Action != doubt.Look {
			return step.Action, obstacle
		}
		if err := c.limitReached(ctx, c.place.Start, time.Until(step.At)); err != nil && !noResend {
			return doubt.Stop, causesOf(cmp.Or(obstacle, errWaitNotOver), c.stopCause(ctx, err))
		}
		if pace.Sleep(ctx, time.Until(step.At)); ctx.Err() != nil {
			return doubt.Stop, obstacle
		}

		lookCtx, cancel := context.WithTimeout(ctx, c.timeForLook(ctx, step.Need))
		finding, evidence, inTheWay := c.search.Look(lookCtx, step)
		cancel()
		c.setDoubt(c.doubt.Saw(policy, finding))
		if obstacle = inTheWay; c.doubt.Listed && finding.Sight == doubt.Nothing {
			obstacle = errListedBefore
		}
		if finding.Sight == doubt.Proof {
			if c.answer = c.Route.ListedAnswer(evidence.Proof); c.Decode != nil {
				c.Decode(c.answer.Body)
			}
		}
	}
}

// timeForLook leaves half of a deadline for what follows.
func (c *call) timeForLook(ctx context.Context, need doubt.Need) time.Duration {
	most := max(time.Until(c.end(ctx)), lookTimeout)
	if need == doubt.Optional {
		most = lookTimeout
	}
	if deadline, ok := ctx.Deadline(); ok {
		most = min(most, time.Until(deadline)/2)
	}
	return most
}

// updateSearch opens the call's search, or tells it of the last attempt.
func (c *call) updateSearch() doubt.Trace {
	// Past the key's life, only Reconcile looks.
	if !c.doubt.InDoubt() || c.Settings.NoLookup || c.Key == "" || errors.Is(c.resendBarred(0), ErrKeyExpired) {
		return doubt.Unlisted
	}
	if c.search == nil {
		s := *c.Settings // a look is itself retried, and must not wait at the rate limit
		s.MaxRetries, s.MaxElapsed, s.Timeout = 0, time.Millisecond, min(cmp.Or(s.Timeout, lookTimeout), lookTimeout)
		var err error
		if c.search, err = c.client.openSearch(c.op, &s); err != nil {
			return doubt.Unlisted
		}
	}
	c.search.SetDoubt(c.doubt)
	if c.doubt.Ending != doubt.Unrecorded {
		c.search.TakeWitness(cmp.Or(c.lastBegan, c.doubt.Ended))
	}
	if c.search.AnyMarked() {
		return doubt.Marked
	}
	return doubt.Unmarked
}

// noteAcceptance makes a new message the witness of later look-ups.
func (c *call) noteAcceptance(result *attempt.Result) {
	if list := c.Route.List(); list != nil && !result.Response.Replayed {
		c.client.watchers.Of(list, c.Settings.Header).Accepted(c.Route, result.Response, result.Ended)
	}
}

// openSearch returns a search for op that reads under s. The caller closes it.
func (c *Client) openSearch(op *Operation, s *settings.Settings) (*lookup.Search, error) {
	route := channel.RouteOf(op.request())
	sought, err := route.Sought(op.request())
	if err != nil {
		return nil, err
	}
	sought.UniqueKey = op.hasMadeKey()
	return c.watchers.Of(route.List(), s.Header).Search(sought, c.pageReader(s)), nil
}

// pageReader reads the pages of a look-up as calls of their own.
func (c *Client) pageReader(s *settings.Settings) lookup.Reader {
	own := *s
	own.ResponseInto = nil
	return func(ctx context.Context, path string) (Response, *lookup.Failure) {
		read, err := c.run(ctx, &Operation{Method: http.MethodGet, Path: path}, &own, attempt.Reading{Expect: channel.Page, Lookup: true})
		if err == nil {
			return read.answer, nil
		}
		failure := &lookup.Failure{Sight: doubt.Failing, Err: err, RetryAt: read.retryAt}
		switch {
		case errors.Is(err, ErrRateLimited):
			failure.Sight = doubt.OutOfQuota
		case errors.Is(read.failure, attempt.ErrNotBirds), errors.Is(read.failure, ErrTooLarge), read.answer.Status/100 == 3:
			failure.Sight = doubt.NotAList
		case !isTransient(err) && read.answer.Status/100 == 4 && read.apiErr.Code != wire.CodeInvalidCursor:
			failure.Sight = doubt.Refused
		}
		return read.answer, failure
	}
}
