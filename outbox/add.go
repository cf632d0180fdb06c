package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// mostMessages bounds one call, which is one transaction.
const mostMessages = 250_000

// Add stores messages to be sent, all or none, and returns an entry for each, in order.
//
// With quota to spare, a message goes alone. When more are due than the quota allows,
// they are packed into batches, the most urgent first. An operation is never packed.
//
// A known key sends nothing new, and returns its entry. If the content differs, the
// entries come with an error that matches [bird.ErrKeyReuse]. A message that is
// invalid becomes a rejected entry. An invalid key or option fails the call, and so do
// more than 250,000 messages. A fallback for a key that is neither known nor earlier in the
// call fails it with [ErrNotFound].
func (b *Box) Add(ctx context.Context, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, b.ledger.Write, "message", messages)
}

// AddTx is [Box.Add] inside tx.
func (b *TxBox[Tx]) AddTx(ctx context.Context, tx Tx, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, b.inside(tx), "message", messages)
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

	entries []*Entry
	reused  []int
	// heads has that of the chain of each fallback that is new, by its key.
	heads map[string]string
}

func (b *Box) add(ctx context.Context, write writer, noun string, messages []Message) ([]*Entry, error) {
	if len(messages) > mostMessages {
		return nil, fmt.Errorf("outbox: %d messages are too many for one call; add at most %d at a time", len(messages), mostMessages)
	}
	a := &addition{box: b, noun: noun, messages: messages, trace: b.config.tracer.Capture(ctx), entries: make([]*Entry, len(messages))}
	for i := range messages {
		a.order = append(a.order, i)
	}
	slices.SortStableFunc(a.order, func(i, j int) int { return strings.Compare(messages[i].key(), messages[j].key()) })

	first, err := a.nextChunk(0) // most calls have only this one, and hold no lock for it
	if err != nil {
		return nil, err
	}
	var refused error
	err = write(ctx, func(tx *ledger.Tx) error {
		a.reused, refused = nil, nil
		if err := b.apiKeys.Bind(tx); err != nil {
			return err
		}
		if a.heads, err = findChains(tx, messages); err != nil {
			return err
		}
		for done, chunk := 0, first; len(chunk) > 0; {
			if err := a.store(tx, chunk, a.order[done:]); err != nil {
				return err
			}
			done += len(chunk)
			if chunk, refused = a.nextChunk(done); refused != nil {
				return refused
			}
		}
		return nil
	})
	if refused != nil {
		return nil, refused
	} else if err != nil {
		return nil, fmt.Errorf("outbox: enqueueing: %w", err)
	}
	if len(a.reused) > 0 {
		return a.entries, &reuseError{first: a.entries[slices.Min(a.reused)].Key, n: len(a.reused), of: len(messages)}
	}
	return a.entries, nil
}

// nextChunk returns the drafts of the messages that come next, after so many.
func (a *addition) nextChunk(done int) (chunk []plan.Draft, err error) {
	const mostBytes = 16 << 20
	for bytes := 0; done+len(chunk) < len(a.order) && len(chunk) < ledger.Chunk && bytes < mostBytes; {
		i := a.order[done+len(chunk)]
		d, _, err := a.box.draft(a.messages[i])
		if err != nil {
			return nil, fmt.Errorf("outbox: %s %d: %w", a.noun, i, err)
		}
		d.Trace = a.trace
		chunk, bytes = append(chunk, d), bytes+len(d.Content.Body)
	}
	return chunk, nil
}

// store adds the drafts whose keys are new, and notes the entry of each. places are theirs in the call.
func (a *addition) store(tx *ledger.Tx, chunk []plan.Draft, places []int) error {
	stored, err := a.insert(tx, chunk)
	if err != nil {
		return err
	}
	var known []string
	for _, d := range chunk {
		if _, isNew := stored[d.Key]; !isNew {
			known = append(known, d.Key)
		}
	}
	found, err := tx.Find(known)
	if err != nil {
		return err
	}
	for i, d := range chunk {
		s, isNew := stored[d.Key]
		if !isNew {
			if s = found[d.Key]; s.Entry.Key == "" {
				return fmt.Errorf("key %q was settled long ago, and was deleted just now", d.Key)
			}
		}
		// Of a key that is known only by its hash, the content is not.
		if a.entries[places[i]] = entryOf(s); !s.Entry.CreatedAt.IsZero() && !s.Entry.Content.SameAs(d.Content) {
			a.reused = append(a.reused, places[i])
		}
	}
	return nil
}

// insert writes the first draft of each key that is new.
func (a *addition) insert(tx *ledger.Tx, chunk []plan.Draft) (map[string]model.Standing, error) {
	chunk = slices.CompactFunc(slices.Clone(chunk), func(a, b plan.Draft) bool { return a.Key == b.Key })
	keys := make([]string, len(chunk))
	for i, d := range chunk {
		keys[i] = d.Key
	}
	buried, err := tx.Buried(keys)
	if err != nil {
		return nil, err
	}
	chunk = slices.DeleteFunc(chunk, func(d plan.Draft) bool { return buried[d.Key].Erased })
	entries := make([]model.Entry, len(chunk))
	for i, d := range chunk {
		chunk[i].Chain = a.heads[d.Key]
		entries[i] = chunk[i].Entry(tx.Now())
	}
	inserted, err := tx.Insert(entries)
	if err != nil {
		return nil, err
	}

	var before, after []model.Parcel
	for i, d := range chunk {
		if inserted[d.Key] {
			d.Known = byLedgersClock(d.Known, tx.Header.Clock)
			before, after = append(before, model.Parcel{Entries: entries[i : i+1]}), append(after, plan.Admit(d, a.box.moment(tx))...)
		}
	}
	stored := make(map[string]model.Standing, len(after))
	for _, p := range after {
		stored[p.Entries[0].Key] = model.StandingOf(p.Entries[0], p.Request)
	}
	if err := tx.Save(before, after); err != nil {
		return nil, err
	}
	return stored, tx.OfferTurns(after)
}

// reuseError is the outbox's own key conflict.
type reuseError struct {
	first string
	n, of int
}

func (e *reuseError) Error() string {
	return fmt.Sprintf("outbox: %v, which stands (%d of %d keys, first %q)", bird.ErrKeyReuse, e.n, e.of, e.first)
}

// Unwrap has errors.Is and bird.OutcomeOf say what they say of Bird's.
func (e *reuseError) Unwrap() []error {
	return []error{bird.ErrKeyReuse, &bird.Error{Outcome: bird.OutcomeConflict, IdempotencyKey: e.first}}
}
