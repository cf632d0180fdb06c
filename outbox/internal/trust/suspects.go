package trust

import (
	"context"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file chooses the untried entries that a check looks for. Any one of them may never have gone, as it
// was rejected, canceled or skipped. So it takes several, in two ways that fail for different reasons.

const (
	// fromEachQueue are taken from the front of each queue, and fromEachPage from each page that is read.
	fromEachQueue, fromEachPage = 4, 3
	// These bound the search for the first messages that went after a time.
	mostPages, enoughMessages = 16, 50
)

// frontOfEachQueue returns what each would send first. It also has the last that is due, which is seldom as they are.
func frontOfEachQueue(tx *ledger.Tx) []model.Request {
	requests := tx.PeekPaused(fromEachQueue) // they may have been resumed since the backup
	for _, q := range tx.Queues() {
		if q.Step == model.First || q.Step == model.Wait {
			requests = append(requests, tx.PeekDue(q, ledger.Pick{Most: fromEachQueue})...)
			requests = append(requests, tx.PeekDue(q, ledger.Pick{Most: 1, FromTheBack: true})...)
		}
		if q.Step == model.First {
			lane := tx.Lane(q.Lane)
			nextInTurn, _ := tx.GroupsDue([]model.Queue{q}, lane.Cursors.Of(q.Priority).Next, 1)
			requests = append(requests, tx.PeekDue(q, ledger.Pick{Most: 1, Group: new(slice.First(nextInTurn))})...)
		}
	}
	return tx.PeekRequests(slice.Unique(slice.Map(requests, func(r model.Request) string { return r.WireKey })))
}

func requestsOfUntried(tx *ledger.Tx, keys []string) []model.Request {
	var wireKeys []string
	found := tx.Find(keys)
	for _, key := range keys {
		s := found[key]
		if s.Entry.State == model.Pending && !s.Request.InDoubt() && !s.Entry.WasUnresolved && len(wireKeys) < fromEachPage {
			wireKeys = append(wireKeys, s.Entry.WireKey)
		}
	}
	return tx.PeekRequests(wireKeys)
}

// readFrom gives take the marks of a list's newest page, and of pages ever closer to the first messages that
// went after a time of Bird's. A list is newest first, so it finds those by halving the time.
func (s restoreSearch) readFrom(ctx context.Context, list *channel.List, from time.Time, take func(marks []string)) {
	page, _ := s.sender.LastPage(ctx, list, wire.Span{})
	take(page.Marks)
	// late is the time of the oldest message that has been seen, of those that are not the first.
	late, seen := page.Oldest, 0
	for pages := 1; late.After(from) && seen < enoughMessages && pages < mostPages; pages++ {
		half := wire.Span{Since: from, Until: from.Add(late.Sub(from) / 2)}
		if late.Sub(from) < time.Second { // a batch's messages can all have one time
			half.Until = late.Add(time.Millisecond)
		}
		page, sight := s.sender.LastPage(ctx, list, half)
		if sight != doubt.Nothing {
			return
		}
		take(page.Marks)
		if page.Oldest.IsZero() {
			from, seen = half.Until, seen+len(page.Marks)
		} else {
			late = page.Oldest
		}
	}
}
