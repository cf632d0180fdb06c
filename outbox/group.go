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
		b.changeChosen(tx, model.KeysOf(tx.FollowedCalls(group)), plan.Cancel)
		return nil
	})
}

// groupChange is what happens to the chosen entries of a parcel.
type groupChange func(p model.Parcel, chosen map[string]bool, m plan.Moment) []model.Parcel

func (b *Box) changeChosen(tx *ledger.Tx, keys []string, change groupChange) {
	chosen := map[string]bool{}
	for _, key := range keys {
		chosen[key] = true
	}
	tx.Change(keys, func(p model.Parcel) []model.Parcel { return change(p, chosen, b.moment(tx)) })
}

// changeGroup changes a group's entries that are in a state, some in each transaction. begin is
// run first in each, and can be nil.
func (b *Box) changeGroup(ctx context.Context, group string, state model.State, begin func(*ledger.Tx), change groupChange) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	var keys []string
	for after := (ledger.Place{}); ; after.Key = keys[len(keys)-1] {
		err := b.ledger.Write(ctx, func(tx *ledger.Tx) error {
			keys = tx.KeysOfPage(ledger.Listing{Group: group, State: state}, after, ledger.Chunk)
			if begin != nil && len(keys) > 0 {
				begin(tx)
			}
			b.changeChosen(tx, keys, change)
			return nil
		})
		if err != nil || len(keys) < ledger.Chunk {
			return err
		}
	}
}

// Pause holds the first attempts of a group, also of what is added to it later, until
// [Box.Resume]. What is in doubt goes on, since Bird's 3 hours do not wait. Messages
// still expire.
func (b *Box) Pause(ctx context.Context, group string) error {
	err := b.setPause(ctx, group, (*ledger.Tx).Pause)
	if err == nil { // That holds them. This takes them out of their queues, so that none is claimed in vain.
		err = b.changeGroup(ctx, group, model.Pending, nil, func(p model.Parcel, _ map[string]bool, m plan.Moment) []model.Parcel { return plan.Tidy(p, m) })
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
	return b.ledger.Write(ctx, func(tx *ledger.Tx) error {
		set(tx, group)
		return nil
	})
}

func groupError(group string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: group %.300q: %w", group, err)
}
