package bird

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/pace"
)

var errTurnTooLate = fmt.Errorf("%w: its turn at the quota is too far off", ErrRateLimited)

// awaitTurn waits for the pause between attempts and for the rate limit. After
// a nil error, endTurn must follow.
func (c *call) awaitTurn(ctx context.Context, pause time.Duration) error {
	notBefore := time.Now().Add(pause)
	// A call that got a 429 joins the line first, or later ones would get ahead.
	if c.settings.NoPacing || c.answer.Status != http.StatusTooManyRequests {
		sleep(ctx, pause)
	}
	if err := c.obstacle(ctx, 0); err != nil || c.settings.NoPacing {
		return err
	}

	limits := pace.Limits{Standstill: c.settings.MaxElapsed}
	limits.Deadline, _ = ctx.Deadline()
	if !c.doubt.IsZero() {
		limits.Deadline = earliest(limits.Deadline, c.doubt.Add(resendWindow))
	}
	joined := time.Now()
	if ok, comeBack := c.client.pacer.Wait(ctx, &c.turn, c.op.Method, c.op.endpoint(), limits); !ok {
		c.retryAt = comeBack
		if ctx.Err() != nil {
			return fmt.Errorf("%w: it was still waiting for its turn", ErrRateLimited)
		}
		return errTurnTooLate
	}
	// A line that moves is progress, and does not count as elapsed.
	c.start = c.start.Add(max(time.Since(joined)-max(notBefore.Sub(joined), 0), 0))
	sleep(ctx, time.Until(notBefore))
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
	c.client.pacer.Done(&c.turn, answer.Status, answer.Header, retryAfter)
}
