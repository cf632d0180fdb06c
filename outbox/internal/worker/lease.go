package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

var errLeaseLost = errors.New("the lease ran out")

// lease is a worker's hold on a request, for one step.
type lease struct {
	// parcel is as it was leased, with its bodies. before is its request as it was until then.
	parcel model.Parcel
	before model.Request
	moment plan.Moment
	clock  ledger.Clock
	// probe is set if the lane's gate was closed, and ahead if the lane claimed more than it has slots.
	probe, ahead bool

	mu sync.Mutex
	// ends is by our clock. It is counted from when a write was asked for, since a slow one
	// uses up the lease.
	ends    time.Time
	renewal *time.Timer
}

// check reads both of our clocks: on a machine that was suspended, only the wall clock has moved.
func (l *lease) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); !now.Before(l.ends) || !now.Round(0).Before(l.ends) {
		return errLeaseLost
	}
	return nil
}

// result returns an empty one for the lease.
func (l *lease) result() *result {
	return &result{wireKey: l.parcel.Request.WireKey, token: l.parcel.Request.Lease, members: l.parcel.Request.Members}
}

// hold renews a lease until release is called.
func (w *Worker) hold(l *lease) (release func()) {
	length, renewal := w.config.Rules.Lease, *l.result()
	renewal.ifHeld = plan.Renew
	var released bool
	renew := func() {
		defer w.busy.Done()
		asked, r := time.Now(), renewal
		err := w.results.do(context.WithoutCancel(w.run), &r)
		w.report("renewing a lease", err)

		l.mu.Lock()
		defer l.mu.Unlock()
		if err == nil && !r.held {
			l.ends = time.Time{}
			return
		} else if err == nil {
			l.ends = asked.Add(length)
		}
		if !released {
			w.busy.Add(1)
			l.renewal.Reset(length/3 - time.Since(asked))
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.ends = l.clock.NotBefore(l.parcel.Request.DueAt)
	w.busy.Add(1)
	l.renewal = time.AfterFunc(time.Until(l.ends)-2*length/3, renew)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if released = true; l.renewal.Stop() {
			w.busy.Done()
		}
	}
}
