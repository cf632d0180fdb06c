package outbox

import (
	"context"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// CancelGroup is [Box.Cancel] for each entry that a group has now, and returns the
// group's counts. Those still pending are in doubt. It works in small transactions, so
// after an error some are canceled: call it again.
func (b *Box) CancelGroup(ctx context.Context, group string) (Counts, error) {
	pending := inGroup(group, model.Pending)
	err := b.withdrawAll(ctx, canceling, pending, nil)
	if err == nil { // an accepted call is then not placed again, if Bird turns it away
		err = b.ledger.Write(ctx, func(tx *ledger.Tx) { b.withdraw(tx, canceling, search{}, model.KeysOf(tx.FollowedCalls(group))) })
	}
	if err == nil { // for a call that was turned away meanwhile
		err = b.withdrawAll(ctx, canceling, pending, nil)
	}
	if err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.GroupCounts(ctx, group)
}

// Pause holds the first attempts of a group, also of what is added to it later, until
// [Box.Resume]. What is in doubt goes on, since Bird's 3 hours do not wait. Messages
// still expire.
func (b *Box) Pause(ctx context.Context, group string) error {
	err := b.setPause(ctx, group, (*ledger.Tx).Pause)
	if err == nil { // That holds them. This takes them out of their queues, so that none is claimed in vain.
		err = b.withdrawAll(ctx, pausing, inGroup(group, model.Pending), nil)
	}
	return groupError(group, err)
}

// Resume ends a pause.
func (b *Box) Resume(ctx context.Context, group string) error {
	err := b.setPause(ctx, group, (*ledger.Tx).Resume)
	if err == nil {
		err = worker.Unpause(ctx, b.ledger, group, b.rules)
	}
	return groupError(group, err)
}

func (b *Box) setPause(ctx context.Context, group string, set func(*ledger.Tx, string)) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	return b.ledger.Write(ctx, func(tx *ledger.Tx) { set(tx, group) })
}
