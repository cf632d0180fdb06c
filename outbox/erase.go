package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/recipient"
)

// Erase cancels an entry if it is pending, and removes its body, its path, its subject, its
// recipients' addresses and its error texts. The key stays known for good, so it is not sent again. It
// stays readable until the retention is over, and is then kept only as a hash.
//
// On SQLite the removed bytes are overwritten, and the log is emptied. If a reader holds that up for
// over 10 seconds, Erase returns, and the log is emptied later. A copy can be left in the unused part of a page, until
// VACUUM is run. PostgreSQL's files, and all backups, keep what is removed until they are overwritten.
//
// An entry that is in doubt is needed to find out what became of it, and perhaps to
// resend its batch. Erase then returns it with [ErrInDoubt], and it is erased when it settles.
func (b *Box) Erase(ctx context.Context, key string) (*Entry, error) {
	s, err := b.withdrawOne(ctx, nil, erasing, key)
	if err != nil {
		return nil, err
	}
	err = b.ledger.Scrub(ctx)
	if err == nil && s.Entry.State == model.Pending {
		err = fmt.Errorf("%w, so it is erased when it settles", ErrInDoubt)
	}
	return entryOf(s), keyError(key, err)
}

// EraseGroup is [Box.Erase] for each entry that a group has now, in the way of [Box.CancelGroup].
func (b *Box) EraseGroup(ctx context.Context, group string) (Counts, error) {
	if _, err := b.withdrawAll(ctx, erasing, inGroup(group, "")); err != nil {
		return Counts{}, groupError(group, err)
	}
	if err := b.ledger.Scrub(ctx); err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.GroupCounts(ctx, group)
}

// EraseAddress is [Box.Erase] for each entry that [Box.Find] finds, and counts those entries by
// their states. A message that has other recipients too is canceled and erased for all of them. Its fallbacks
// are not skipped, as they can be for other people: they wait their After from now. It also erases the address from
// the events that match no entry.
//
// A text with no address or number in it always fails with [ErrInvalidQuery]. Any entries that were given
// just that text are erased all the same, and counted.
//
// The pending ones are in doubt. If there are any, the counts come with [ErrInDoubt], and each is
// erased when it settles. Until then it is still found, so call again to see the erasure through.
// The unresolved ones may have gone. They are erased, and their keys stay readable until they are
// resolved or abandoned, and the retention is over.
//
// Keys are not searched or erased, nor are backups or Bird's own copy. It works in small transactions,
// so after any other error some are erased: call it again.
func (b *Box) EraseAddress(ctx context.Context, address string) (Counts, error) {
	counts, err := b.eraseAddress(ctx, address)
	if err == nil && counts.Pending > 0 {
		err = fmt.Errorf("%d of its entries are erased only when they settle: %w", counts.Pending, ErrInDoubt)
	}
	return counts, errorAbout("erasing an address", err)
}

func (b *Box) eraseAddress(ctx context.Context, address string) (Counts, error) {
	s := searchFor(address)
	n, err := b.withdrawAll(ctx, bypassing, s)
	hadEvents := false
	if err == nil {
		hadEvents, err = b.finishErasing(ctx, s)
	}
	if err == nil && (len(n) == 0 && !hadEvents || errors.Is(s.ifNone, recipient.ErrNone)) {
		err = s.ifNone
	}
	return countsOf(n), err
}

// finishErasing follows the erasure of a search's entries. If that is for an address, it erases that from the events too.
func (b *Box) finishErasing(ctx context.Context, s search) (hadEvents bool, err error) {
	if s.listing.Address != "" {
		hadEvents, err = b.eraseUnmatched(ctx, s.listing.Address)
	}
	if err == nil {
		err = b.ledger.Scrub(ctx)
	}
	return hadEvents, err
}

// eraseUnmatched reports whether any event that matches no entry had the address.
func (b *Box) eraseUnmatched(ctx context.Context, address string) (bool, error) {
	sought := model.Envelope{To: []string{address}}
	spellings, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []string {
		return tx.UnmatchedAddresses(func(reported string) bool { return len(sought.Lacks(reported)) == 0 })
	})
	if len(spellings) == 0 {
		return false, err
	}
	return true, b.ledger.Write(ctx, func(tx *ledger.Tx) {
		tx.BeginErasure()
		tx.EraseUnmatched(spellings)
	})
}
