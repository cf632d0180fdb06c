package send

import (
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
	ends time.Time
}

func (l *lease) check() error { return l.checkAt(time.Now()) }

// checkAt reads both of our clocks: on a machine that was suspended, only the wall clock has moved.
func (l *lease) checkAt(now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !now.Before(l.ends) || !now.Round(0).Before(l.ends) {
		return errLeaseLost
	}
	return nil
}

func (l *lease) setEnd(t time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ends = t
}

// result returns one for the lease, with what the request becomes if the lease still holds. That can be nil.
func (l *lease) result(ifHeld func(model.Parcel, plan.Moment) []model.Parcel) *result {
	r := l.parcel.Request
	return &result{wireKey: r.WireKey, token: r.Lease, members: r.Members, ifHeld: ifHeld}
}

// keepRenewed renews the lease after each third of its length. stop returns once no renewal is under way.
func (l *lease) keepRenewed(length time.Duration, recorder *recorder) (stop func()) {
	ends, stopped, done := l.clock.NotBefore(l.parcel.Request.DueAt), make(chan struct{}), make(chan struct{})
	l.setEnd(ends)
	// Most leases end before their first renewal, and so need no goroutine.
	first := time.AfterFunc(time.Until(ends)-2*length/3, func() {
		defer close(done)
		for l.renew(length, recorder, stopped) {
		}
	})
	return func() {
		close(stopped)
		if !first.Stop() {
			<-done
		}
	}
}

// renew makes one renewal, and waits until the next is due. It reports whether that is to be made.
func (l *lease) renew(length time.Duration, recorder *recorder, stopped <-chan struct{}) bool {
	asked, r := time.Now(), l.result(plan.Renew)
	switch err := recorder.record(r); {
	case err != nil:
		recorder.worker.Report("renewing a lease", err)
	case r.wasHeld:
		l.setEnd(asked.Add(length))
	default:
		l.setEnd(time.Time{})
		return false
	}
	select {
	case <-stopped:
		return false
	case <-time.After(length/3 - time.Since(asked)):
		return true
	}
}
