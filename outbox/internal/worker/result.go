package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// result is what a worker has to say about a request that it leased.
type result struct {
	wireKey, token string
	members        int
	// accepted is written whoever has the lease by then. ifHeld is applied only if the lease
	// is still this one, and can be nil.
	accepted []model.Acceptance
	ifHeld   func(model.Parcel, plan.Moment) []model.Parcel

	// The rest is set by the write. lanes are those in which it left a request.
	held  bool
	lanes []string
}

// record writes results in one transaction.
func (w *Worker) record(results []*result) error {
	return w.write(func(tx *ledger.Tx, m plan.Moment) error {
		wireKeys := make([]string, len(results))
		for i, r := range results {
			wireKeys[i] = r.wireKey
		}
		before, err := tx.LockRequests(wireKeys)
		if err != nil {
			return err
		}
		after, strays := apply(results, before, m)
		if err := tx.Save(before, after); err != nil || len(strays) == 0 {
			return err
		}
		_, err = tx.Change(slices.Collect(maps.Keys(strays)), func(p model.Parcel) []model.Parcel { return plan.Tidy(plan.Accept(p, strays, m), m) })
		return err
	})
}

// apply returns what the parcels become, and the acceptances of entries that have left them.
func apply(results []*result, before []model.Parcel, m plan.Moment) (after []model.Parcel, strays map[string][]model.Acceptance) {
	current, strays := map[string]model.Parcel{}, map[string][]model.Acceptance{}
	for _, p := range before {
		current[p.Request.WireKey] = p
	}
	for _, r := range results {
		p, exists := current[r.wireKey]
		accepted, keys := map[string][]model.Acceptance{}, p.Keys()
		for _, a := range r.accepted {
			if _, member := slices.BinarySearch(keys, a.Key); member {
				accepted[a.Key] = append(accepted[a.Key], a)
			} else {
				strays[a.Key] = append(strays[a.Key], a)
			}
		}
		if r.held, r.lanes = exists && p.Request.Lease == r.token, nil; !exists {
			continue
		}

		decide := plan.Tidy
		if r.held && r.ifHeld != nil {
			decide = r.ifHeld
		}
		delete(current, r.wireKey)
		for _, next := range decide(plan.Accept(p, accepted, m), m) {
			if next.HasRequest() && !slices.Contains(r.lanes, next.Request.Lane) {
				r.lanes = append(r.lanes, next.Request.Lane)
			}
			if next.Request.WireKey == r.wireKey {
				current[r.wireKey] = next
			} else {
				after = append(after, next)
			}
		}
	}
	return slices.AppendSeq(after, maps.Values(current)), strays
}

// keepTrying writes a result whose first write has failed. It is held through an outage of
// the database, because after a long one Bird may no longer be asked.
func (w *Worker) keepTrying(r *result) {
	giveUpAt := time.Now().Add(wire.KeyLifetime)
	for pause := time.Second; w.run.Err() == nil && time.Now().Before(giveUpAt); pause = min(2*pause, 10*time.Second) {
		schedule.Sleep(w.run, pause)
		if w.results.do(context.WithoutCancel(w.run), r) == nil {
			return
		}
	}
}
