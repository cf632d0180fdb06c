package worker

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// This file reads fates from Bird.

// startReads leases as many of a queue as its gate allows. It returns when to look at the queue
// again, if no read ends before.
func (f *follower) startReads(queue model.ErrandQueue, key APIKey) (again time.Time, err error) {
	w := f.worker
	need, list := queue.Reads()
	allowed := f.allowance(need, list)
	most := allowed.Reads
	if allowed.Rest != plan.NotMade {
		most = errandsAtOnce
	}
	if most == 0 {
		return allowed.Next, nil
	}

	var (
		due     []model.Entry
		beganAt time.Time
		since   time.Time
	)
	w.aside.begin(1)
	defer w.aside.end(1)
	err = w.write(func(tx *ledger.Tx, m plan.Moment) (err error) {
		if err := w.mayTrust(tx, key); err != nil {
			return err
		}
		if due, err = tx.LockReads(queue, most); err != nil {
			return err
		}
		after := slices.Clone(due)
		for i, e := range due {
			if after[i] = plan.LeaseRead(e, m); i >= allowed.Reads {
				after[i] = plan.AfterReading(e, plan.Reading{LegID: e.LegID, BeganAt: m.Now, Result: allowed.Rest}, m)
			}
		}
		beganAt, since = m.Now, m.WorkingSince
		return tx.SaveSettled(due, after)
	})
	if err != nil || len(due) == 0 { // another worker has them
		return again, err
	}

	leased := due[:min(len(due), allowed.Reads)]
	if len(leased) > 0 {
		f.withGate(list, func(gate *plan.ReadGate) { gate.Begin(need, len(leased), time.Now()) })
	}
	for _, e := range leased {
		overdue := 0
		if !e.Errand.At.After(since) {
			overdue = 1
		}
		w.aside.begin(overdue)
		f.reads.Go(func() {
			defer w.aside.end(overdue)
			f.read(e, list, beganAt, key)
		})
	}
	return time.Now(), nil
}

func (f *follower) withGate(list string, do func(*plan.ReadGate)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gates[list] == nil {
		f.gates[list] = new(plan.ReadGate)
	}
	do(f.gates[list])
}

func (f *follower) allowance(need model.Need, list string) (allowed plan.ReadAllowance) {
	room := f.worker.config.Courier.Room(delivery.Lane(list))
	f.withGate(list, func(gate *plan.ReadGate) {
		inFlight := 0
		for _, other := range f.gates {
			inFlight += other.InFlight()
		}
		allowed = gate.Allow(need, plan.Statement{Size: room.Quota, Left: room.Left, ResetAt: room.ResetAt}, inFlight, time.Now())
	})
	return allowed
}

// read makes one reading of an entry that is leased, and records it.
func (f *follower) read(e model.Entry, list string, beganAt time.Time, key APIKey) {
	w, began := f.worker, time.Now()
	ctx := w.traced(w.run, model.Parcel{Entries: []model.Entry{e}})
	found, err := readFate(ctx, w.config.Client, e, beganAt, key.courier.FateOption())
	answer := found.reading.Result
	if len(found.reports) > 0 { // whatever came of the trace, the leg was read
		answer = plan.Read
	}
	var hasBegunToFail bool
	f.withGate(list, func(gate *plan.ReadGate) { hasBegunToFail = gate.End(answer, began) })
	if hasBegunToFail && w.run.Err() == nil {
		w.config.Logger.Warn("bird outbox: fates cannot be read, which calls and fallbacks go by", "list", list, "cause", plan.Cause(FailureOf(err)))
	}
	w.report("recording a fate", w.config.Recorder.commit(context.WithoutCancel(w.run), found))
	f.wake.Raise()
}

// Refresh reads an entry's fate, and returns once that is committed.
func (r *Recorder) Refresh(ctx context.Context, client *bird.Client, key string) error {
	var (
		s   model.Standing
		now time.Time
	)
	err := r.ledger.Read(ctx, func(tx *ledger.Tx) (err error) {
		s, err = tx.Get(key)
		now = tx.Now()
		return err
	})
	if err != nil || len(s.Entry.MessageIDs()) == 0 {
		return err
	}
	found, err := readFate(ctx, client, s.Entry, now)
	if err != nil { // a user's context or API key says nothing of the workers' reads
		found.key = ""
	}
	return errors.Join(err, r.commit(ctx, found))
}

var callStages = map[delivery.Leg]model.CallStage{
	delivery.Over: model.CallOver, delivery.TurnedAway: model.CallTurnedAway, delivery.Unclear: model.CallUnclear,
}

// readFate returns what there is to record, also with an error. beganAt is by the ledger's clock.
func readFate(ctx context.Context, client *bird.Client, e model.Entry, beganAt time.Time, opts ...option.RequestOption) (found word, err error) {
	found = word{key: e.Key, reading: plan.Reading{LegID: e.LegID, BeganAt: beganAt}}
	reader := delivery.Reader{Client: client, Options: opts, WantsDigit: e.Call.FirstDigit != ""}
	for _, id := range e.MessageIDs() {
		var one delivery.Reading
		one, err = reader.Read(ctx, e.Send(), id)
		found.reports, found.reading.Stage, found.reading.Digit = append(found.reports, one.Reports...), callStages[one.Leg], short(one.Digit)
		if err != nil {
			break
		}
	}
	found.reading.Result = resultOf(ctx, err)
	if found.reading.Result == plan.NotMade && len(found.reports) > 0 && ctx.Err() == nil {
		found.reading.Result = plan.Failed // it may take more reads than any window has
	}
	return found, err
}

func resultOf(ctx context.Context, err error) plan.ReadResult {
	failed, _ := errors.AsType[*bird.Error](err)
	switch status := FailureOf(err); {
	case err == nil:
		return plan.Read
	case ctx.Err() != nil, failed != nil && failed.Attempts == 0 && errors.Is(err, bird.ErrRateLimited):
		return plan.NotMade
	case errors.Is(err, callflow.ErrNoEnding):
		return plan.Incomplete
	case status.StatusCode == http.StatusNotFound:
		return plan.Missing
	case status.StatusCode == http.StatusForbidden:
		return plan.Forbidden
	}
	return plan.Failed
}
