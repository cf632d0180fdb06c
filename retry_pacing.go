package bird

import (
	"context"
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/wire"
)

var errTurnTooLate = fmt.Errorf("%w: its turn at the quota is too far off", ErrRateLimited)

// awaitTurn waits for the pause between attempts and for the rate limit. After
// a nil error, endTurn must follow.
func (c *call) awaitTurn(ctx context.Context, pause time.Duration) error {
	// A call that a spent quota refused spends its pause in the line, or later ones
	// would get ahead of it.
	if pause > 0 && c.standing.Ordered {
		notBefore := time.Now().Add(pause)
		if err := c.waitInLine(ctx); err != nil {
			return err
		}
		if pause = time.Until(notBefore); pause <= 0 {
			return c.lastCheck(ctx)
		}
		c.endTurn(Response{}, nil) // a turn that it slept on would hold up others
	}
	sleep(ctx, pause)
	if err := c.obstacle(ctx, 0); err != nil || c.settings.NoPacing {
		return err
	}
	if err := c.waitInLine(ctx); err != nil {
		return err
	}
	return c.lastCheck(ctx)
}

func (c *call) waitInLine(ctx context.Context) error {
	limits := pace.Limits{Since: c.start, Patience: c.settings.MaxElapsed}
	limits.Deadline, _ = ctx.Deadline()
	if c.doubt.InDoubt() {
		limits.Deadline = wire.Earliest(limits.Deadline, c.doubt.Since.Add(wire.ResendWindow))
	}
	began := time.Now()
	ok, comeBack := c.client.pacer.Wait(ctx, &c.turn, c.op.Method, c.op.endpoint(), limits)
	c.quotaWait += time.Since(began)
	if ok {
		c.start = wire.Latest(c.start, c.turn.LineMoved)
		return nil
	}
	if c.retryAt = comeBack; ctx.Err() != nil {
		return fmt.Errorf("%w: it was still waiting for its turn", ErrRateLimited)
	}
	return errTurnTooLate
}

// lastCheck gives the turn back if the wait for it went past a limit.
func (c *call) lastCheck(ctx context.Context) error {
	err := c.obstacle(ctx, 0)
	if err != nil {
		c.endTurn(Response{}, nil)
	}
	return err
}

func (c *call) endTurn(answer Response, refusal *APIError) {
	if c.settings.NoPacing {
		return
	}
	var retryAfter time.Duration
	if refusal != nil {
		retryAfter = refusal.RetryAfter
	}
	c.standing = c.client.pacer.Done(&c.turn, answer.Status, answer.Header, retryAfter)
	c.start = wire.Latest(c.start, c.turn.LineMoved)
}
