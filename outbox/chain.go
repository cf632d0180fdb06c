package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Fallback has a message go only if an earlier one does not reach its person. A message has
// reached its person once it is delivered. A call that was made with bird.Ask has only if the
// first of its digits was pressed.
//
// A message with its fallbacks, and theirs, is a chain, of up to 100 messages. Once one of them has
// reached its person, all that are untried end as [StateSkipped]. Once one is canceled, those after it do.
//
// Before a fallback goes, a worker reads the other messages' delivery statuses from Bird, so it needs no
// webhook. It waits for a call that is still going on. If Bird cannot be read for a minute, it goes.
type Fallback struct {
	// For is the key of the earlier message. That has to be in the outbox, or earlier in the same call of Add.
	For string `json:"for"`
	// After is the time that the earlier message gets from its acceptance. The fallback goes sooner once
	// that has failed, been rejected or expired, or is a call that has ended without its digit.
	//
	// While the earlier message is due and not accepted, as in an outage, the time counts from when a
	// worker first tried or held it, and is 5 seconds at least.
	After time.Duration `json:"after"`
}

func (f Fallback) check() error {
	const longest = 365 * 24 * time.Hour
	switch {
	case f.For == "" && f.After != 0:
		return errors.New("its Fallback has After, but no For to name the earlier message")
	case f.After < 0 || f.After > longest:
		return fmt.Errorf("its Fallback's After is %v, and has to be from zero to a year", f.After)
	}
	return nil
}

func (f Fallback) stored() model.Fallback {
	if f.For == "" {
		return model.Fallback{}
	}
	return model.NewFallback(f.For, (f.After + time.Millisecond - 1).Truncate(time.Millisecond))
}

// findChains returns the head of the chain of each fallback that is new. It refuses one that is
// for no earlier message, so there are no circles.
func findChains(tx *ledger.Tx, messages []Message) map[string]string {
	var named []string
	for _, m := range messages {
		if m.Fallback.For != "" {
			named = append(named, m.key(), m.Fallback.For)
		}
	}
	if len(named) == 0 {
		return nil
	}
	known := tx.Find(slice.Unique(named))
	heads := map[string]string{}
	for key, s := range known {
		if !s.Entry.CreatedAt.IsZero() { // else it is known only by its hash
			heads[key] = s.Entry.Head()
		}
	}
	members := tx.KeysOfChains(slices.Compact(slices.Sorted(maps.Values(heads))))

	added := map[string]string{}
	for i, m := range messages {
		key, head := m.key(), heads[m.Fallback.For]
		switch _, isKnown := known[key]; {
		case isKnown || heads[key] != "":
		case m.Fallback.For == "":
			heads[key], members[key] = key, []string{key}
		case head == "":
			tx.Fail(fmt.Errorf("message %d is a fallback for %.300q: %w in the outbox, or earlier in this call", i, m.Fallback.For, ErrNotFound))
		case len(members[head]) >= plan.LongestChain:
			tx.Fail(fmt.Errorf("message %d makes the chain of %.300q too long: a chain has at most %d messages", i, head, plan.LongestChain))
		default:
			heads[key], added[key] = head, head
			members[head] = append(members[head], key)
		}
	}
	return added
}

// Chain is how a message and its fallbacks stand.
type Chain struct {
	// Steps has the first message, and then each fallback after the one that it is for.
	Steps []ChainStep `json:"steps"`
	// Reached is the key of the step that reached its person first, and is empty if none has.
	// ReachedAt is when Bird says that it did.
	Reached   string    `json:"reached,omitempty"`
	ReachedAt time.Time `json:"reached_at,omitzero"`
	// Done is set once no step is pending, and no call is going on. A step can still be delivered after that.
	Done bool `json:"done"`
}

// ChainStep is one message of a chain.
type ChainStep struct {
	Entry    *Entry    `json:"entry"`
	Delivery *Delivery `json:"delivery"`
	Reached  bool      `json:"reached"`
}

// Chain returns the whole chain that an entry is in. Without fallbacks, that has one step. Like
// [Box.Delivery] it reads nothing from Bird, and nothing waits on the step that goes last: unless that is a
// call, its delivery status comes from [Box.Record] or [Box.Refresh].
func (b *Box) Chain(ctx context.Context, key string) (*Chain, error) {
	chain, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) *Chain {
		standings := tx.Chains([]string{tx.Get(key).Entry.Head()})
		entries := ledger.EntriesOf(standings)
		reports := plan.Reports(tx.Reports(entries))

		chain := &Chain{Done: true}
		for _, e := range plan.NewChains(entries, reports).InOrder() {
			d := reports.DeliveryOf(*e)
			chain.Steps = append(chain.Steps, ChainStep{Entry: entryOf(standings[e.Key]), Delivery: deliveryOf(*e, d), Reached: d.Reached})
			chain.Done = chain.Done && e.State != model.Pending && !e.Call.MayGoAgain()
			if d.Reached && (chain.Reached == "" || d.ReachedAt.Before(chain.ReachedAt)) {
				chain.Reached, chain.ReachedAt = e.Key, cmp.Or(d.ReachedAt, e.StateSince)
			}
		}
		return chain
	})
	return chain, keyError(key, err)
}
