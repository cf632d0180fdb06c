package bridge

import (
	"context"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// Sought says what [Search] looks for.
type Sought struct {
	// Keys has, for each message, the key that it may carry. A single key is for all of them.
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

func (q Sought) period() proof.Period {
	return proof.Period{From: q.Since, To: wire.Latest(q.Since.Add(wire.KeyLifetime), q.Until), Clock: proof.OtherProcess}
}

// Covers reports whether a time by Bird's clock is one from which proof can be.
func (q Sought) Covers(t time.Time) bool { return q.period().Holds(t, 0) }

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
	// ListHasKey means that a key is listed, or may be, short of proof. A resend could duplicate.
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

// Search looks for r in Bird's list, by the client's rule of proof.
func Search(ctx context.Context, c Courier, r wire.Request, q Sought) Finding {
	search, err := c.OpenSearch(r)
	if err != nil {
		return Finding{}
	}
	defer search.Close()
	search.Doubt, search.RanUntil = q.period(), q.Until
	search.Doubt.From = wire.Earliest(q.Since, time.Now()) // a doubt cannot begin in the future
	search.AllOrNothing = search.AllOrNothing && !q.Apart
	f := Finding{IDs: make([]string, len(search.Sent)), Repeats: map[int][]string{}, Provable: true}
	for i := range search.Keys {
		search.Keys[i] = q.Keys[min(i, len(q.Keys)-1)]
		f.Provable = f.Provable && search.Marked(i)
	}
	if !search.AnyMarked() && !q.LookAlikes {
		return f
	}

	began := time.Now()
	found := search.ReadAll(ctx, q.NotBefore)
	if found.Failure == nil && found.MarkListed && !found.Proven() && q.NotBefore.Before(began) {
		found = search.ReadAll(ctx, began) // the rest may be listed by now
	}
	if failure := found.Failure; failure != nil {
		f.State, f.Err, f.RetryAt = stateOf(ctx, failure), lookup.Unreadable(failure.Err), failure.RetryAt
		return f
	}
	f.take(found.Evidence)
	switch {
	case found.Proven():
		f.State = ListProves
	case found.MarkListed, search.AnyMarked() && len(found.LookAlikes) > 0:
		f.State = ListHasKey
	case !found.Complete:
		f.State, f.Err = ListDown, lookup.Unreadable(lookup.ErrTooMuch)
	case search.AnyMarked():
		f.State = ListHasNothing
	}
	return f
}

func (f *Finding) take(e proof.Evidence) {
	for i, listed := range e.Proof {
		if listed != nil {
			f.IDs[i] = listed.ID
		}
	}
	for _, match := range e.Matches {
		f.LookAlikes = append(f.LookAlikes, match.ID)
		if i := match.Index; match.Exact && match.Marked && match.ID != f.IDs[i] {
			f.Repeats[i] = append(f.Repeats[i], match.ID)
		}
	}
}

func stateOf(ctx context.Context, failure *lookup.Failure) ListState {
	switch {
	case failure.Sight == doubt.OutOfQuota, ctx.Err() != nil:
		return ListBusy
	case failure.Sight == doubt.Refused:
		return ListRefused
	}
	return ListDown
}
