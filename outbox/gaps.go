package outbox

import (
	"context"
	"time"
)

const (
	// A process that waits for SQLite's lock only tries for it every 100 ms, so a
	// stream of small writes would keep it out for seconds. Each burst ends in a gap.
	longestBurst = 400 * time.Millisecond
	gapLength    = 110 * time.Millisecond
)

// gaps spaces out a stream of writes that the caller does not control, such as webhook events.
type gaps struct {
	// turn is held by one write at a time, and guards the rest.
	turn                 chan struct{}
	burstBegan, lastDone time.Time
}

// transactInStream is transactAgain for one write of such a stream.
func (b *Box) transactInStream(ctx context.Context, do func(session) error) error {
	if b.dialect.ForUpdate != "" { // it locks rows, and has a line for each
		return b.transactAgain(ctx, do)
	}
	g := &b.gaps
	select {
	case g.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		g.lastDone = time.Now()
		<-g.turn
	}()
	if idle := time.Since(g.lastDone); idle >= gapLength || time.Since(g.burstBegan) >= longestBurst {
		sleep(ctx, max(gapLength-idle, 0))
		g.burstBegan = time.Now()
	}
	return b.transactAgain(ctx, do)
}
