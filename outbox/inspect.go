package outbox

import (
	"context"
	"fmt"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Get returns the entry of a key, or [ErrNotFound].
func (b *Box) Get(ctx context.Context, key string) (*Entry, error) {
	s, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) model.Standing { return tx.Get(key) })
	return entryOrError(s, keyError(key, err))
}

// Counts counts the entries in each state.
func (b *Box) Counts(ctx context.Context) (Counts, error) {
	n, err := ledger.Query(ctx, b.ledger, (*ledger.Tx).Count)
	if err != nil {
		return Counts{}, fmt.Errorf("outbox: counting: %w", err)
	}
	return countsOf(n), nil
}

func countsOf(n map[model.State]int) Counts {
	return Counts{
		n[model.Pending], n[model.Accepted], n[model.Rejected], n[model.Unresolved], n[model.Expired], n[model.Canceled], n[model.Skipped], n[model.Abandoned],
	}
}
