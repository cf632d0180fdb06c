package send

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

var errLeaseLost = errors.New("the lease ran out")

// lease is a worker's hold on a request, for one step.
type lease struct {
	worker *worker.Worker
	lane   *laneState
	sender bridge.Sender

	// parcel is as it was leased, with its bodies. before is its request as it was until then.
	parcel model.Parcel
	before model.Request
	moment plan.Moment
	clock  ledger.Clock
	// probe is set if the lane's gate was closed, and ahead if the lane claimed more than it has slots.
	probe, ahead bool

	// ends is by our clock. It is counted from when a write was asked for, since a slow one
	// uses up the lease.
	ends atomic.Pointer[time.Time]
}

func (l *lease) check() error { return l.checkAt(time.Now()) }

// checkAt reads both of our clocks: on a machine that was suspended, only the wall clock has moved.
func (l *lease) checkAt(now time.Time) error {
	if ends := *l.ends.Load(); !now.Before(ends) || !now.Round(0).Before(ends) {
		return errLeaseLost
	}
	return nil
}

// result returns one for the lease, with what the request becomes if the lease still holds. That can be nil.
func (l *lease) result(ifHeld func(model.Parcel, plan.Moment) []model.Parcel) *result {
	r := l.parcel.Request
	return &result{wireKey: r.WireKey, token: r.Lease, members: r.Members, leasedAt: l.moment.Now, ifHeld: ifHeld}
}

// renew keeps the lease going until stop is called.
func (l *lease) renew(recorder *recorder) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	l.worker.Go(func() { l.keepRenewed(ctx, recorder) })
	return stop
}

// keepRenewed renews the lease after each third of its length, until ctx ends or the lease is lost.
func (l *lease) keepRenewed(ctx context.Context, recorder *recorder) {
	length := l.moment.Rules.Lease
	for asked := l.clock.NotBefore(l.moment.Now); wait.Sleep(ctx, time.Until(asked.Add(length/3))); {
		asked = time.Now()
		renewal := l.result(plan.Renew)
		switch err := recorder.record(renewal); {
		case err != nil:
			l.worker.Report("renewing a lease", err)
		case renewal.wasHeld:
			l.ends.Store(new(asked.Add(length)))
		default:
			l.ends.Store(new(time.Time))
			return
		}
	}
}
