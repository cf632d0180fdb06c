package worker

import (
	"context"
	"time"
)

// Limit has a run end by a deadline.
type Limit struct {
	// Stop is when it takes no more work, and CutOff when it gives up on the sends and callbacks under way.
	// What is left after that is for recording them.
	Stop, CutOff time.Time
	// patience is that for a question to Bird.
	patience time.Duration
}

// LimitFor returns that of a run which starts now. grace is the most that sends in flight get after the stop.
func LimitFor(deadline time.Time, grace time.Duration) Limit {
	all := max(time.Until(deadline), 0)
	cutOff := deadline.Add(-min(all/10, time.Second))
	return Limit{Stop: cutOff.Add(-min(all/10, grace)), CutOff: cutOff, patience: max(all/4, time.Second)}
}

// Bound returns a context that ends at the cut-off, if there is one.
func (l Limit) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if l.CutOff.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, l.CutOff)
}

// Patience is [AskTimeout] for the questions that come before a run sends anything. While Bird does not
// answer those, they must leave some of a short run for sending.
func (l Limit) Patience() time.Duration {
	if l.Stop.IsZero() {
		return AskTimeout
	}
	return min(l.patience, AskTimeout)
}
