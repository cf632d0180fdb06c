package worker

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

const (
	// errandsAtOnce go in one transaction, so that a lane never waits long for the database.
	errandsAtOnce = 50
	// lookAhead is how far off an errand can be for the follower to wait for it. A sweep wakes
	// some worker's follower sooner than that.
	lookAhead = 5 * time.Second
)

// follower runs the errands about calls and chains: it reads their fates from Bird, and decides
// what follows. Any change to such an entry gives it an errand, so nothing here polls the ledger.
type follower struct {
	worker *Worker
	wake   schedule.Signal
	reads  sync.WaitGroup

	mu sync.Mutex
	// gates are by list.
	gates map[string]*plan.ReadGate
}

func newFollower(w *Worker) *follower {
	return &follower{worker: w, wake: schedule.NewSignal(), gates: map[string]*plan.ReadGate{}}
}

// work returns once the worker has stopped, and its reads are recorded.
func (f *follower) work() {
	f.worker.whenWoken(f.wake, "following calls and fallbacks", f.round)
	f.reads.Wait()
}

// round takes some of each queue that is due. It returns when to go on, if nothing wakes it before.
func (f *follower) round() (next time.Time, err error) {
	var (
		w      = f.worker
		firsts []model.Errand
		clock  ledger.Clock
	)
	err = w.config.Ledger.Read(w.run, func(tx *ledger.Tx) (err error) {
		firsts, err = tx.Errands()
		clock = tx.Header.Clock
		return err
	})
	if err != nil {
		return next, err
	}
	for _, first := range firsts {
		again := clock.By(first.At)
		if !first.At.After(clock.Now) {
			var failure error // a bad row in one queue stops no other
			again, failure = f.take(first.Queue)
			err = cmp.Or(err, failure)
		}
		if time.Until(again) < lookAhead {
			next = wire.Earliest(next, again)
		}
	}
	return next, err
}

// take does nothing while the API key is in question, as the lanes report that.
func (f *follower) take(queue model.ErrandQueue) (again time.Time, err error) {
	w := f.worker
	key, err := w.config.Keys.Current(w.run, w.config.Courier)
	if err != nil {
		return again, nil //nolint:nilerr // The next sweep tries again.
	}
	if queue == model.Decide {
		again, err = time.Now(), f.decide(key)
	} else {
		again, err = f.startReads(queue, key)
	}
	switch {
	case errors.Is(err, errUnconfirmed):
		return time.Time{}, nil
	case errors.Is(err, errMayBeRestored):
		return time.Now(), w.checkForRestore(key.courier)
	}
	return again, err
}

// decide advances some of the chains that are due for it.
func (f *follower) decide(key APIKey) error {
	w := f.worker
	var heads []string
	err := w.config.Ledger.Read(w.run, func(tx *ledger.Tx) (err error) {
		heads, err = tx.HeadsToDecide(errandsAtOnce)
		return err
	})
	if err != nil || len(heads) == 0 {
		return err
	}
	return cmp.Or(eachOrAll(heads, func(heads []string) error {
		return w.write(func(tx *ledger.Tx, m plan.Moment) error {
			if err := w.mayTrust(tx, key); err != nil {
				return err
			}
			return advance(tx, heads, m)
		})
	})...)
}

func advance(tx *ledger.Tx, heads []string, m plan.Moment) error {
	keys, err := tx.KeysOfChains(heads)
	if err != nil {
		return err
	}
	before, err := tx.LockEntries(keys)
	if err != nil {
		return err
	}
	reports, err := tx.Reports(entriesOf(before))
	if err != nil {
		return err
	}
	after := plan.Advance(before, heads, reports, m)
	if err := tx.Save(before, after.Parcels); err != nil {
		return err
	}
	for name, placedAt := range after.TurnedAway {
		lane, err := tx.LockLane(name)
		if err != nil {
			return err
		}
		slower := lane
		slower.Pace = plan.Slowed(lane.Pace, placedAt, m.Now)
		if err := tx.SaveLane(lane, slower); err != nil {
			return err
		}
	}
	return tx.OfferTurns(after.Parcels)
}

// ChainsOf returns those that some entries are in, as they are now. It takes no lock.
func ChainsOf(tx *ledger.Tx, some []model.Entry) (plan.Chains, error) {
	if len(some) == 0 {
		return plan.Chains{}, nil
	}
	found, err := tx.Chains(ledger.HeadsOf(some))
	if err != nil {
		return plan.Chains{}, err
	}
	entries := ledger.EntriesOf(found)
	reports, err := tx.Reports(entries)
	return plan.NewChains(entries, reports), err
}

func entriesOf(parcels []model.Parcel) (entries []model.Entry) {
	for _, p := range parcels {
		entries = append(entries, p.Entries...)
	}
	return entries
}
