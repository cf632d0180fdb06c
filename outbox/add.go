package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// mostMessages bounds one call, which is one transaction.
const mostMessages = 250_000

// Add stores messages to be sent, all or none, and returns an entry for each, in order.
//
// A message goes alone while the rate limit has room. When more are due than that allows,
// they are packed into batches, the most urgent first. An operation is never packed.
//
// A known key sends nothing new, and returns its entry. If the content differs, the
// entries come with an error that matches [bird.ErrKeyReuse]. A message that is
// invalid becomes a rejected entry. An invalid key or option fails the call, and so do
// more than 250,000 messages. A fallback for a key that is neither known nor earlier in the
// call fails it with [ErrNotFound].
func (b *Box) Add(ctx context.Context, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, nil, "message", messages)
}

// AddTx is [Box.Add] inside tx.
func (b *TxBox[Tx]) AddTx(ctx context.Context, tx Tx, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, b.inside(tx), "message", messages)
}

// newEntry is a message on its way into the ledger.
type newEntry struct {
	draft plan.Draft
	// These point into the results of its call. The entry is an earlier one if the key was known,
	// and isReused is set if that has other content.
	entry    **Entry
	isReused *bool
}

// addition is one call of Add. It gives the messages their bytes a chunk at a time, so that
// a long list needs little memory.
type addition struct {
	box *Box
	// noun is what an error calls a message.
	noun     string
	messages []Message
	trace    string
	// order has the places of the messages by key. In one order for everyone, two transactions
	// with the same keys cannot deadlock.
	order []int

	entries  []*Entry
	isReused []bool
}

// add is all the ways to add. inside is nil unless it is in a transaction of the caller's.
func (b *Box) add(ctx context.Context, inside writer, noun string, messages []Message) ([]*Entry, error) {
	if len(messages) > mostMessages {
		return nil, fmt.Errorf("outbox: %d messages are too many for one call; add at most %d at a time", len(messages), mostMessages)
	}
	a := &addition{
		box: b, noun: noun, messages: messages, trace: b.config.tracer.Capture(ctx),
		order: make([]int, len(messages)), entries: make([]*Entry, len(messages)), isReused: make([]bool, len(messages)),
	}
	for i := range messages {
		a.order[i] = i
	}
	slices.SortStableFunc(a.order, func(i, j int) int { return strings.Compare(messages[i].key(), messages[j].key()) })

	first, err := a.nextChunk(0) // most calls have only this one, and hold no lock for it
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	hasFallbacks := slices.ContainsFunc(messages, func(m Message) bool { return m.Fallback.For != "" })
	err = b.inOwnWorkspace(ctx, func() error {
		switch {
		case inside != nil:
			return inside(ctx, func(tx *ledger.Tx) { a.storeAll(tx, first) })
		case len(first) < len(messages) || hasFallbacks:
			return b.ledger.Write(ctx, func(tx *ledger.Tx) { a.storeAll(tx, first) })
		}
		return b.adds.Write(ctx, first)
	})
	if err != nil {
		return nil, errorAbout("enqueueing", err)
	}
	return a.entries, a.reuseError()
}

// storeAll is for a call that has a transaction to itself.
func (a *addition) storeAll(tx *ledger.Tx, chunk []*newEntry) {
	heads := findChains(tx, a.messages)
	for done := 0; len(chunk) > 0 && !tx.HasFailed(); {
		for _, e := range chunk {
			e.draft.Entry.Chain = heads[e.draft.Entry.Key]
		}
		a.box.store(tx, chunk)
		done += len(chunk)
		next, err := a.nextChunk(done)
		tx.Fail(err)
		chunk = next
	}
}

const mostBytesInAChunk = 16 << 20

// nextChunk returns the messages that come next, after so many.
func (a *addition) nextChunk(done int) (chunk []*newEntry, err error) {
	bytes := 0
	for _, place := range a.order[done:min(done+ledger.Chunk, len(a.order))] {
		d, _, err := a.box.draft(a.messages[place])
		if err != nil {
			return nil, fmt.Errorf("%s %d: %w", a.noun, place, err)
		}
		d.Entry.Trace = a.trace
		chunk = append(chunk, &newEntry{draft: d, entry: &a.entries[place], isReused: &a.isReused[place]})
		bytes += len(d.Entry.Content.Body)
		if bytes >= mostBytesInAChunk {
			break
		}
	}
	return chunk, nil
}

// reuseError is the outbox's own key conflict.
func (a *addition) reuseError() error {
	first := slices.Index(a.isReused, true)
	if first < 0 {
		return nil
	}
	reused := slice.Filter(a.isReused, func(isReused bool) bool { return isReused })
	key := a.entries[first].Key
	// This is wrapped without its text, so that bird.OutcomeOf says what it says of Bird's.
	conflict := &bird.Error{Outcome: bird.OutcomeConflict, IdempotencyKey: key}
	return fmt.Errorf("outbox: %w, which stands (%d of %d keys, first %q)%.0w", bird.ErrKeyReuse, len(reused), len(a.messages), key, conflict)
}

// sharedAdds has the calls that come together share a transaction.
func (b *Box) sharedAdds() *wait.Shared[[]*newEntry] {
	return wait.NewShared(wait.Sharing[[]*newEntry]{
		Write: func(ctx context.Context, calls [][]*newEntry) error {
			all := slices.Concat(calls...)
			slices.SortStableFunc(all, func(a, b *newEntry) int { return strings.Compare(a.draft.Entry.Key, b.draft.Entry.Key) })
			return b.ledger.Write(ctx, func(tx *ledger.Tx) { b.store(tx, all) })
		},
		Weight: func(call []*newEntry) (weight float64) {
			for _, e := range call {
				weight += max(1.0/ledger.Chunk, float64(len(e.draft.Entry.Content.Body))/mostBytesInAChunk)
			}
			return weight
		},
		Gather: time.Millisecond,
		// An add waits for any open transaction that has added its key, and those of other keys must not.
		Patience: time.Second,
	})
}

// store adds the first message of each key that is new, of some that are in the order of their keys.
// It takes one round trip if all are, and leaves its writes for the next.
func (b *Box) store(tx *ledger.Tx, chunk []*newEntry) {
	pauses := tx.PausesOver(slice.Map(chunk, func(e *newEntry) string { return e.draft.Entry.Terms.Group })...)
	known := tx.Find(tx.Known(slice.Map(chunk, func(e *newEntry) string { return e.draft.Entry.Key })))
	b.apiKeys.Bind(tx)

	var stored model.Standing
	m := b.moment(tx)
	added := make([]model.Parcel, 0, len(chunk))
	for _, e := range chunk {
		if s, isKnown := known[e.draft.Entry.Key]; isKnown {
			stored = s
		} else if stored.Entry.Key != e.draft.Entry.Key {
			d := e.draft
			d.Entry.Paused = pauses.Hold(d.Entry.Terms.Group)
			d.Known = byLedgersClock(d.Known, tx.Header().Clock)
			p := plan.Admit(d, m)
			added = append(added, p)
			stored = model.Standing{Entry: p.Entries[0].Trimmed(), Request: p.Request}
		}
		isOnlyAHash := stored.Entry.CreatedAt.IsZero() // and then its content is not known
		*e.entry = entryOf(stored)
		*e.isReused = !isOnlyAHash && !stored.Entry.Content.SameAs(e.draft.Entry.Content)
	}
	tx.Save(nil, added)
}
