package outbox

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errLeaseLost = errors.New("the lease ran out")

// lease is a context that lasts while a claim is held.
type lease struct {
	context.Context
	cancel  context.CancelCauseFunc
	worker  *worker
	claim   *claim
	expiry  *time.Timer
	renewal *time.Timer

	mu sync.Mutex
	// ends is counted from when a write was asked for, since a slow one uses up the lease.
	ends time.Time
}

// hold renews c's lease until it is released.
func (w *worker) hold(c *claim) *lease {
	l := &lease{worker: w, claim: c, ends: c.asked.Add(w.config.lease)}
	l.Context, l.cancel = context.WithCancelCause(w.sending)
	l.expiry = time.AfterFunc(time.Until(l.ends), func() { l.cancel(errLeaseLost) })
	l.renewal = time.AfterFunc(w.config.lease/3-time.Since(c.asked), func() {
		for l.Err() == nil {
			asked := time.Now()
			if err := l.renew(0); l.Err() == nil {
				w.report("renewing a lease", err)
			}
			sleep(l, w.config.lease/3-time.Since(asked))
		}
	})
	return l
}

// Err reads the clocks, and the client calls it just before it sends. A process
// that was frozen can get there before its timers fire, and on a machine that was
// suspended only the wall clock has moved.
func (l *lease) Err() error {
	l.mu.Lock()
	ends := l.ends
	l.mu.Unlock()
	if now := time.Now(); now.After(ends) || now.Round(0).After(ends) {
		l.cancel(errLeaseLost)
	}
	return l.Context.Err()
}

// renew extends the lease, or ends it if another worker has it. It also records that
// the request may take effect until doubtUntil, if that is later than the ledger has it.
func (l *lease) renew(doubtUntil int64) error {
	asked, length := time.Now(), l.worker.config.lease
	ctx, cancel := outliving(l.Context)
	defer cancel()
	renewed, err := l.worker.db.exec(ctx, `
		UPDATE {requests} SET next_at = {now} + $3, doubt_until = CASE WHEN doubt_until < $4 THEN $4 ELSE doubt_until END
		WHERE wire_key = $1 AND lease = $2`, l.claim.wireKey, l.claim.lease, length.Milliseconds(), doubtUntil)
	switch {
	case err != nil:
		return err
	case renewed == 0:
		l.cancel(errLeaseLost)
	case l.Err() == nil:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ends = asked.Add(length)
		l.expiry.Reset(time.Until(l.ends))
	}
	return context.Cause(l.Context)
}

func (l *lease) release() {
	l.cancel(nil)
	l.renewal.Stop()
	l.expiry.Stop()
}
