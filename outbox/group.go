package outbox

import (
	"context"
	"fmt"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// CancelGroup is [Box.Cancel] for each entry that a group has now, and returns the
// group's counts. Those still pending are in doubt. It works in small transactions, so
// after an error some are canceled: call it again.
func (b *Box) CancelGroup(ctx context.Context, group string) (Counts, error) {
	err := b.changeGroup(ctx, group, model.Pending, nil, plan.Cancel)
	if err == nil {
		err = b.cancelFollowedCalls(ctx, group)
	}
	if err == nil { // for a call that was turned away meanwhile
		err = b.changeGroup(ctx, group, model.Pending, nil, plan.Cancel)
	}
	if err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.GroupCounts(ctx, group)
}

// cancelFollowedCalls keeps a group's accepted calls from being placed again, if Bird turns them away.
func (b *Box) cancelFollowedCalls(ctx context.Context, group string) error {
	return b.ledger.Write(ctx, func(tx *ledger.Tx) error {
		keys, err := tx.KeysOfFollowedCalls(group)
		if err != nil {
			return err
		}
		return b.changeChosen(tx, keys, plan.Cancel)
	})
}

// groupChange is what happens to the chosen entries of a parcel.
type groupChange func(p model.Parcel, chosen map[string]bool, m plan.Moment) []model.Parcel

func (b *Box) changeChosen(tx *ledger.Tx, keys []string, change groupChange) error {
	chosen := map[string]bool{}
	for _, key := range keys {
		chosen[key] = true
	}
	_, err := tx.Change(keys, func(p model.Parcel) []model.Parcel { return change(p, chosen, b.moment(tx)) })
	return err
}

// changeGroup changes a group's entries that are in a state, some in each transaction. begin is
// run first in each, and can be nil.
func (b *Box) changeGroup(ctx context.Context, group string, state model.State, begin func(*ledger.Tx) error, change groupChange) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	for after := ""; ; {
		var keys []string
		err := b.ledger.Write(ctx, func(tx *ledger.Tx) error {
			places, err := ledger.OfGroup(group, state)(tx, ledger.Place{Key: after}, ledger.Chunk)
			if keys = ledger.KeysOf(places); err != nil || len(keys) == 0 {
				return err
			}
			if begin != nil {
				if err := begin(tx); err != nil {
					return err
				}
			}
			return b.changeChosen(tx, keys, change)
		})
		if err != nil || len(keys) < ledger.Chunk {
			return err
		}
		after = keys[len(keys)-1]
	}
}

// Pause holds the first attempts of a group, also of what is added to it later, until
// [Box.Resume]. What is in doubt goes on, since Bird's 3 hours do not wait. Messages
// still expire.
func (b *Box) Pause(ctx context.Context, group string) error {
	err := checkGroup(group)
	if err == nil {
		err = b.ledger.Write(ctx, func(tx *ledger.Tx) error { return tx.Pause(group) })
	}
	if err == nil { // That holds them. This takes them out of their queues, so that none is claimed in vain.
		err = b.changeGroup(ctx, group, model.Pending, nil, func(p model.Parcel, _ map[string]bool, m plan.Moment) []model.Parcel { return plan.Tidy(p, m) })
	}
	return groupError(group, err)
}

// Resume ends a pause.
func (b *Box) Resume(ctx context.Context, group string) error {
	err := checkGroup(group)
	if err == nil {
		err = b.ledger.Write(ctx, func(tx *ledger.Tx) error { return tx.Resume(group) })
	}
	if err == nil {
		err = worker.Unpark(ctx, b.ledger, group, b.rules)
	}
	for _, w := range b.ownWorkers() {
		w.Sweep().Give(w)
	}
	return groupError(group, err)
}

func groupError(group string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: group %.300q: %w", group, err)
}
