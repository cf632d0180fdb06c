package worker

import (
	"context"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// listTroubles has, for Stats, what keeps a look from reading the list.
var listTroubles = map[doubt.Sight]string{
	doubt.Behind:   "the list lacks messages that Bird has accepted",
	doubt.TooMuch:  "the list has too much to read",
	doubt.Failing:  "the list is down",
	doubt.Refused:  "the API key may not read the list",
	doubt.NotAList: "the answer is not Bird's list",
}

// look reads Bird's list for a request.
func (l *lane) look(held *lease, courier bridge.Courier) *result {
	r, look := held.result(), plan.Look{LeasedAt: held.moment.Now}
	r.ifHeld = func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Looked(p, look, m) }
	wanted, listed := plan.SearchFor(model.Parcel{Request: held.before, Entries: held.parcel.Entries}, held.moment)
	if !listed {
		return r
	}
	request, search, err := openSearch(courier, held.parcel, wanted.Period, held.clock)
	if err != nil {
		look.Finding.Sight, look.Obstacle = doubt.NotAList, err.Error()
		return r
	}
	defer search.Close()
	search.RanUntil = wanted.RanUntil

	ctx, end := courier.Searching(l.worker.traced(l.worker.run, held.parcel), request)
	finding, evidence, obstacle := l.read(ctx, held, search, wanted)
	end(finding.Sight == doubt.Proof)
	if r.accepted = plan.Proven(held.parcel, evidence); l.worker.run.Err() != nil && finding.AsOf.IsZero() {
		return r
	}
	look.Finding = doubt.Finding{
		Sight: finding.Sight, AsOf: held.clock.AtLeast(finding.AsOf), RetryAt: held.clock.AtMost(finding.RetryAt), Lag: finding.Lag,
	}
	if obstacle != nil {
		look.Obstacle = obstacle.Error()
	}
	for _, match := range evidence.Matches {
		if !slices.Contains(evidence.Proof, match.Outline) {
			look.LookAlikes = append(look.LookAlikes, match.ID)
		}
	}
	return r
}

// read makes one look. While the list is behind it makes more, since only this search knows
// the message by which that shows.
func (l *lane) read(run context.Context, held *lease, search *lookup.Search, wanted plan.Search) (doubt.Finding, proof.Evidence, error) {
	step := doubt.Step{Action: doubt.Look, After: wire.Earliest(held.clock.By(wanted.After), time.Now()), Need: doubt.Routine}
	if wanted.Decisive {
		step.Need = doubt.Decisive
		search.TakeWitness(time.Now())
	}
	for began, lastLook := time.Now(), held.clock.By(wanted.RanUntil.Add(wire.ResendWindow)); ; {
		finding, evidence, obstacle := search.Look(run, step)
		if trouble := listTroubles[finding.Sight]; finding.Sight != doubt.OutOfQuota && run.Err() == nil {
			l.locked(func() { l.news.listTrouble = &trouble })
		}
		pause := min(max(time.Since(began)/4, time.Second), 30*time.Second)
		if finding.Sight != doubt.Behind || time.Now().After(lastLook) || !schedule.Sleep(run, pause) || held.check() != nil {
			return finding, evidence, obstacle
		}
		step.After, step.Need = time.Now().Add(-pause/2), doubt.Routine
	}
}

// openSearch returns one for a parcel, with its bodies, and what it seeks. The caller closes it.
func openSearch(courier bridge.Courier, p model.Parcel, period proof.Period, clock ledger.Clock) (wire.Request, *lookup.Search, error) {
	request, err := p.Wire()
	if err != nil {
		return request, nil, err
	}
	search, err := courier.OpenSearch(request)
	if err != nil {
		return request, nil, err
	}
	// The marks are the entries' own keys, whatever the wire key is.
	for i := range search.Keys {
		search.Keys[i] = p.Entries[min(i, len(p.Entries)-1)].Key
	}
	search.Doubt, search.Doubt.Ahead = period, clock.Ahead()
	return request, search, nil
}
