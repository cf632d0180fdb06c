package bird

import (
	"context"
	"regexp"
	"strings"

	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// namedItem is a segment that is an id, although it can look like a word.
var namedItem = regexp.MustCompile(`/(messages|templates|languages)/[^/]+`)

func (c *call) observed() observe.Call {
	route := namedItem.ReplaceAllString(wire.WithoutIDs(c.op.endpoint()), "/$1/*")
	return observe.Call{
		Method: c.op.Method, Route: strings.ReplaceAll(route, "*", "{id}"), Key: c.key(),
		Server: c.client.settings.BaseURL, Lookup: c.settings.InLookup,
	}
}

// observe runs work as one call of the observer's, if there is one.
func (c *call) observe(ctx context.Context, work func(context.Context) error) error {
	if c.settings.Observer == nil {
		return work(ctx)
	}
	ctx, end := c.settings.Observer.Call(ctx, c.observed())
	err := work(ctx)
	end(observe.End{Err: err, Attempts: c.attempts, Replayed: c.answer.Replayed, PossibleDuplicate: c.answer.PossibleDuplicate, QuotaWait: c.quotaWait})
	return err
}

// observedAttempt is attempt, with the observer told.
func (c *call) observedAttempt(ctx context.Context) (verdict.Verdict, Attempt) {
	if c.settings.Observer == nil {
		return c.attempt(ctx)
	}
	ctx, end := c.settings.Observer.Attempt(ctx, c.observed())
	v, report := c.attempt(ctx)
	end(report)
	return v, report
}
