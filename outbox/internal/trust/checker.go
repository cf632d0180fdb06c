// Package trust decides whether it is safe to send at all. It is not in two cases:
//
//   - The API key may be of another workspace than the outbox's. That workspace knows none of its keys.
//   - The ledger may have been restored from a backup, and so call entries untried that have gone.
//
// The other parts of a worker make their claims through [Checker.Write], which checks for both in the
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

// Checker is a [worker.Trust]. It keeps asking Bird about an API key that is in question.
type Checker struct {
	worker   *worker.Worker
	keys     *APIKeys
	restores *restoreWatch

	// checked is the credential that was last put before the ledger. questioned is raised for another.
	checked    atomic.Pointer[bridge.Credential]
	questioned wait.Signal
	// awaitsRightKey is set once it has started, if the API key can change. One of another workspace then only holds the worker.
	awaitsRightKey bool
}

// Start checks the API key before it returns.
func Start(w *worker.Worker, keys *APIKeys) *Checker {
	c := &Checker{worker: w, keys: keys, restores: newRestoreWatch(w), questioned: wait.NewSignal()}
	c.checked.Store(new(bridge.Credential))
	err := c.confirmKey()
	if worker.IsFatal(err) { // before any part has touched another workspace's outbox
		w.Report("checking the API key", err)
	}
	c.awaitsRightKey = w.Sender.RotatesKey()
	w.Go(func() { c.keepConfirming(err) })
	return c
}

// Write is that of [worker.Trust]. If do finds that the ledger is behind, it fails with model.ErrBehind,
// and is run again after a check.
func (c *Checker) Write(do func(*ledger.Tx)) (bridge.Sender, error) {
	key, err := c.keys.current(c.worker.Context(), c.worker.Sender, false, c.worker.Limit.Patience())
	if err != nil {
		return nil, &model.Held{Trouble: model.Trouble{Hold: model.HoldAccount, Cause: "the API key could not be had"}, Err: err}
	}
	for {
		err := c.worker.Write(func(tx *ledger.Tx) {
			c.admit(tx, key)
			c.restores.admit(tx)
			if !tx.HasFailed() {
				do(tx)
			}
		})
		switch {
		case errors.Is(err, errUnconfirmed):
			c.questioned.Raise()
			return nil, &model.Held{Trouble: model.Trouble{Hold: model.HoldWorkspace, Cause: causeOfHold(key)}}
		case errors.Is(err, model.ErrBehind):
			c.restores.suspect()
		case !errors.Is(err, errCheckDue):
			return key.sender, err
		}
		if err := cmp.Or(c.restores.check(key.sender), c.worker.Context().Err()); err != nil {
			return nil, err
		}
	}
}

// admit refuses a key that may be another workspace's. An outbox that is not bound takes any.
func (c *Checker) admit(tx *ledger.Tx, key apiKey) {
	if key.credential != *c.checked.Load() {
		c.questioned.Raise()
	}
	switch bound := tx.Header().Workspace; {
	case bound == "" || key.workspace == bound:
		bind(tx, key)
	case key.workspace != "" && c.awaitsRightKey:
		tx.Fail(fmt.Errorf("%w: %s, and the outbox of %s", errUnconfirmed, causeOfHold(key), bound))
	case key.workspace != "":
		bind(tx, key) // which refuses it
	case !tx.KnowsAPIKey(key.credential[:]):
		tx.Fail(fmt.Errorf("%w: %w", errUnconfirmed, key.whyUnknown))
	}
}

func causeOfHold(key apiKey) string {
	if key.workspace != "" {
		return "the API key is of another workspace, " + key.workspace
	}
	return plan.Cause(worker.FailureOf(key.whyUnknown))
}

// confirmKey asks Bird about the API key if need be, and has the ledger remember it.
func (c *Checker) confirmKey() error {
	key, err := c.keys.current(c.worker.Context(), c.worker.Sender, true, c.worker.Limit.Patience())
	if err = cmp.Or(err, c.worker.Context().Err()); err != nil {
		return err
	}
	c.checked.Store(&key.credential)
	return c.worker.Write(func(tx *ledger.Tx) {
		c.admit(tx, key)
		if key.workspace != "" {
			tx.RememberAPIKey(key.credential[:], key.workspace)
		} else if tx.Header().Workspace == "" {
			tx.Fail(fmt.Errorf("it is not confirmed which workspace the API key is of: %w", key.whyUnknown))
		}
	})
}

// keepConfirming asks again while the API key is not confirmed, and whenever a claim meets a new one.
// err is that of the first check.
func (c *Checker) keepConfirming(err error) {
	w, pause := c.worker, time.Second
	for ; w.Context().Err() == nil; err = c.confirmKey() {
		longest := 15 * time.Minute
		switch {
		case err == nil:
			w.PollSoon() // for what was held
			pause = time.Second
			c.questioned.Wait(w.Context(), nil)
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
