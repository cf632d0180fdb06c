package simtest

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// This file has what happens to the shop.

// longestRun is how long after its arrival a request can take effect.
const longestRun = 8 * time.Second

var mishaps = []birdtest.Fault{
	birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StallBefore(), birdtest.StallAfter(),
	birdtest.StatusBefore(502), birdtest.StatusAfter(500), birdtest.StatusAfter(504), birdtest.Slow(longestRun),
	birdtest.Unavailable(), birdtest.RateLimited(2 * time.Second), birdtest.StatusBefore(422),
}

func (w *world) changeWeather() {
	seed := w.random.Uint64()
	sometimes := func(share float64, request birdtest.Request) birdtest.Fault {
		dice := rand.New(rand.NewPCG(seed, uint64(request.Number)))
		if dice.Float64() >= share {
			return birdtest.Fault{}
		}
		if request.Method == http.MethodGet {
			return birdtest.StatusBefore(503)
		}
		return mishaps[dice.IntN(len(mishaps))]
	}
	// while is fair weather for sends, with every request of one method spoiled.
	while := func(method string, fault birdtest.Fault) func(birdtest.Request) birdtest.Fault {
		return func(request birdtest.Request) birdtest.Fault {
			if request.Method == method {
				return fault
			}
			return sometimes(0.3, request)
		}
	}
	weathers := map[string]func(birdtest.Request) birdtest.Fault{
		"fair":               nil,
		"unsteady":           func(request birdtest.Request) birdtest.Fault { return sometimes(0.3, request) },
		"stormy":             func(request birdtest.Request) birdtest.Fault { return sometimes(0.7, request) },
		"sends run and fail": while(http.MethodPost, birdtest.StatusAfter(500)),
		"the wallet is bare": while(http.MethodPost, birdtest.StoredRefusal(402)),
		"the list is down":   while(http.MethodGet, birdtest.StatusBefore(503)),
		listRefused:          while(http.MethodGet, birdtest.StatusBefore(403)),
	}
	name := pick(w, append(slices.Sorted(maps.Keys(weathers)), "fair", "unsteady")...)
	if name == listRefused && slices.ContainsFunc(w.live(), w.isBlindRetry) {
		return // a person's retry goes if the list is refused
	}
	w.tell("weather: %s", name)
	w.listIsRefused = name == listRefused
	w.srv.SetFaults(weathers[name])
}

const listRefused = "the list is refused"

func (w *world) isBlindRetry(m *message) bool {
	return m.retried && w.box().Entry(w.t, m.Key).State == outbox.StatePending
}

func (w *world) clearUp() {
	w.tell("weather: fair")
	w.listIsRefused = false
	w.srv.SetFaults(nil)
	w.srv.Down(0)
}

func (w *world) outage() {
	d := w.upTo(time.Minute)
	w.tell("Bird is down for %s", d)
	w.srv.Down(d)
}

// stayDown sometimes lasts past the time for which Bird remembers a key.
func (w *world) stayDown() {
	w.pass(pick(w, 0, w.upTo(time.Minute), w.upTo(time.Minute), 4*time.Hour))
	if w.random.IntN(4) == 0 {
		w.setClock()
	}
}

// setClock makes the ledger's clock wrong, or more often puts it right.
func (w *world) setClock() {
	if w.clockJumps {
		w.setClockError(pick(w, 0, 0, 0, 0, 10*time.Second, -10*time.Second, 5*time.Minute, -5*time.Minute, 4*time.Hour, -4*time.Hour))
	}
}

func (w *world) setClockError(d time.Duration) {
	if d == w.clockError {
		return
	}
	w.tell("the clock is off by %v", d)
	w.keepWithinTheLimit()
	w.db.Jump(d - w.clockError)
	w.clockError = d
	for _, m := range w.messages {
		m.timesAreVoid = true
	}
}

func (w *world) restart() {
	w.tell("shut down")
	w.shutDown()
	w.stayDown()
	w.boot(func(box *dbtest.Box) {
		if w.random.IntN(3) == 0 {
			w.allowing(box.Rebind(w.t.Context()), outbox.ErrWrongState)
		}
	})
}

// crash loses all that the workers have not committed, such as the answers on their way.
func (w *world) crash() {
	w.add()
	time.Sleep(w.upTo(2 * time.Millisecond))
	w.keepWithinTheLimit()
	w.tell("crash")
	w.machine.Load().cutPower()
	at, putBack := w.now(), w.copyLedger()
	w.shutDown()
	putBack()
	w.forgetStatusesSince(at)
	w.stayDown()
	w.boot(nil)
}

// keepWithinTheLimit puts off a crash or a jump that would lose the 5xx of a call. That call would be
// resent by its key, which the weak reading lets Bird forget. The manual states that limit.
func (w *world) keepWithinTheLimit() {
	untilRecorded := w.leaving()
	justFailed := func(r birdtest.Request) bool {
		return r.Executed && r.Status >= 500 && strings.HasPrefix(r.Path, "/v1/voice") && w.now().Sub(r.Time) < untilRecorded
	}
	for w.awaitQuiet(); slices.ContainsFunc(w.srv.Requests(), justFailed); w.awaitQuiet() {
		time.Sleep(untilRecorded)
	}
}

// backup is the ledger at one moment, with what the shop had been promised by then.
type backup struct {
	putBack  func()
	takenAt  time.Time
	current  map[string]*message
	promises map[*message]promises
	paused   map[string]bool
	fates    map[string]outbox.Delivery
	// untried are the messages that have a mark, and were waiting for their first attempt.
	untried []*message
	// isUndated is set if some were added by a clock that may have been wrong, before Bird had said what time it was.
	isUndated bool
}

func (w *world) backUpOrRestore() {
	if w.backup != nil {
		w.restore()
		return
	}
	w.tell("back up")
	w.shutDown()
	w.boot(func(*dbtest.Box) {
		if w.random.IntN(2) == 0 { // what comes first never goes
			w.addBulk(invalid, 1+w.random.IntN(6))
			time.Sleep(2 * time.Millisecond)
		}
		for range 1 + w.random.IntN(2) {
			pick(w, w.add, w.add, w.addChain, func() { w.addBulk(email, 10) })()
		}
		b := &backup{putBack: w.copyLedger(), takenAt: w.now(), current: maps.Clone(w.current), promises: map[*message]promises{}, paused: maps.Clone(w.paused)}
		for _, m := range w.live() {
			b.promises[m] = m.promises
		}
		for _, entry := range w.list(outbox.StatePending) {
			if m := w.current[entry.Key]; m.kind != call && !m.retried && entry.InDoubtSince.IsZero() {
				b.untried = append(b.untried, m)
			}
		}
		b.isUndated = w.clockJumps && w.db.Count("@bird_outbox_entries WHERE state = 'pending' AND created_by_bird = 0") > 0
		w.mu.Lock()
		defer w.mu.Unlock()
		b.fates, w.backup = maps.Clone(w.fates), b
	})
}

// restore puts the backup in place. The shop keeps that to itself if Bird's list gives it away.
func (w *world) restore() {
	b := w.backup
	if w.backup = nil; slices.ContainsFunc(w.live(), func(m *message) bool { return w.isBeyondRestoring(m, b) }) {
		return
	}
	if w.random.IntN(4) == 0 { // which fills the list's newest page with what the backup lacks
		w.clearUp()
		w.addBulk(email, 100)
		time.Sleep(15 * time.Second)
	}
	w.judge()
	w.shutDown()
	b.putBack()
	w.forgetStatusesSince(time.Time{})
	w.stayDown()
	time.Sleep(longestRun + longestLag)
	if w.clockJumps { // a restore passes over what is not due, which the manual says
		w.pass(time.Minute)
	}

	sends, requests := w.sends(), w.srv.Requests()
	for _, m := range w.messages {
		m.promises = b.promises[m]
		m.held = m.held && len(sends[m.recipient]) == 0
		m.timesAreVoid = m.timesAreVoid || len(attempts(m, requests)) > 0
	}
	w.current, w.paused, w.fates = b.current, b.paused, b.fates
	gone := slices.DeleteFunc(b.untried, func(m *message) bool { return len(sends[m.recipient]) == 0 })
	told := len(gone) < 2 || w.random.IntN(2) == 0 || b.isUndated
	w.tell("restore, told %t", told)
	if told {
		w.setClockError(0)
	} else {
		w.clearUp()
	}
	w.boot(func(box *dbtest.Box) {
		if told {
			require.NoError(w.t, box.Restored(w.t.Context(), b.takenAt))
		}
	})
	if !told {
		time.Sleep(5 * time.Second)
	}
}

// isBeyondRestoring reports whether a person has sent a key anew since the backup. No ledger
// from before can know of that.
func (w *world) isBeyondRestoring(m *message, b *backup) bool {
	was, known := b.current[m.Key]
	return known && (was != m || !m.retriedAt.Before(b.takenAt))
}
