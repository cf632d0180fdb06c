package outbox

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Get returns the entry of a key, or [ErrNotFound].
func (b *Box) Get(ctx context.Context, key string) (*Entry, error) {
	return entryOrError(b.get(ctx, key))
}

func (b *Box) get(ctx context.Context, key string) (s model.Standing, err error) {
	err = b.ledger.Read(ctx, func(tx *ledger.Tx) error {
		s, err = tx.Get(key)
		return err
	})
	return s, keyError(key, err)
}

// List yields the entries in a state, in the order in which they entered it, and
// ends after an error. The loop may call other methods.
func (b *Box) List(ctx context.Context, state State) iter.Seq2[*Entry, error] {
	return flatten(b.pages(ctx, model.State(state), (*ledger.Tx).PageByTime))
}

// ListGroup is [Box.List] for one group, in the order of the keys.
func (b *Box) ListGroup(ctx context.Context, group string, state State) iter.Seq2[*Entry, error] {
	return flatten(b.groupPages(ctx, group, model.State(state)))
}

func (b *Box) groupPages(ctx context.Context, group string, state model.State) iter.Seq2[[]model.Standing, error] {
	return b.pages(ctx, state, func(tx *ledger.Tx, state model.State, after model.Entry) ([]model.Standing, error) {
		if err := checkGroup(group); err != nil {
			return nil, err
		}
		return tx.PageOfGroup(group, state, after)
	})
}

// pages yields entries some at a time, with no transaction open in between.
func (b *Box) pages(ctx context.Context, state model.State,
	read func(tx *ledger.Tx, state model.State, after model.Entry) ([]model.Standing, error),
) iter.Seq2[[]model.Standing, error] {
	return func(yield func([]model.Standing, error) bool) {
		if err := checkState(State(state)); err != nil {
			yield(nil, err)
			return
		}
		for last := (model.Entry{}); ; {
			var page []model.Standing
			err := b.ledger.Read(ctx, func(tx *ledger.Tx) (err error) {
				page, err = read(tx, state, last)
				return err
			})
			if !yield(page, err) || err != nil || len(page) < ledger.Chunk {
				return
			}
			last = page[len(page)-1].Entry
		}
	}
}

func checkState(state State) error {
	if !slices.Contains(model.States, model.State(state)) {
		return fmt.Errorf("unknown state %.80q; choose from %v", state, model.States)
	}
	return nil
}

func flatten(pages iter.Seq2[[]model.Standing, error]) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(nil, fmt.Errorf("outbox: listing: %w", err))
				return
			}
			for _, s := range page {
				if !yield(entryOf(s), nil) {
					return
				}
			}
		}
	}
}

// Counts counts the entries in each state.
func (b *Box) Counts(ctx context.Context) (Counts, error) { return b.count(ctx, "") }

func (b *Box) count(ctx context.Context, group string) (Counts, error) {
	var n map[model.State]int
	err := b.ledger.Read(ctx, func(tx *ledger.Tx) (err error) {
		n, err = tx.Count(group)
		return err
	})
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
