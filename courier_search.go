package bird

import (
	"cmp"
	"context"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// Search looks for op in Bird's list, by the rule of proof of [Client.Reconcile].
func (c courier) Search(ctx context.Context, r wire.Request, q bridge.Sought) bridge.Finding {
	op := &Operation{Key: r.Key, Method: r.Method, Path: r.Path, Body: r.Body}
	s := lookupSettings(c.settings)
	s.MaxElapsed, s.BackoffInitial, s.BackoffMax = settings.Default().MaxElapsed, c.client.settings.BackoffInitial, c.client.settings.BackoffMax
	search, err := c.client.newSearch(op, s, q.Since)
	if err != nil || len(q.Keys) == 0 {
		return bridge.Finding{}
	}
	search.Doubt.To = wire.Latest(search.Doubt.To, q.Until)
	search.AllOrNothing = search.AllOrNothing && !q.Apart
	f := bridge.Finding{IDs: make([]string, len(search.Sent)), Repeats: map[int][]string{}, Provable: true}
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
		f.State = bridge.ListProves
	case found.KeyListed:
		f.State = bridge.ListHasKey
	case search.provable():
		f.State = bridge.ListHasNothing
	}
	return f
}
