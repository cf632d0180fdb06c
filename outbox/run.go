package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/option"
)

// writeTimeout bounds a worker's write to the ledger.
const writeTimeout = 30 * time.Second

// Run sends what is pending until ctx ends. It then gives the sends in flight
// the time of [WithShutdownGrace] to finish, records what is known of them, and returns nil.
//
// It logs the database's errors and rides them out. It returns an error only if it
// cannot start, or if the outbox turns out not to be its own: [ErrSchemaTooNew] or
// [ErrWrongWorkspace]. Any number of processes can run one outbox.
func (b *Box) Run(ctx context.Context) error {
	if b.client == nil {
		return errNoClient
	}
	courier, err := bridge.Open(b.client).Courier(option.WithBackoff(b.config.backoffInitial, b.config.backoffMax))
	if err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	b.running.RLock()
	defer b.running.RUnlock()
	if b.life.Err() != nil {
		return errors.New("outbox: it is closed")
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(b.life, func() { stop(nil) })()

	w := newWorker(ctx, stop, b, courier)
	if err := w.work(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("outbox: starting: %w", err)
	}
	if cause := context.Cause(ctx); fatal(cause) {
		return fmt.Errorf("outbox: %w", cause)
	}
	return nil
}

// fatal reports whether an error means that this process must leave the outbox alone.
func fatal(err error) bool {
	return errors.Is(err, ErrSchemaTooNew) || errors.Is(err, ErrWrongWorkspace)
}

// outliving is for a write that a shutdown must not cut off.
func outliving(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
}

// lingering returns a context that ends some time after ctx does.
func lingering(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		sleep(longer, d)
		cancel()
	})
	return longer, func() {
		stop()
		cancel()
	}
}

// sleep waits for d, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// nudge wakes whoever waits on a channel with room for one, now or next time.
func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
