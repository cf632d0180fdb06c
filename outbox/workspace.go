package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oncebird/bird/option"
)

// askTimeout bounds the question to Bird, which must not hold up a start for long.
const askTimeout = 3 * time.Second

var errUnconfirmed = errors.New("it is not confirmed which workspace the API key is of")

// workspaces are the ids that a box knows. Each is empty while it is not known.
type workspaces struct {
	mu sync.Mutex
	// own is that of the client's API key, as Bird has confirmed it.
	own string
	// bound is that of the outbox, when it was last read.
	bound string
}

// check takes in the id that the outbox is bound to, and refuses it if it is another's.
func (w *workspaces) check(bound string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bound = bound; w.own != "" && bound != "" && w.own != bound {
		return fmt.Errorf("%w: it belongs to %s, and the API key to %s", ErrWrongWorkspace, bound, w.own)
	}
	return nil
}

func (w *workspaces) known() (own, bound string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.own, w.bound
}

// askWorkspace is the outbox's own question, so the user's hook and logger hear nothing of it.
func (b *Box) askWorkspace(ctx context.Context) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var workspace struct {
		ID string `json:"id"`
	}
	err = b.client.Get(ctx, "/v1/workspace", &workspace, option.WithMaxRetries(0), option.WithAttemptHook(nil), option.WithLogger(nil))
	if err == nil && !idPattern.MatchString(workspace.ID) {
		err = errors.New("the answer has no id")
	}
	return workspace.ID, err
}

// learnWorkspace asks Bird whose the API key is.
func (b *Box) learnWorkspace(ctx context.Context) error {
	id, err := b.askWorkspace(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnconfirmed, err)
	}
	b.workspaces.mu.Lock()
	defer b.workspaces.mu.Unlock()
	b.workspaces.own = id
	return nil
}

// confirmWorkspace is learnWorkspace and then bind.
func (b *Box) confirmWorkspace(ctx context.Context) error {
	if err := b.learnWorkspace(ctx); err != nil {
		return err
	}
	return b.bind(ctx, b.db)
}

// bind ties an outbox that is free to the client's workspace, if that is known. It
// refuses one that belongs to another.
func (b *Box) bind(ctx context.Context, s session) error {
	own, bound := b.workspaces.known()
	if own == "" || own == bound {
		return nil
	}
	_, err := b.readHeader(ctx, s)
	if _, bound = b.workspaces.known(); err != nil || bound != "" {
		return err
	}
	// If someone else is binding it, the next look will show to whom.
	_, err = s.exec(ctx, `UPDATE {version} SET workspace = $1 WHERE workspace = '' AND version IN (SELECT version FROM {version} {skip_locked})`, own)
	return err
}

// Rebind frees the outbox from its workspace. It is bound again to that of the next
// client that enqueues in it or runs it, and what is pending goes to that workspace.
// Stop the workers first.
//
// It fails with [ErrWrongState] while a pending entry is in doubt, since only the
// old workspace knows that entry's key.
func (b *Box) Rebind(ctx context.Context) error {
	freed, err := b.db.exec(ctx, `UPDATE {version} SET workspace = '' WHERE NOT EXISTS (SELECT 1 FROM {requests} WHERE in_doubt_since > 0)`)
	if err == nil && freed == 0 {
		err = fmt.Errorf("%w: entries are in doubt; let a worker of the old workspace settle them", ErrWrongState)
	}
	if err != nil {
		return fmt.Errorf("outbox: rebinding: %w", err)
	}
	return b.workspaces.check("")
}
