package outbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// This file has what a person decides about entries that the outbox cannot settle.

// Resolve records that an unresolved or abandoned entry did take effect, with Bird's ids if
// you know them. The entry becomes accepted. Text that is no such id fails with [ErrInvalidQuery].
func (b *Box) Resolve(ctx context.Context, key string, ids ...string) (*Entry, error) {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = strings.TrimSpace(id)
		if !model.IsBirdsID(ids[i]) {
			return nil, fmt.Errorf("outbox: %w", queryError{fmt.Errorf("%.100q is not one of Bird's ids, which look like em_01…", id)})
		}
	}
	return b.change(ctx, key, b.resolving(ids))
}

func (b *Box) resolving(ids []string) decision {
	return func(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
		return plan.Resolve(e, ids, b.moment(tx))
	}
}

// Retry sends an unresolved or rejected entry anew: the same bytes, on their own, under a
// new wire key. It lifts the entry's expiry, any wish to cancel it, and a fallback's wait.
//
// An unresolved one is first looked for once more, and is accepted if Bird's list has proof.
// That waits until the time of [WithListLag] has passed since its last attempt.
// If it did take effect and the list cannot show that, this sends it twice. It stays
// unresolved if its retry is refused.
func (b *Box) Retry(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, key, b.retry)
}

func (b *Box) retry(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
	return plan.Retry(tx.WithBody(e), b.moment(tx))
}

// Abandon gives up on an unresolved entry, and returns it. It sends nothing, and does not claim that
// nothing went: later proof, or [Box.Resolve], still makes the entry accepted. Its body is dropped, so it
// cannot be retried. It no longer needs a person, and is deleted once the retention is over.
func (b *Box) Abandon(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, key, b.abandon)
}

func (b *Box) abandon(tx *ledger.Tx, _ model.Parcel, e model.Entry) ([]model.Parcel, error) {
	return plan.Abandon(e, b.moment(tx))
}

// Selection chooses many unresolved entries. It needs a Group, a Since, or both, so that an empty
// variable cannot choose them all.
type Selection struct {
	Group string
	// Since and Until bound the time at which an entry came into its state, by the database's clock.
	// Each is included, and can be zero.
	Since, Until time.Time
	// Rejected chooses the rejected entries in place of the unresolved ones. It is for [Box.RetryAll].
	Rejected bool
}

// CountAll returns how many entries a selection has now.
func (b *Box) CountAll(ctx context.Context, s Selection) (int, error) {
	chosen, err := b.selected(ctx, s)
	return len(chosen), errorAbout("counting", err)
}

// RetryAll is [Box.Retry] for each entry that a selection has now, and returns how many it has
// retried. It passes over those that have no body to send, and then also returns [ErrWrongState].
// It works in small transactions, so after another error some are retried. To go on without
// retrying those twice, set Until to a time before the first call.
func (b *Box) RetryAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "retrying", s, b.retry)
}

// ResolveAll is [Box.Resolve], with no ids, in the way of [Box.RetryAll].
func (b *Box) ResolveAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "resolving", s, b.resolving(nil))
}

// AbandonAll is [Box.Abandon] in the way of [Box.RetryAll].
func (b *Box) AbandonAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "abandoning", s, b.abandon)
}

func (s Selection) state() model.State {
	if s.Rejected {
		return model.Rejected
	}
	return model.Unresolved
}

func (b *Box) selected(ctx context.Context, s Selection) (chosen []ledger.Place, err error) {
	if s.Group != "" {
		err = checkGroup(s.Group)
	} else if s.Since.IsZero() {
		err = errors.New("a selection needs a group, or a time since when")
	}
	if err != nil {
		return nil, queryError{err}
	}
	return ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []ledger.Place {
		if s.Since.After(tx.Now().Add(time.Minute)) {
			tx.Fail(queryError{errInTheFuture(s.Since)})
		}
		return tx.Entered(s.state(), s.Group, model.Span{Since: s.Since, Until: s.Until})
	})
}

// changeAll chooses the entries first, so that one which a worker makes unresolved again meanwhile
// is not taken twice.
func (b *Box) changeAll(ctx context.Context, doing string, s Selection, decide decision) (changed int, err error) {
	const perTransaction = 100
	chosen, err := b.selected(ctx, s)
	var passedOver []string
	for chunk := range slices.Chunk(chosen, perTransaction) {
		var done, bodiless []string
		err = b.ledger.Write(ctx, func(tx *ledger.Tx) {
			done, bodiless = changeEach(tx, chunk, s.state(), decide)
		})
		if err != nil {
			break
		}
		changed, passedOver = changed+len(done), append(passedOver, bodiless...)
	}
	if err == nil && len(passedOver) > 0 {
		err = fmt.Errorf("%w: %d were passed over, as they are erased, invalid or damaged, such as %.300q", ErrWrongState, len(passedOver), slices.Min(passedOver))
	}
	return changed, errorAbout(doing, err)
}

// changeEach applies a decision to those of some entries that are still as they were chosen.
func changeEach(tx *ledger.Tx, chosen []ledger.Place, state model.State, decide decision) (done, bodiless []string) {
	since := map[string]time.Time{}
	for _, place := range chosen {
		since[place.Key] = place.At
	}
	for _, p := range tx.LockEntries(slices.Collect(maps.Keys(since))) {
		if p.HasRequest() || p.Entries[0].State != state || !p.Entries[0].StateSince.Equal(since[p.Entries[0].Key]) {
			continue
		}
		e := p.Entries[0]
		after, err := decide(tx, p, e)
		if errors.Is(err, plan.ErrNoBody) {
			bodiless = append(bodiless, e.Key)
			continue
		}
		tx.Fail(err)
		tx.Save([]model.Parcel{p}, after) // each by itself, so that only one body is in memory
		done = append(done, e.Key)
	}
	return done, bodiless
}
