package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// decision says what the parcel of one entry becomes.
type decision func(tx *ledger.Tx, p model.Parcel, e model.Entry) ([]model.Parcel, error)

// change applies a decision to a locked entry, and returns the entry as it then is.
func (b *Box) change(ctx context.Context, write writer, key string, decide decision) (*Entry, error) {
	var changed *Entry
	err := b.inOwnWorkspace(ctx, func() error {
		return write(ctx, func(tx *ledger.Tx) { changed = entryOf(changeIn(tx, key, decide)) })
	})
	if err != nil {
		return nil, keyError(key, err)
	}
	return changed, nil
}

func changeIn(tx *ledger.Tx, key string, decide decision) model.Standing {
	for _, p := range tx.LockEntries([]string{key}) {
		if at := slices.Index(p.Keys(), key); at >= 0 {
			after, err := decide(tx, p, p.Entries[at])
			tx.Fail(err)
			tx.Save([]model.Parcel{p}, after)
			return tx.Get(key)
		}
	}
	s := tx.Get(key) // it may be known by its hash, and then there is nothing to save
	if !tx.HasFailed() {
		_, err := decide(tx, model.Parcel{Entries: []model.Entry{s.Entry}}, s.Entry)
		tx.Fail(err)
	}
	return s
}

// Replace gives new content to an entry that provably never went, such as a corrected
// address for one that was rejected. The entry becomes pending under a new wire key,
// with the message's priority, times and group. It keeps its group if that is empty. It
// keeps its place in a chain too: a Fallback, if given, can only change After.
//
// It fails with [ErrInDoubt] for a pending entry that may have gone, and with
// [ErrWrongState] for one that was accepted, erased or ever unresolved.
func (b *Box) Replace(ctx context.Context, message Message) (*Entry, error) {
	return b.replace(ctx, b.ledger.Write, message)
}

// ReplaceTx is [Box.Replace] inside tx, in the way of [TxBox.CancelTx].
func (b *TxBox[Tx]) ReplaceTx(ctx context.Context, tx Tx, message Message) (*Entry, error) {
	return b.replace(ctx, b.inside(tx), message)
}

func (b *Box) replace(ctx context.Context, write writer, message Message) (*Entry, error) {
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
	d.Entry.Trace = b.config.tracer.Capture(ctx)
	return b.change(ctx, write, d.Entry.Key, func(tx *ledger.Tx, p model.Parcel, _ model.Entry) ([]model.Parcel, error) {
		b.apiKeys.Bind(tx)
		d.Entry.Paused = tx.PausesOver(d.Entry.Terms.Group).Hold(d.Entry.Terms.Group)
		return plan.Replace(p, d, b.moment(tx))
	})
}
