package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/follow"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// decision says what the parcel of one entry becomes.
type decision func(tx *ledger.Tx, p model.Parcel, e model.Entry) ([]model.Parcel, error)

// change applies a decision to a locked entry, and returns the entry as it then is. begin is
// run first, and can be nil.
func (b *Box) change(ctx context.Context, key string, begin func(*ledger.Tx), decide decision) (changed model.Standing, err error) {
	err = b.ledger.Write(ctx, func(tx *ledger.Tx) error {
		if begin != nil {
			begin(tx)
		}
		before := tx.LockEntries([]string{key})
		at := slices.IndexFunc(before, func(p model.Parcel) bool { return slices.Contains(p.Keys(), key) })
		if at < 0 { // it may be known by its hash, and then there is nothing to save
			changed, err = tx.Get(key)
			if err == nil {
				_, err = decide(tx, model.Parcel{Entries: []model.Entry{changed.Entry}}, changed.Entry)
			}
			return err
		}

		p := before[at]
		after, err := decide(tx, p, p.Entries[slices.Index(p.Keys(), key)])
		if err != nil {
			return err
		}
		tx.Save([]model.Parcel{p}, after)
		changed, err = tx.Get(key)
		return err
	})
	if err == nil {
		err = follow.SkipAfter(ctx, b.ledger, b.rules, changed.Entry)
	}
	return changed, keyError(key, err)
}

func keyError(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: key %.300q: %w", key, err)
}

func entryOrError(s model.Standing, err error) (*Entry, error) {
	if err != nil {
		return nil, err
	}
	return entryOf(s), nil
}

// Replace gives new content to an entry that provably never went, such as a corrected
// address for one that was rejected. The entry becomes pending under a new wire key,
// with the message's priority, times and group. It keeps its group if that is empty. It
// keeps its place in a chain too: a Fallback, if given, can only change After.
//
// It fails with [ErrInDoubt] for a pending entry that may have gone, and with
// [ErrWrongState] for one that was accepted, erased or ever unresolved.
func (b *Box) Replace(ctx context.Context, message Message) (*Entry, error) {
	d, flaw, err := b.draft(message)
	switch {
	case err != nil || flaw != nil:
		err = cmp.Or(err, flaw)
	case d.Known.InDoubt():
		err = fmt.Errorf("the new operation: %w", ErrInDoubt)
	case d.Known.Conflict:
		err = fmt.Errorf("the new operation: %w", bird.ErrKeyReuse)
	}
	if err != nil {
		return nil, keyError(message.key(), err)
	}
	d.Trace = b.config.tracer.Capture(ctx)
	return entryOrError(b.change(ctx, d.Key, nil, func(tx *ledger.Tx, p model.Parcel, _ model.Entry) ([]model.Parcel, error) {
		if err := b.apiKeys.Bind(tx); err != nil {
			return nil, err
		}
		d.Paused = tx.PausedAmong([]string{d.Terms.Group})(d.Terms.Group)
		return plan.Replace(p, d, b.moment(tx))
	}))
}

// Cancel keeps an entry from being sent. A nil error means that it never took effect,
// and never will. With [ErrInDoubt] or [ErrWrongState] it also returns the entry.
//
// ErrInDoubt means that the entry is being sent, or may have been. It is not resent for
// its own sake, but is if it is in a batch with others that are wanted. It ends accepted
// if it went, canceled if it provably did not, and otherwise unresolved. ErrWrongState
// means that it is accepted, unresolved or abandoned. An accepted call is then not placed again, if Bird
// turns it away.
//
// Once a message is canceled, the fallbacks after it are skipped.
func (b *Box) Cancel(ctx context.Context, key string) (*Entry, error) {
	s, err := b.change(ctx, key, nil, func(tx *ledger.Tx, p model.Parcel, _ model.Entry) ([]model.Parcel, error) {
		return plan.Cancel(p, map[string]bool{key: true}, b.moment(tx)), nil
	})
	switch e := s.Entry; {
	case err != nil:
		return nil, err
	case e.State == model.Pending:
		err = fmt.Errorf("%w, so it is canceled only if it turns out not to have gone", ErrInDoubt)
	case e.State == model.Accepted, e.WasUnresolved:
		err = fmt.Errorf("%w: it is %s, and has or may have taken effect", ErrWrongState, e.State)
	}
	return entryOf(s), keyError(key, err)
}
