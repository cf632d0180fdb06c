package outbox

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird"
)

// maxBytesInFlight bounds the bodies that a lane has in memory, for first attempts
// and again for requests in doubt. One request is always let through.
const maxBytesInFlight = 24 << 20

// lane is a worker's side of one rate limit. Nothing in it waits for another lane.
type lane struct {
	*worker
	name string

	turning atomic.Bool
	// wake tells the turn that there may be room, or more work.
	wake chan struct{}
	// sends has a place for each send that can be in flight.
	sends chan struct{}

	mu   sync.Mutex
	gate gate
	// Requests in doubt are counted apart, so that a wait for the list holds up no first attempt.
	doubted, fresh load
	// feederName is set once a lane of single sends has asked this one to take its overflow.
	feederName string
	// answered is set once Bird has answered in this lane, and so has named any quota.
	answered bool
}

// load is an amount of requests.
type load struct{ requests, bytes int }

func newLane(w *worker, name string) *lane {
	most := w.config.workers
	return &lane{worker: w, name: name, wake: make(chan struct{}, 1), sends: make(chan struct{}, most), gate: gate{width: most, most: most}}
}

// turn works the lane until nothing is in flight and nothing more can go now. If a
// turn is under way, it wakes that one.
func (l *lane) turn() {
	if !l.turning.CompareAndSwap(false, true) {
		nudge(l.wake)
		return
	}
	defer l.turning.Store(false)
	if l.name == unadopted {
		l.report("taking over entries of an earlier release", l.adopt(l.run))
		nudge(l.changed)
		return
	}
	for l.run.Err() == nil {
		l.offerOverflow()
		if err := l.startAttempts(); err != nil {
			l.report("claiming entries", err)
			sleep(l.run, time.Second)
		}
		if l.idle() {
			return
		}
		select {
		case <-l.wake:
		case <-l.run.Done():
		}
	}
}

// offerOverflow gives a turn to the lane of this one's batches, while there is a quota here.
func (l *lane) offerOverflow() {
	name, batched := batchLaneOf(l.name)
	if _, _, limited := l.courier.Room(l.name); batched && limited {
		batches := l.lane(name)
		batches.mu.Lock()
		batches.feederName = l.name
		batches.mu.Unlock()
		l.busy.Go(batches.turn)
	}
}

func (l *lane) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.doubted.requests+l.fresh.requests == 0 && len(l.wake) == 0
}

// startAttempts claims what there is room for, and starts on it.
func (l *lane) startAttempts() error {
	wanted := l.room()
	if wanted.doubted.requests <= 0 && wanted.fresh.requests <= 0 {
		return nil
	}
	ctx, cancel := outliving(l.run)
	defer cancel()
	claims, err := l.claim(ctx, wanted)
	for _, c := range claims {
		l.account(c, +1)
		l.busy.Go(func() { l.see(c) })
		if c.packing == packed { // there may be room for more than one claim makes
			nudge(l.wake)
		}
	}
	return err
}

// room returns what the gate, the quota and memory leave room for.
func (l *lane) room() order {
	l.mu.Lock()
	resends, fresh := l.gate.allowance(time.Now())
	o := order{
		lane: l.name, probe: l.gate.held(), fromTheBack: l.gate.held() && l.gate.freshProbes%2 == 1,
		doubted: load{resends - l.doubted.requests, maxBytesInFlight - l.doubted.bytes},
		fresh:   load{fresh - l.fresh.requests, maxBytesInFlight - l.fresh.bytes},
	}
	inFlight, feederName := l.fresh.requests, l.feederName
	if _, single := batchLaneOf(l.name); !single && (l.answered || inFlight == 0) {
		o.packs = 1
		if l.answered {
			o.packs = maxPacks
		}
	}
	l.mu.Unlock()

	if room, _, limited := l.courier.Room(feederName); limited {
		o.feeder = feeder{feederName, room}
	}

	if room, _, limited := l.courier.Room(l.name); limited && room == 0 {
		return order{}
	} else if limited {
		o.fresh.requests = min(o.fresh.requests, room-inFlight)
	}
	if o.probe && o.fresh.requests > 0 && l.resendsAreProbing() {
		o.fresh.requests = 0
	}
	return o
}

// resendsAreProbing reports whether a held lane can do without a fresh probe, which
// would put one more entry in doubt. It can if resends are failing and so are reads.
// If reads succeed, the fault may be in the entries that are resent.
func (l *lane) resendsAreProbing() bool {
	l.mu.Lock()
	resendFailed, listDown := l.gate.resendFailed, l.gate.listDown
	l.gate.resendFailed = false
	l.mu.Unlock()
	if !resendFailed || !listDown && l.birdAnswers(l.run) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gate.nextFresh = time.Now().Add(l.gate.costlyWait)
	return true
}

func (b *Box) birdAnswers(ctx context.Context) bool {
	_, err := b.askWorkspace(ctx)
	answer, answered := errors.AsType[*bird.APIError](err)
	return err == nil || answered && answer.StatusCode < http.StatusInternalServerError
}

// account adds a claim to what is in flight, or takes it off.
func (l *lane) account(c *claim, sign int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	side := &l.fresh
	if c.inDoubt() {
		side = &l.doubted
	}
	side.requests, side.bytes = side.requests+sign, side.bytes+sign*c.size
}

// see takes a claimed request one step further, and hands the decision over to be recorded.
func (l *lane) see(c *claim) {
	held := l.hold(c)
	d := l.step(held, c)
	held.release()

	l.mu.Lock()
	l.gate.observe(d.signal, c, time.Now())
	l.gate.noteTrouble(d.signal, d.failure)
	l.answered = l.answered || d.signal == signalWorks
	l.mu.Unlock()
	c.members = nil // so that no body waits in memory for the commit
	l.decisions <- d
	nudge(l.wake) // before the count falls, or the turn could end with work left
	l.account(c, -1)
	nudge(l.wake)
}
