package bird

import (
	"cmp"
	"context"
	"time"

	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// Sought says what [Courier.Search] looks for.
type Sought struct {
	// Keys has, for each message, the reference that proves it. A single key is
	// for all of them.
	Keys []string
	// Since is when the doubt began. Proof can be from the next 3 hours, or up to Until.
	Since, Until time.Time
	// NotBefore lets the search use pages that another has read since then.
	NotBefore time.Time
	// Apart is set if the messages of a batch may have gone separately.
	Apart bool
	// LookAlikes has the list read even if it can prove nothing.
	LookAlikes bool
}

// Finding is what a search shows.
type Finding struct {
	State ListState
	// IDs has the id of each message that is proven, and is empty in the other places.
	IDs []string
	// Repeats has the further ids of a proven message that Bird ran more than once, by its place.
	Repeats    map[int][]string
	LookAlikes []string
	// Provable is set if the list could prove every message.
	Provable bool
	// Err is why the list could not be read. RetryAt is any time that Bird named.
	Err     error
	RetryAt time.Time
}

// ListState sums up a search.
type ListState int

const (
	// ListCannotProve means that no message carries its key, or that Bird lists none.
	ListCannotProve ListState = iota
	// ListProves means that every message is proven.
	ListProves
	// ListHasKey means that a key is listed, short of proof. A resend could duplicate.
	ListHasKey
	// ListHasNothing means that nothing is listed under the keys.
	ListHasNothing
	// ListBusy means that its quota is spent.
	ListBusy
	// ListDown means that it could not be read, and may be later.
	ListDown
	// ListRefused means that Bird refuses to be asked, as when the API key may not list.
	ListRefused
)

// Search looks for op in Bird's list, by the rule of proof of [Client.Reconcile].
func (c *Courier) Search(ctx context.Context, op *Operation, q Sought) Finding {
	s := lookupSettings(c.settings)
	s.MaxElapsed, s.BackoffInitial, s.BackoffMax = settings.Default().MaxElapsed, c.client.settings.BackoffInitial, c.client.settings.BackoffMax
	search, err := c.client.newSearch(op, s, q.Since)
	if err != nil || len(q.Keys) == 0 {
		return Finding{}
	}
	search.Doubt.To = wire.Latest(search.Doubt.To, q.Until)
	search.AllOrNothing = search.AllOrNothing && !q.Apart
	f := Finding{IDs: make([]string, len(search.Sent)), Repeats: map[int][]string{}, Provable: true}
	for i := range search.Keys {
		search.Keys[i] = q.Keys[min(i, len(q.Keys)-1)]
		f.Provable = f.Provable && search.Keyed(i)
	}
	if !search.provable() && !q.LookAlikes {
		return f
	}

	began := time.Now()
	found, complete, err := search.run(ctx, q.NotBefore)
	if err == nil && found.KeyListed && !found.Proven() && q.NotBefore.Before(began) {
		found, complete, err = search.run(ctx, began) // the rest may be listed by now
	}
	for i, listed := range found.Proof {
		if listed != nil {
			f.IDs[i] = listed.ID
		}
	}
	for _, match := range found.Matches {
		f.LookAlikes = append(f.LookAlikes, match.ID)
		if i := match.Index; match.Exact && search.Keyed(i) && match.ID != f.IDs[i] {
			f.Repeats[i] = append(f.Repeats[i], match.ID)
		}
	}
	switch {
	case err != nil || !complete && !found.KeyListed:
		unreadable := &unreadableList{cmp.Or(err, errTooManyRows)}
		f.State, f.Err, f.RetryAt = unreadable.state(ctx), unreadable, unreadable.retryAt()
	case found.Proven():
		f.State = ListProves
	case found.KeyListed:
		f.State = ListHasKey
	case search.provable():
		f.State = ListHasNothing
	}
	return f
}

// Covers reports whether a time by Bird's clock is one from which proof can be.
func (q Sought) Covers(t time.Time) bool {
	return proof.Period{From: q.Since, To: wire.Latest(q.Since.Add(wire.KeyLifetime), q.Until)}.Holds(t, 0)
}
