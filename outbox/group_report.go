package outbox

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// Group is how one group stands.
type Group struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused,omitempty"`
	// Counts has its entries by state, and Deliveries has the same entries by fate.
	Counts     Counts         `json:"counts"`
	Deliveries DeliveryCounts `json:"deliveries"`
}

// Groups returns those whose names start with a prefix, in the order of their names. An empty
// prefix is for all. A group exists while it has entries or is paused.
func (b *Box) Groups(ctx context.Context, prefix string) (all []Group, err error) {
	for after := ""; ; after = all[len(all)-1].Name {
		some, err := b.GroupsAfter(ctx, prefix, after, ledger.Chunk)
		if err != nil {
			return nil, err
		}
		if all = append(all, some...); len(some) < ledger.Chunk {
			return all, nil
		}
	}
}

// GroupsAfter is one page of [Box.Groups]: at most so many of those whose names come after one.
func (b *Box) GroupsAfter(ctx context.Context, prefix, after string, most int) ([]Group, error) {
	if both := prefix + " " + after; !utf8.ValidString(both) || strings.ContainsFunc(both, unicode.IsControl) || most <= 0 {
		return nil, nil // no name has those
	}
	var tallies []ledger.GroupTally
	err := b.ledger.Read(ctx, func(tx *ledger.Tx) (err error) {
		tallies, err = tx.Groups(prefix, after, most)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("outbox: listing the groups: %w", err)
	}
	groups := make([]Group, len(tallies))
	for i, t := range tallies {
		groups[i] = Group{t.Name, t.Paused, countsOf(t.States), deliveryCountsOf(plan.FatesOfGroup(t.States, t.Fates))}
	}
	return groups, nil
}

// GroupCounts counts a group's entries in each state.
func (b *Box) GroupCounts(ctx context.Context, group string) (Counts, error) {
	if err := checkGroup(group); err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.count(ctx, group)
}

// GroupDeliveryCounts counts a group's entries by their fate.
func (b *Box) GroupDeliveryCounts(ctx context.Context, group string) (DeliveryCounts, error) {
	if err := checkGroup(group); err != nil {
		return DeliveryCounts{}, groupError(group, err)
	}
	groups, err := b.GroupsAfter(ctx, group, "", 1)
	if len(groups) == 0 || groups[0].Name != group {
		return DeliveryCounts{}, err
	}
	return groups[0].Deliveries, nil
}

func deliveryCountsOf(n map[model.Fate]int) DeliveryCounts {
	return DeliveryCounts{n[model.FatePending], n[model.FateDelivered], n[model.FateFailed], n[model.FatePartial], n[model.FateCanceled], n[model.FateUnknown]}
}
