package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// This file has what a person decides about entries that the outbox cannot settle.

// Resolve records that an unresolved or abandoned entry did take effect, with Bird's ids if
// you know them. The entry becomes accepted. Text that is no such id fails with [ErrInvalidQuery], and so
// does the id of another entry.
func (b *Box) Resolve(ctx context.Context, key string, ids ...string) (*Entry, error) {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = strings.TrimSpace(id)
		if !model.IsBirdsID(ids[i]) {
			return nil, fmt.Errorf("outbox: %w", queryError{fmt.Errorf("%.100q is not one of Bird's ids, which look like em_01…", id)})
		}
	}
	var resolved *Entry
	err := b.ledger.Write(ctx, func(tx *ledger.Tx) {
		holders := tx.Holders(ids)
		resolved = entryOf(changeIn(tx, key, func(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
			if at := slices.IndexFunc(holders, func(other model.Entry) bool { return !e.CanShareIDWith(other) }); at >= 0 {
				return nil, queryError{fmt.Errorf("that id belongs to another entry, %.300q", holders[at].Key)}
			}
			return plan.Resolve(e, ids, b.moment(tx))
		}))
	})
	if err != nil {
		return nil, keyError(key, err)
	}
	return resolved, nil
}

func (b *Box) resolve(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
	return plan.Resolve(e, nil, b.moment(tx))
}

// Retry sends an unresolved or rejected entry anew: the same bytes, on their own, under a
// new wire key. It lifts the entry's expiry, any wish to cancel it, and a fallback's wait.
//
// An unresolved one is first looked for once more, and is accepted if Bird's list has proof.
// That waits until the time of [WithListLag] has passed since its last attempt.
// If it did take effect and the list cannot show that, this sends it twice. It stays
// unresolved if its retry is refused.
func (b *Box) Retry(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, b.ledger.Write, key, b.retrying(model.Forced))
}

func (b *Box) retrying(stage model.FallbackStage) decision {
	return func(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
		return plan.Retry(tx.WithBody(e), stage, b.moment(tx))
	}
}

// Abandon gives up on an unresolved entry, and returns it. It sends nothing, and does not claim that
// nothing went: later proof, or [Box.Resolve], still makes the entry accepted. Its body is dropped, so it
// cannot be retried. It no longer needs a person, and is deleted once the retention is over.
func (b *Box) Abandon(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, b.ledger.Write, key, b.abandon)
}

func (b *Box) abandon(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
	return plan.Abandon(e, b.moment(tx))
}
