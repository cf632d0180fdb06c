package outbox

import (
	"context"

	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// hasTools gives the console and birdoutbox their way to tools.
type hasTools = hidden.Has[tools]

// tools are the readings that only those two need.
type tools struct{}

// Group returns how one stands. It exists while it has entries or is paused.
func (tools) Group(ctx context.Context, b *Box, name string) (_ Group, exists bool, _ error) {
	if checkGroup(name) != nil {
		return Group{Name: name}, false, nil //nolint:nilerr // No group has such a name.
	}
	g, err := b.group(ctx, name)
	return g, g.Paused || g.Counts != Counts{}, err
}

// Header returns that of the ledger, which says whether all is paused and whether there are guards.
func (tools) Header(ctx context.Context, b *Box) (ledger.Header, error) {
	header, err := ledger.Query(ctx, b.ledger, (*ledger.Tx).Header)
	return header, errorAbout("reading its settings", err)
}

// Holds is [Box.Stats] with only its pause, the workers' last sign of life, and what holds each lane for an entry
// that is in doubt or not. It reads no backlog.
func (tools) Holds(ctx context.Context, b *Box, inDoubt bool) (Stats, error) {
	stats, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) Stats {
		stats := briefStats(tx)
		stats.Lanes = slice.Map(tx.Lanes(), func(row model.Lane) LaneStats { return stats.laneOf(row, inDoubt, 0) })
		return stats
	})
	return stats, errorAbout("reading the holds", err)
}
