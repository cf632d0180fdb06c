package follow

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

const (
	// lastCalls is how long callbacks get when a worker stops. The rest are made by the next.
	lastCalls = 2 * time.Second
	// callsPerLease is how many are leased at once.
	callsPerLease = 100
)

// Callback is one of the application's. That for states gets no delivery.
type Callback struct {
	Kind model.TaskKind
	Call func(context.Context, model.Entry, plan.Delivery) error
}

// callbacks calls them, one at a time.
type callbacks struct {
	worker *worker.Worker
	all    []Callback
}

// StartCallbacks has a worker make them.
func StartCallbacks(w *worker.Worker, all []Callback) {
	c := callbacks{worker: w, all: all}
	ctx := w.Lingering(lastCalls)
	w.Loop(w.WakeFor(w.Callbacks...), "calling back", func() (time.Time, error) { return time.Time{}, c.callDue(ctx) })
	w.Finally(c.finish)
}

// finish makes the calls for what was settled as the worker stopped, unless the outbox is not its own.
func (c callbacks) finish() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.worker.Context()), lastCalls)
	defer cancel()
	ctx, release := c.worker.Limit.Bound(ctx)
	defer release()
	if !worker.IsFatal(context.Cause(c.worker.Context())) {
		c.worker.Report("calling back", c.callDue(ctx))
	}
}

// callDue makes the calls that are due, some of each kind in turn.
func (c callbacks) callDue(ctx context.Context) error {
	for more := true; more && ctx.Err() == nil; {
		more = false
		for _, callback := range c.all {
			found, err := c.callSome(ctx, callback)
			if err != nil {
				return err
			}
			more = more || found
		}
	}
	return nil
}

// call is one that is leased.
type call struct {
	task     model.Task
	entry    model.Entry
	delivery plan.Delivery

	// If it has not been made, it is tried again after retryIn.
	made    bool
	retryIn time.Duration
}

// callSome leases calls for twice the length of a lease. They start in the first half of one, and
// each gets one, so no other worker takes them meanwhile. It reports whether it found any task.
func (c callbacks) callSome(ctx context.Context, callback Callback) (found bool, err error) {
	var calls []*call
	length := c.worker.Rules.Lease
	lastStart := time.Now().Add(length / 2)
	err = c.worker.Write(func(tx *ledger.Tx) {
		due := tx.LockDueTasks(model.TaskQueue(callback.Kind), callsPerLease)
		found = len(due) > 0
		calls = lease(tx, callback.Kind, due, tx.Now().Add(2*length))
	})
	if err != nil || len(calls) == 0 {
		return found, err
	}
	for _, one := range calls {
		if ctx.Err() == nil && time.Now().Before(lastStart) {
			c.callOnce(ctx, callback, one)
		}
	}
	return true, c.worker.Write(func(tx *ledger.Tx) { release(tx, calls) })
}

// lease returns the calls of some tasks. It is done at once with those that turn out to have no news.
func lease(tx *ledger.Tx, kind model.TaskKind, due []ledger.DueTask, until time.Time) (calls []*call) {
	var (
		reports       plan.Reports
		before, after []model.Entry
	)
	if kind == model.DeliveryCallback {
		reports = tx.Reports(entriesOf(due))
	}
	for _, one := range due {
		e, d := one.Entry, reports.DeliveryOf(one.Entry)
		if e.State == model.Pending || kind == model.DeliveryCallback && d.News(e) == "" {
			tx.DropTask(kind, e.Key)
			continue
		}
		leased := &call{task: one.Task.Leased(rand.Text(), until), entry: e, delivery: d}
		if kind == model.DeliveryCallback {
			unknown := e
			unknown.Told = "" // until the call is released, what the callback has heard is not known
			before, after = append(before, e), append(after, unknown)
		}
		tx.PutTask(leased.task)
		calls = append(calls, leased)
	}
	tx.SaveEntries(before, after)
	return calls
}

// release ends the leases of some calls. A task that was given anew meanwhile stands.
func release(tx *ledger.Tx, calls []*call) {
	byKey := map[string]*call{}
	for _, one := range calls {
		byKey[one.task.Key] = one
	}
	keys := slices.Collect(maps.Keys(byKey))
	before := slices.DeleteFunc(model.EntriesOf(tx.LockEntries(keys)), func(e model.Entry) bool { return byKey[e.Key] == nil })
	tasks := tx.Tasks(keys)

	after := slices.Clone(before)
	for i, e := range before {
		one := byKey[e.Key]
		kind := one.task.Kind
		isHeld := model.TaskOf(tasks, kind, e.Key).Lease == one.task.Lease
		if kind == model.DeliveryCallback && e.State != model.Pending && one.made {
			after[i].Told = one.delivery.News(one.entry)
		}
		switch {
		case isHeld && one.made:
			tx.DropTask(kind, e.Key)
		case isHeld:
			tx.PutTask(model.NewTask(kind, e.Key, tx.Now().Add(one.retryIn)))
		case kind == model.DeliveryCallback: // another worker may have told later news first, so it is looked at again
			tx.PutTask(model.NewTask(kind, e.Key, tx.Now()))
		}
	}
	tx.SaveEntries(before, after)
}

// callOnce makes one call, and notes how that went.
func (c callbacks) callOnce(ctx context.Context, callback Callback, one *call) {
	length := c.worker.Rules.Lease
	bounded, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	err := wait.Contained(bounded, func() error { return callback.Call(bounded, one.entry, one.delivery) })
	one.made = err == nil
	if one.made || ctx.Err() != nil {
		return
	}
	one.retryIn = length
	if bounded.Err() != nil {
		one.retryIn = 10 * length // it would hold up the others again
	}
	c.worker.Logger.Error(fmt.Sprintf("bird outbox: the callback for %q failed, and will be tried again", redact.Key(one.task.Key)), "error", err)
}
