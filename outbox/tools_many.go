package outbox

import (
	"context"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// The console counts entries for a question, and then acts on just those. So these tools take the entries one by one,
// where the methods of Box choose their own.

// Each gives take the entries in some states that a group's name covers, or with no name all. With withCalls it
// adds the accepted calls that Bird can still turn away. An entry has only what [ledger.Tx.EachOf] reads.
func (tools) Each(ctx context.Context, b *Box, group string, states []State, withCalls bool, take func(e *Entry, head string)) error {
	if group != "" {
		if err := checkGroup(group); err != nil {
			return queryError{err}
		}
	}
	stored := slice.Map(states, func(state State) model.State { return model.State(state) })
	return errorAbout("counting", b.ledger.Read(ctx, func(tx *ledger.Tx) {
		tx.EachOf(group, stored, withCalls, func(e *model.Entry) { take(entryOf(model.Standing{Entry: *e}), e.Head()) })
	}))
}

// AmongAdded checks a choice as [Box.CountAdded] does. It returns a test for the entries of the choice's group.
func (tools) AmongAdded(ctx context.Context, b *Box, a Added) (isChosen func(*Entry) bool, err error) {
	since := ledger.InMillis(a.Since)
	isChosen = func(e *Entry) bool {
		return a.hasChannelOf(e.Method, e.Path) && !e.CreatedAt.Before(since) && !e.CreatedAt.After(a.Until)
	}
	return isChosen, errorAbout(countingAdded, b.readAdded(ctx, a, func(*ledger.Tx) {}))
}

// Retry, Resolve and Abandon are those of [Box.RetryAll] and its like, for entries that have come into a state.
func (tools) Retry(ctx context.Context, b *Box, chosen []ledger.Arrival) (int, error) {
	return b.changeChosen(ctx, "retrying", chosen, b.retryingOfMany())
}

func (tools) Resolve(ctx context.Context, b *Box, chosen []ledger.Arrival) (int, error) {
	return b.changeChosen(ctx, "resolving", chosen, b.resolve)
}

func (tools) Abandon(ctx context.Context, b *Box, chosen []ledger.Arrival) (int, error) {
	return b.changeChosen(ctx, "abandoning", chosen, b.abandon)
}

// Cancel counts the entries by the states in which it leaves them, also after an error.
func (tools) Cancel(ctx context.Context, b *Box, keys []string) (Counts, error) {
	n := map[model.State]int{}
	err := b.withdrawEach(ctx, canceling, search{}, keys, n)
	return countsOf(n), errorAbout("canceling", err)
}

// Erase does the same. With an address, it is [Box.EraseAddress] for those entries of it.
func (tools) Erase(ctx context.Context, b *Box, address string, keys []string) (Counts, error) {
	w, s, n := erasing, search{}, map[model.State]int{}
	if address != "" {
		w, s = bypassing, searchFor(address)
	}
	err := b.withdrawEach(ctx, w, s, keys, n)
	if err == nil {
		_, err = b.finishErasing(ctx, s)
	}
	return countsOf(n), errorAbout("erasing", err)
}

// Pauses returns those that resuming a name would end. The empty name is the whole outbox's.
func (tools) Pauses(ctx context.Context, b *Box, name string) ([]ledger.Pause, error) {
	pauses, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []ledger.Pause { return tx.PausesUnder(name) })
	return pauses, errorAbout("reading the pauses", err)
}
