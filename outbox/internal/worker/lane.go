package worker

import (
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// pollingLasts is how long after its turn a lane keeps looking for more, where it does.
const pollingLasts = 3 * time.Second

// lane is a worker's side of one rate limit. Nothing in it waits for another lane.
type lane struct {
	worker *Worker
	name   string
	wake   schedule.Signal
	// slots has one for each send that is under way.
	slots chan struct{}

	// These are for the lane's own goroutine. shared is the lane's row as it was last seen.
	shared model.Lane
	avoid  map[string]time.Time // wire keys that the ledger does not take, and until when

	mu     sync.Mutex
	turnAt time.Time
	// feeder is the lane of single sends that has asked this one to take its overflow.
	feeder string
	gate   plan.Gate
	news   news
	// quick is set while the last attempt has worked, and within [quickAnswer].
	quick bool
	// inFlight is by step. unrecorded counts the results that wait for their commit.
	inFlight   [model.First + 1]load
	unrecorded int
}

// load is an amount of requests.
type load struct{ requests, bytes int }

// news is what a lane has learned since it last wrote its row.
type news struct {
	// answered is set if an attempt may have brought word of the quota, and worked if Bird took
	// or judged one. unspent counts those that never reached Bird.
	answered, worked bool
	unspent          int
	// signaled is set if the gate has taken something in.
	signaled bool
	// listTrouble is nil unless the list has been read, or tried.
	listTrouble *string
}

func newLane(w *Worker, name string) *lane {
	return &lane{
		worker: w, name: name, wake: schedule.NewSignal(), slots: make(chan struct{}, w.config.Sends),
		gate: plan.NewGate(w.config.Sends), avoid: map[string]time.Time{},
	}
}

func (l *lane) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *lane) turn() {
	l.locked(func() { l.turnAt = time.Now() })
	l.wake.Raise()
}

// work takes what is due whenever the lane is woken, or a wait of its own is over.
func (l *lane) work() {
	l.worker.whenWoken(l.wake, "claiming entries", func() (time.Time, error) {
		next, err := l.take()
		l.locked(func() {
			if poll := l.worker.config.Scheduler.Poll(); poll > 0 && time.Since(l.turnAt) < pollingLasts {
				next = wire.Earliest(next, time.Now().Add(poll))
			}
		})
		return next, err
	})
}

// take claims what there is room for, and starts on it. It returns when to look again, if
// nothing wakes the lane before.
func (l *lane) take() (next time.Time, err error) {
	w := l.worker
	if l.isAhead() {
		return time.Time{}, nil
	}
	key, err := w.config.Keys.Current(w.run, w.config.Courier)
	if err != nil {
		return time.Now().Add(time.Second), l.publishHold(model.Trouble{Hold: model.HoldAccount, Cause: "the API key could not be had"}, err)
	}
	c, err := l.claim(key)
	switch {
	case errors.Is(err, errUnconfirmed):
		w.keyUnconfirmed.Raise()
		return time.Time{}, l.publishHold(model.Trouble{Hold: model.HoldWorkspace, Cause: plan.Cause(FailureOf(key.whyUnknown))}, nil)
	case errors.Is(err, errMayBeRestored):
		return time.Now(), w.checkForRestore(key.courier)
	case err != nil:
		l.avoidBadRows(c.touched)
		return time.Time{}, err
	}

	for _, held := range c.leases {
		step, size := held.before.Step, held.parcel.Request.Size
		l.locked(func() {
			l.inFlight[step].requests, l.inFlight[step].bytes = l.inFlight[step].requests+1, l.inFlight[step].bytes+size
		})
		w.busy.Go(func() { l.see(held, key) })
	}
	for other := range c.otherLanes {
		w.Turn(other)
	}
	if batchLane, ok := model.BatchLaneOf(l.name); ok && c.overflows {
		if batches := w.lane(batchLane); batches != nil {
			batches.locked(func() { batches.feeder = l.name })
			batches.turn()
		}
	}
	l.readIfClosed(key, c.clock)
	return c.clock.By(c.next), nil
}

// see takes a leased request one step further, and records the result.
func (l *lane) see(held *lease, key APIKey) {
	w, step, size := l.worker, held.before.Step, held.parcel.Request.Size
	release := w.hold(held)
	var r *result
	switch {
	case step == model.Look:
		r = l.look(held, key.courier)
	case l.takeSlot(held):
		r = l.send(held, key.courier)
		l.freeSlot()
	default:
		r = l.giveBack(held)
	}
	release()
	held.parcel.Entries = nil // so that no body waits in memory for the commit

	l.locked(func() {
		l.inFlight[step].requests, l.inFlight[step].bytes = l.inFlight[step].requests-1, l.inFlight[step].bytes-size
		l.unrecorded++
	})
	l.wake.Raise()
	w.busy.Add(1)
	w.results.submit(r, func(err error) {
		defer w.busy.Done()
		l.recorded(r, err)
	})
}

// recorded hears of the first write of a result.
func (l *lane) recorded(r *result, err error) {
	w := l.worker
	l.locked(func() {
		if l.unrecorded == mostUnrecorded {
			l.wake.Raise()
		}
		l.unrecorded--
	})
	giveTurns := func() {
		for _, name := range r.lanes {
			w.Turn(name)
		}
	}
	if err == nil {
		giveTurns()
		return
	}
	w.busy.Go(func() {
		w.report("recording a result", err)
		w.keepTrying(r)
		giveTurns()
	})
}
