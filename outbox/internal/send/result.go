package send

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// result is what a worker has to say about a request that it leased.
type result struct {
	wireKey, token string
	members        int
	leasedAt       time.Time
	// accepted is written whoever has the lease by then. ifHeld is applied only if the lease
	// is still this one, and can be nil.
	accepted []model.Acceptance
	ifHeld   func(model.Parcel, plan.Moment) []model.Parcel

	// wasHeld is set by the write.
	wasHeld bool
}

// recorder writes the results of all lanes, many in one transaction.
type recorder struct {
	worker *worker.Worker
	shared *wait.Shared[*result]
}

func newRecorder(w *worker.Worker) *recorder {
	r := &recorder{worker: w}
	r.shared = wait.NewShared(wait.Sharing[*result]{
		Write:    r.write,
		Weight:   func(r *result) float64 { return float64(r.members) / (2 * ledger.Chunk) },
		Gather:   15 * time.Millisecond,
		Patience: worker.WriteTimeout,
	})
	return r
}

// record returns once a result is committed. A stop does not cut it off.
func (r *recorder) record(one *result) error { return r.shared.Write(context.Background(), one) }

// keepTrying writes a result whose first write has failed. It is held through an outage of
// the database, because after a long one Bird may no longer be asked.
func (r *recorder) keepTrying(one *result, failure error) {
	r.worker.Report("recording a result", failure)
	ctx, giveUpAt := r.worker.Context(), time.Now().Add(wire.KeyLifetime)
	for pause := time.Second; ctx.Err() == nil && time.Now().Before(giveUpAt); pause = min(2*pause, 10*time.Second) {
		wait.Sleep(ctx, pause)
		if r.record(one) == nil {
			return
		}
	}
}

func (r *recorder) write(_ context.Context, results []*result) error {
	wireKeys := slice.Map(results, func(one *result) string { return one.wireKey })
	return r.worker.Write(func(tx *ledger.Tx) {
		before := tx.LockRequests(wireKeys)
		m := r.worker.Moment(tx)
		after, strays := apply(results, before, m)
		tx.Save(before, after)
		tx.Change(tx.LockEntries(slices.Collect(maps.Keys(strays))), func(p model.Parcel) []model.Parcel { return plan.Tidy(plan.Accept(p, strays, m), m) })
	})
}

// apply returns what the parcels become, and the acceptances of entries that have left them.
func apply(results []*result, before []model.Parcel, m plan.Moment) (after []model.Parcel, strays map[string][]model.Acceptance) {
	after, strays = make([]model.Parcel, 0, len(before)), map[string][]model.Acceptance{}
	current := make(map[string]model.Parcel, len(before))
	for _, p := range before {
		current[p.Request.WireKey] = p
	}
	for _, r := range results {
		p, exists := current[r.wireKey]
		r.wasHeld = exists && p.Request.Lease == r.token
		accepted, keys := map[string][]model.Acceptance{}, p.Keys()
		for _, a := range r.accepted {
			if _, isMember := slices.BinarySearch(keys, a.Key); isMember {
				accepted[a.Key] = append(accepted[a.Key], a)
			} else {
				strays[a.Key] = append(strays[a.Key], a)
			}
		}
		if !exists {
			continue
		}

		decide := plan.Tidy
		if r.wasHeld && r.ifHeld != nil {
			decide = r.ifHeld
		}
		delete(current, r.wireKey)
		for _, next := range decide(plan.Accept(p, accepted, m), m) {
			if m.IsAhead(r.leasedAt) { // the result has its times by the clock as it was then
				next = plan.SetBack(next, m)
			}
			if next.Request.WireKey == r.wireKey {
				current[r.wireKey] = next // another result may be about it too
			} else {
				after = append(after, next)
			}
		}
	}
	return slices.AppendSeq(after, maps.Values(current)), strays
}
