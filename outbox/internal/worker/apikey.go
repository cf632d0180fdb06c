package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// askTimeout bounds the outbox's own questions to Bird, which must not hold up a start for long.
const askTimeout = 3 * time.Second

var errUnconfirmed = errors.New("it is not confirmed that the API key is of the outbox's workspace")

// APIKey is one, with what Bird has said of it.
type APIKey struct {
	// courier keeps to this key.
	courier    bridge.Courier
	credential bridge.Credential
	// workspace is empty until Bird has confirmed it, and whyUnknown then says why.
	workspace  string
	whyUnknown error
}

// APIKeys knows the workspace of a client's API key, which can be rotated.
type APIKeys struct {
	// asking is held while Bird is asked.
	asking chan struct{}

	mu   sync.Mutex
	last APIKey
}

// NewAPIKeys returns one that knows nothing yet.
func NewAPIKeys() *APIKeys { return &APIKeys{asking: make(chan struct{}, 1)} }

func (k *APIKeys) known() APIKey {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.last
}

// Workspace is that of the key that was last asked about, if it is confirmed.
func (k *APIKeys) Workspace() string { return k.known().workspace }

// Current returns a courier's key as it is now. It asks Bird about one that is new.
func (k *APIKeys) Current(ctx context.Context, courier bridge.Courier) (APIKey, error) {
	return k.get(ctx, courier, func(APIKey) bool { return true })
}

// confirmed is [APIKeys.Current] that also asks about one that Bird has not confirmed.
func (k *APIKeys) confirmed(ctx context.Context, courier bridge.Courier) (APIKey, error) {
	return k.get(ctx, courier, func(key APIKey) bool { return key.workspace != "" })
}

func (k *APIKeys) get(ctx context.Context, courier bridge.Courier, willDo func(APIKey) bool) (APIKey, error) {
	pinned, credential, err := courier.WithCurrentKey(ctx)
	if err != nil {
		return APIKey{}, err
	}
	cached := func() (APIKey, bool) {
		key := k.known()
		key.courier = pinned
		return key, key.credential == credential && willDo(key)
	}
	if key, ok := cached(); ok {
		return key, nil
	}
	select {
	case k.asking <- struct{}{}:
		defer func() { <-k.asking }()
	case <-ctx.Done():
		return APIKey{}, ctx.Err()
	}
	if key, ok := cached(); ok {
		return key, nil
	}

	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	key := APIKey{courier: pinned, credential: credential}
	if key.workspace, key.whyUnknown = pinned.Aside().Workspace(ctx); key.whyUnknown == nil && !model.IsBirdsID(key.workspace) {
		key.workspace, key.whyUnknown = "", errors.New("the answer has no id")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.last = key
	return key, nil
}

// Bind ties an outbox that is free to the client's workspace, if that is known. It refuses
// one that belongs to another.
func (k *APIKeys) Bind(tx *ledger.Tx) error { return bind(tx, k.known()) }

func bind(tx *ledger.Tx, key APIKey) error {
	switch bound := tx.Header.Workspace; {
	case key.workspace == "" || key.workspace == bound:
		return nil
	case bound != "":
		return fmt.Errorf("%w: it belongs to %s, and the API key to %s", model.ErrWrongWorkspace, bound, key.workspace)
	}
	if bound, err := tx.Bind(key.workspace); err != nil || !bound {
		return err
	}
	return tx.RememberAPIKey(key.credential[:], key.workspace)
}

// admit refuses a key that may be another workspace's. An outbox that is not bound takes any.
func (w *Worker) admit(tx *ledger.Tx, key APIKey) error {
	if key.credential != w.checkedKey.Load().credential {
		w.keyUnconfirmed.Raise()
	}
	if key.workspace != "" || tx.Header.Workspace == "" {
		return bind(tx, key)
	}
	known, err := tx.KnowsAPIKey(key.credential[:])
	if err == nil && !known {
		return errUnconfirmed
	}
	return err
}

// confirmKey asks Bird about the API key if need be, and has the ledger remember it.
func (w *Worker) confirmKey() error {
	key, err := w.config.Keys.confirmed(w.run, w.config.Courier)
	if err != nil {
		return err
	}
	w.checkedKey.Store(&key)
	return w.write(func(tx *ledger.Tx, _ plan.Moment) error {
		switch err := w.admit(tx, key); {
		case errors.Is(err, errUnconfirmed):
			return fmt.Errorf("%w: %w", err, key.whyUnknown)
		case err != nil:
			return err
		case key.workspace != "":
			return tx.RememberAPIKey(key.credential[:], key.workspace)
		case tx.Header.Workspace == "":
			return fmt.Errorf("it is not confirmed which workspace the API key is of: %w", key.whyUnknown)
		}
		return nil
	})
}

// watchKey asks again while the API key is not confirmed, and whenever a lane meets a new one.
// err is from the first time.
func (w *Worker) watchKey(err error) {
	for pause := time.Second; w.run.Err() == nil; err = w.confirmKey() {
		longest := 15 * time.Minute
		switch {
		case isFatal(err):
			w.stop(err)
		case errors.Is(err, errUnconfirmed):
			longest = 20 * time.Second
			w.config.Logger.Error("bird outbox: nothing is sent until Bird has confirmed the API key", "error", err)
		case err != nil:
			w.config.Logger.Warn("bird outbox: going on without knowing that the outbox is of this API key's workspace", "error", err)
		default:
			w.wakeAllLanes()
			select {
			case <-w.keyUnconfirmed:
			case <-w.run.Done():
			}
			pause = time.Second
			continue
		}
		pause = min(pause, longest)
		schedule.Sleep(w.run, pause)
		pause *= 2
	}
}
