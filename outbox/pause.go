package outbox

import (
	"context"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Pause holds the first attempts of a group, also of what is added to it later, until
// [Box.Resume]. What is in doubt goes on, since Bird's 3 hours do not wait. Messages
// still expire. A name that ends in / holds all groups under it, also those that come later.
func (b *Box) Pause(ctx context.Context, group string) error {
	return groupError(group, b.setPause(ctx, inGroup(group, ""), (*ledger.Tx).Pause))
}

// Resume ends a group's pause. A name that ends in / also ends those of all groups under it.
// A wider pause still holds the group; see [Group] and [Stats].
func (b *Box) Resume(ctx context.Context, group string) error {
	return groupError(group, b.setPause(ctx, inGroup(group, ""), (*ledger.Tx).Resume))
}

// PauseAll is [Box.Pause] for every entry, with a group or without, and for every worker. It
// takes effect at once, although it can take seconds to return for a large backlog. [Box.Health] fails while it lasts.
func (b *Box) PauseAll(ctx context.Context) error {
	return errorAbout("pausing all", b.setPause(ctx, everything, (*ledger.Tx).Pause))
}

// ResumeAll ends the pause of [Box.PauseAll]. Those of groups stay.
func (b *Box) ResumeAll(ctx context.Context) error {
	return errorAbout("resuming all", b.setPause(ctx, everything, (*ledger.Tx).Resume))
}

var everything = search{listing: ledger.Listing{Group: model.Everything}}

// setPause takes effect with its first write. Then it takes the requests out of their queues, so that none is
// claimed in vain, or puts them back. If that is cut short, a worker does the rest.
func (b *Box) setPause(ctx context.Context, s search, set func(*ledger.Tx, string)) error {
	if s.refusal != nil {
		return s.refusal
	}
	if err := b.ledger.Write(ctx, func(tx *ledger.Tx) { set(tx, s.listing.Group) }); err != nil {
		return err
	}
	_, err := b.withdrawAll(ctx, tidying, s)
	return err
}
