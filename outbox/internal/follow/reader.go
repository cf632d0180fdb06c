package follow

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// reader runs the tasks that read a delivery status from Bird, within the quotas.
type reader struct {
	worker   *worker.Worker
	trust    worker.Trust
	client   *bird.Client
	recorder *Recorder
	// afterRead is raised after each, as that makes room for another.
	afterRead wait.Signal
	reads     sync.WaitGroup

	mu sync.Mutex
	// gates are by list.
	gates map[string]*plan.ReadGate
}

// start leases as many of a queue as its gate allows. It returns when to look at the queue
// again, if no read ends before.
func (r *reader) start(queue model.TaskQueue) (again time.Time, err error) {
	urgency, list := queue.Reads()
	allowed := r.allowance(urgency, list)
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
	sender, err := r.trust.Write(func(tx *ledger.Tx) {
		due := tx.LockDueTasks(queue, most)
		m, leased, found = r.worker.Moment(tx), nil, len(due)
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
		r.withGate(list, func(gate *plan.ReadGate) { gate.Begin(urgency, len(leased), time.Now()) })
	}
	for _, one := range leased {
		r.reads.Go(func() { r.read(one, list, m.Now, sender) })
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

func (r *reader) withGate(list string, do func(*plan.ReadGate)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gates[list] == nil {
		r.gates[list] = new(plan.ReadGate)
	}
	do(r.gates[list])
}

func (r *reader) allowance(urgency model.Urgency, list string) (allowed plan.ReadAllowance) {
	quota := r.worker.Sender.Room(delivery.Lane(list))
	r.withGate(list, func(gate *plan.ReadGate) {
		inFlight := 0
		for _, other := range r.gates {
			inFlight += other.InFlight()
		}
		allowed = gate.Allow(urgency, plan.Statement{Size: quota.Quota, Left: quota.Left, ResetAt: quota.ResetAt}, inFlight, time.Now())
	})
	return allowed
}

// read makes one that is leased, and records it. beganAt is by the ledger's clock.
func (r *reader) read(leased ledger.DueTask, list string, beganAt time.Time, sender bridge.Sender) {
	w, began := r.worker, time.Now()
	found, err := readStatus(w.Traced(w.Context(), leased.Entry), r.client, leased.Entry, beganAt, sender.ReadOption())
	found.task = &leased.Task
	answer := found.reading.Result
	if len(found.reports) > 0 { // whatever came of the trace, the leg was read
		answer = plan.Read
	}
	var hasBegunToFail bool
	r.withGate(list, func(gate *plan.ReadGate) { hasBegunToFail = gate.End(answer, began) })
	if hasBegunToFail && w.Context().Err() == nil {
		w.Logger.Warn("bird outbox: fates cannot be read, which calls and fallbacks go by", "list", list, "cause", plan.Cause(worker.FailureOf(err)))
	}

	ctx, cancel := context.WithTimeout(context.Background(), worker.WriteTimeout)
	defer cancel()
	w.Report("recording a delivery status", r.recorder.commit(ctx, found))
	r.afterRead.Raise()
}
