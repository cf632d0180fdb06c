package outbox

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// CancelGroup is [Box.Cancel] for each entry that a group has now, and returns the
// group's counts. Those still pending are in doubt. It works in small transactions, so
// after an error some are canceled: call it again.
func (b *Box) CancelGroup(ctx context.Context, group string) (Counts, error) {
	_, err := b.withdrawAll(ctx, canceling, inGroup(group, ""))
	if err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.GroupCounts(ctx, group)
}

// Group is how one group stands.
type Group struct {
	Name string `json:"name"`
	// Paused is set while a pause holds it, other than that of [Box.PauseAll]. PausedBy is the name to resume: its
	// own, or a wider one that ends in /.
	Paused   bool   `json:"paused,omitempty"`
	PausedBy string `json:"paused_by,omitempty"`
	// Counts has its entries by state, and Deliveries has the same entries by delivery status.
	Counts     Counts         `json:"counts"`
	Deliveries DeliveryCounts `json:"deliveries"`
}

// Groups returns those whose names start with a prefix, in the order of their names. An empty
// prefix is for all. A group exists while it has entries or is paused.
// Here a name that ends in / does not count the groups under it, so that each entry is counted once.
func (b *Box) Groups(ctx context.Context, prefix string) (all []Group, err error) {
	for after := ""; ; after = all[len(all)-1].Name {
		some, err := b.GroupsAfter(ctx, prefix, after, ledger.Chunk)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
		if len(some) < ledger.Chunk {
			return all, nil
		}
	}
}

// GroupsAfter is one page of [Box.Groups]: at most so many of those whose names come after one.
func (b *Box) GroupsAfter(ctx context.Context, prefix, after string, most int) ([]Group, error) {
	if both := prefix + " " + after; !utf8.ValidString(both) || strings.ContainsFunc(both, unicode.IsControl) || most <= 0 {
		return nil, nil // no name has those
	}
	tallies, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []ledger.GroupTally { return tx.Groups(prefix, after, most) })
	return slice.Map(tallies, groupOf), errorAbout("listing the groups", err)
}

// GroupCounts counts a group's entries in each state.
func (b *Box) GroupCounts(ctx context.Context, group string) (Counts, error) {
	g, err := b.group(ctx, group)
	return g.Counts, err
}

// GroupDeliveryCounts counts a group's entries by their delivery status.
func (b *Box) GroupDeliveryCounts(ctx context.Context, group string) (DeliveryCounts, error) {
	g, err := b.group(ctx, group)
	return g.Deliveries, err
}

func (b *Box) group(ctx context.Context, name string) (Group, error) {
	if err := checkGroup(name); err != nil {
		return Group{}, groupError(name, err)
	}
	g, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) Group { return groupOf(tx.TallyOf(name)) })
	return g, groupError(name, err)
}

func groupOf(t ledger.GroupTally) Group {
	n := plan.StatusesOfGroup(t.States, t.Statuses)
	return Group{Name: t.Name, Paused: t.PausedBy != "", PausedBy: t.PausedBy, Counts: countsOf(t.States), Deliveries: DeliveryCounts{
		n[model.DeliveryPending], n[model.DeliveryDelivered], n[model.DeliveryFailed], n[model.DeliveryPartial], n[model.DeliveryCanceled], n[model.DeliveryUnknown],
	}}
}
