package sqlitedriver

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/wait"
)

// SQLite does not queue writers. Whoever waits for its lock only tries every 100 ms, so writes without
// a break would keep them out. So ours wait in a line, and leave a gap after each second of work.
const (
	longestBurst = time.Second
	gapLength    = 110 * time.Millisecond
)

// writeLine is the one way in which the outbox shares SQLite's lock.
type writeLine struct {
	// front is held by one write at a time, and guards the rest.
	front           chan struct{}
	entered, leftAt time.Time
	// burst is the time spent writing since the last gap.
	burst time.Duration
}

func newWriteLine() *writeLine { return &writeLine{front: make(chan struct{}, 1)} }

func (l *writeLine) enter(ctx context.Context) error {
	select {
	case l.front <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if idle := time.Since(l.leftAt); idle >= gapLength || l.burst >= longestBurst {
		if !wait.Sleep(ctx, gapLength-idle) {
			<-l.front
			return ctx.Err()
		}
		l.burst = 0
	}
	l.entered = time.Now()
	return nil
}

func (l *writeLine) leave() {
	l.leftAt = time.Now()
	l.burst += l.leftAt.Sub(l.entered)
	<-l.front
}
