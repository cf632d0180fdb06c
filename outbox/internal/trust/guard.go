// Package trust decides whether it is safe to send at all. It is not in two cases:
//
//   - The API key may be of another workspace than the outbox's. That workspace knows none of its keys.
//   - The ledger may have been restored from a backup, and so call entries untried that have gone.
//
// The other parts of a worker make their claims through [Guard.Write], which checks for both in the
// same transaction.
package trust

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

var errUnconfirmed = errors.New("it is not confirmed that the API key is of the outbox's workspace")

// Guard is a [worker.Trust]. It keeps asking Bird about an API key that is in question.
type Guard struct {
	worker   *worker.Worker
	keys     *APIKeys
	restores *restoreWatch

	// checked is the credential that was last put before the ledger. questioned is raised for another.
	checked    atomic.Pointer[bridge.Credential]
	questioned wait.Signal
}

// Start checks the API key before it returns.
func Start(w *worker.Worker, keys *APIKeys) *Guard {
	g := &Guard{worker: w, keys: keys, restores: newRestoreWatch(w), questioned: wait.NewSignal()}
	g.checked.Store(new(bridge.Credential))
	err := g.confirmKey()
	if worker.IsFatal(err) { // before any part has touched another workspace's outbox
		w.Report("checking the API key", err)
	}
	w.Go(func() { g.keepConfirming(err) })
	return g
}

// Write is that of [worker.Trust]. If do finds that the ledger is behind, it fails with model.ErrBehind,
// and is run again after a check.
func (g *Guard) Write(do func(*ledger.Tx)) (bridge.Sender, error) {
	key, err := g.keys.current(g.worker.Context(), g.worker.Sender, false)
	if err != nil {
		return nil, &model.Held{Trouble: model.Trouble{Hold: model.HoldAccount, Cause: "the API key could not be had"}, Err: err}
	}
	for {
		err := g.worker.Write(func(tx *ledger.Tx) {
			g.admit(tx, key)
			g.restores.admit(tx)
			if !tx.HasFailed() {
				do(tx)
			}
		})
		switch {
		case errors.Is(err, errUnconfirmed):
			g.questioned.Raise()
			return nil, &model.Held{Trouble: model.Trouble{Hold: model.HoldWorkspace, Cause: plan.Cause(worker.FailureOf(key.whyUnknown))}}
		case errors.Is(err, model.ErrBehind):
			g.restores.suspect()
		case !errors.Is(err, errCheckDue):
			return key.sender, err
		}
		if err := cmp.Or(g.restores.check(key.sender), g.worker.Context().Err()); err != nil {
			return nil, err
		}
	}
}

// admit refuses a key that may be another workspace's. An outbox that is not bound takes any.
func (g *Guard) admit(tx *ledger.Tx, key apiKey) {
	if key.credential != *g.checked.Load() {
		g.questioned.Raise()
	}
	if key.workspace != "" || tx.Header().Workspace == "" {
		bind(tx, key)
	} else if !tx.KnowsAPIKey(key.credential[:]) {
		tx.Fail(fmt.Errorf("%w: %w", errUnconfirmed, key.whyUnknown))
	}
}

// confirmKey asks Bird about the API key if need be, and has the ledger remember it.
func (g *Guard) confirmKey() error {
	key, err := g.keys.current(g.worker.Context(), g.worker.Sender, true)
	if err = cmp.Or(err, g.worker.Context().Err()); err != nil {
		return err
	}
	g.checked.Store(&key.credential)
	return g.worker.Write(func(tx *ledger.Tx) {
		g.admit(tx, key)
		if key.workspace != "" {
			tx.RememberAPIKey(key.credential[:], key.workspace)
		} else if tx.Header().Workspace == "" {
			tx.Fail(fmt.Errorf("it is not confirmed which workspace the API key is of: %w", key.whyUnknown))
		}
	})
}

// keepConfirming asks again while the API key is not confirmed, and whenever a claim meets a new one.
// err is that of the first check.
func (g *Guard) keepConfirming(err error) {
	w, pause := g.worker, time.Second
	for ; w.Context().Err() == nil; err = g.confirmKey() {
		longest := 15 * time.Minute
		switch {
		case err == nil:
			w.PollSoon() // for what was held
			pause = time.Second
			g.questioned.Wait(w.Context(), nil)
			continue
		case worker.IsFatal(err):
			w.Report("checking the API key", err)
		case errors.Is(err, errUnconfirmed):
			longest = 20 * time.Second
			w.Logger.Error("bird outbox: nothing is sent until Bird has confirmed the API key", "error", err)
		default:
			w.Logger.Warn("bird outbox: going on without knowing that the outbox is of this API key's workspace", "error", err)
		}
		pause = min(pause, longest)
		wait.Sleep(w.Context(), pause)
		pause *= 2
	}
}
