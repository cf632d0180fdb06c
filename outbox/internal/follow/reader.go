package follow

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// This file has the tasks that read a delivery status from Bird, within the quotas.

// startReads leases as many of a queue as its gate allows. It returns when to look at the queue
// again, if no read ends before.
func (f *follower) startReads(queue model.TaskQueue) (again time.Time, err error) {
	urgency, list := queue.Reads()
	allowed := f.allowance(urgency, list)
	most := allowed.Reads
	if allowed.Rest != plan.NotMade {
		most = tasksAtOnce
	}
	if most == 0 {
		return allowed.Next, nil
	}

	var (
		leased []ledger.DueTask
		m      plan.Moment
		found  int
	)
	sender, err := f.trust.Write(func(tx *ledger.Tx) {
		due := tx.LockDueTasks(queue, most)
		m, leased, found = f.worker.Moment(tx), nil, len(due)
		for _, one := range due {
			switch {
			case !plan.IsReadable(one.Entry): // it has changed, and so has a decision coming
				tx.DropTask(model.Read, one.Task.Key)
			case len(leased) < allowed.Reads:
				one.Task = one.Task.Leased(rand.Text(), m.Now.Add(m.Rules.Lease))
				tx.PutTask(one.Task)
				leased = append(leased, one)
			default:
				failUnread(tx, one.Entry, allowed.Rest, m)
			}
		}
	})
	if err != nil || found == 0 {
		return time.Now().Add(lockedPause), err
	}

	if len(leased) > 0 {
		f.withGate(list, func(gate *plan.ReadGate) { gate.Begin(urgency, len(leased), time.Now()) })
	}
	for _, one := range leased {
		f.worker.Go(func() { f.read(one, list, m.Now, sender) })
	}
	return time.Now(), nil
}

// failUnread ends the read of a locked entry without making it, as the reads of its list are failing.
func failUnread(tx *ledger.Tx, e model.Entry, result plan.ReadResult, m plan.Moment) {
	after := plan.AfterReading(e, plan.Reading{LegID: e.LegID, BeganAt: m.Now, Result: result}, m)
	tx.SaveEntries([]model.Entry{e}, []model.Entry{after})
	tx.DropTask(model.Read, e.Key)
	tx.PutTask(model.NewTask(model.Decision, e.Key, m.Now))
}

func (f *follower) withGate(list string, do func(*plan.ReadGate)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gates[list] == nil {
		f.gates[list] = new(plan.ReadGate)
	}
	do(f.gates[list])
}

func (f *follower) allowance(urgency model.Urgency, list string) (allowed plan.ReadAllowance) {
	quota := f.worker.Sender.Room(delivery.Lane(list))
	f.withGate(list, func(gate *plan.ReadGate) {
		inFlight := 0
		for _, other := range f.gates {
			inFlight += other.InFlight()
		}
		allowed = gate.Allow(urgency, plan.Statement{Size: quota.Quota, Left: quota.Left, ResetAt: quota.ResetAt}, inFlight, time.Now())
	})
	return allowed
}

// read makes one that is leased, and records it. beganAt is by the ledger's clock.
func (f *follower) read(leased ledger.DueTask, list string, beganAt time.Time, sender bridge.Sender) {
	w, began := f.worker, time.Now()
	found, err := readStatus(w.Traced(w.Context(), leased.Entry), f.client, leased.Entry, beganAt, sender.ReadOption())
	found.task = &leased.Task
	answer := found.reading.Result
	if len(found.reports) > 0 { // whatever came of the trace, the leg was read
		answer = plan.Read
	}
	var hasBegunToFail bool
	f.withGate(list, func(gate *plan.ReadGate) { hasBegunToFail = gate.End(answer, began) })
	if hasBegunToFail && w.Context().Err() == nil {
		w.Logger.Warn("bird outbox: delivery statuses cannot be read, which calls and fallbacks go by", "list", list, "cause", plan.Cause(worker.FailureOf(err)))
	}

	ctx, cancel := context.WithTimeout(context.Background(), worker.WriteTimeout)
	defer cancel()
	w.Report("recording a delivery status", f.recorder.commit(ctx, found))
	f.wake.Raise() // as there is room for another
}

// Refresh reads an entry's delivery status, and returns once that is committed.
func (r *Recorder) Refresh(ctx context.Context, client *bird.Client, key string) error {
	var (
		s   model.Standing
		now time.Time
	)
	err := r.ledger.Read(ctx, func(tx *ledger.Tx) { s, now = tx.Get(key), tx.Now() })
	if err != nil || len(s.Entry.MessageIDs()) == 0 {
		return err
	}
	found, err := readStatus(ctx, client, s.Entry, now)
	if err != nil { // a user's context or API key says nothing of the workers' reads
		found.key = ""
	}
	return errors.Join(err, r.commit(ctx, found))
}

var callStages = map[delivery.Leg]model.CallStage{
	delivery.Over: model.CallOver, delivery.TurnedAway: model.CallTurnedAway, delivery.Unclear: model.CallUnclear,
}

// readStatus returns what there is to record, also with an error. beganAt is by the ledger's clock.
func readStatus(ctx context.Context, client *bird.Client, e model.Entry, beganAt time.Time, opts ...option.RequestOption) (found news, err error) {
	found = news{key: e.Key, reading: plan.Reading{LegID: e.LegID, BeganAt: beganAt}}
	reader := delivery.Reader{Client: client, Options: opts, WantsDigit: e.Call.FirstDigit != ""}
	for _, id := range e.MessageIDs() {
		var one delivery.Reading
		one, err = reader.Read(ctx, e.Send(), id)
		found.reports = append(found.reports, one.Reports...)
		found.reading.Stage, found.reading.Digit = callStages[one.Leg], short(one.Digit)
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
	switch status := worker.FailureOf(err); {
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
