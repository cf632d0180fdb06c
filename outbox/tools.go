package outbox

import (
	"context"

	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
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

// obstacles are what keeps a pending entry from going.
type obstacles struct {
	// IsScheduled is set until the time that the user gave, and Awaits while it is a fallback whose time has not come.
	IsScheduled, Awaits bool
	IsPaused, NoWorker  bool
	// Held is that of its own lane.
	Held Hold
}

// Obstacles returns those of an entry. It reads no backlog.
func (tools) Obstacles(ctx context.Context, b *Box, key string) (obstacles, error) {
	found, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) obstacles {
		s, stats := tx.Get(key), briefStats(tx)
		inDoubt := s.Request.InDoubt()
		return obstacles{
			IsScheduled: !inDoubt && s.Entry.Terms.NotBefore.After(stats.Now),
			Awaits:      s.Request.Step == model.Wait,
			IsPaused:    !inDoubt && s.Entry.Paused,
			NoWorker:    !stats.hasWorker(),
			Held:        stats.laneOf(tx.Lane(s.Request.Lane), inDoubt, 0).Held,
		}
	})
	return found, keyError(key, err)
}
