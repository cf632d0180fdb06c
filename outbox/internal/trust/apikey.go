package trust

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// apiKey is one, with what Bird has said of it.
type apiKey struct {
	// sender keeps to this key.
	sender     bridge.Sender
	credential bridge.Credential
	// workspace is empty until Bird has confirmed it, and whyUnknown then says why.
	workspace  string
	whyUnknown error
}

// APIKeys knows the workspace of a client's API key, which can be rotated.
type APIKeys struct {
	// asking is held while Bird is asked.
	asking chan struct{}
	last   atomic.Pointer[apiKey]
}

// NewAPIKeys returns one that knows nothing yet.
func NewAPIKeys() *APIKeys {
	k := &APIKeys{asking: make(chan struct{}, 1)}
	k.last.Store(new(apiKey))
	return k
}

// Workspace is that of the key that was last asked about, if it is confirmed.
func (k *APIKeys) Workspace() string { return k.last.Load().workspace }

// Learn asks Bird about a sender's key, if that is new. A box may never run a worker, which would do that.
func (k *APIKeys) Learn(ctx context.Context, sender bridge.Sender) {
	_, _ = k.current(ctx, sender, false, worker.AskTimeout)
}

// current returns a sender's key as it is now. It asks Bird about one that is new, and with askAgain
// also about one that is not confirmed.
func (k *APIKeys) current(ctx context.Context, sender bridge.Sender, askAgain bool, patience time.Duration) (apiKey, error) {
	pinned, credential, err := sender.WithCurrentKey(ctx)
	if err != nil {
		return apiKey{}, err
	}
	cached := func() (apiKey, bool) {
		key := *k.last.Load()
		key.sender = pinned
		return key, key.credential == credential && (!askAgain || key.workspace != "")
	}
	if key, ok := cached(); ok {
		return key, nil
	}
	select {
	case k.asking <- struct{}{}:
		defer func() { <-k.asking }()
	case <-ctx.Done():
		return apiKey{}, ctx.Err()
	}
	if key, ok := cached(); ok {
		return key, nil
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	key := apiKey{sender: pinned, credential: credential}
	key.workspace, key.whyUnknown = pinned.Aside().Workspace(ctx)
	if key.whyUnknown == nil && !model.IsBirdsID(key.workspace) {
		key.workspace, key.whyUnknown = "", errors.New("the answer has no id")
	}
	k.last.Store(&key)
	return key, nil
}

// Bind ties an outbox that is free to the client's workspace, if that is known. It refuses
// one that belongs to another.
func (k *APIKeys) Bind(tx *ledger.Tx) { bind(tx, *k.last.Load()) }

func bind(tx *ledger.Tx, key apiKey) {
	switch bound := tx.Header().Workspace; {
	case key.workspace == "" || key.workspace == bound:
	case bound != "":
		tx.Fail(fmt.Errorf("%w: it belongs to %s, and the API key to %s", model.ErrWrongWorkspace, bound, key.workspace))
	case tx.Bind(key.workspace):
		tx.RememberAPIKey(key.credential[:], key.workspace)
	}
}
