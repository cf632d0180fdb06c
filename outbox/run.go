package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Run sends what is pending until ctx ends. It then gives the sends in flight
// the time of [WithShutdownGrace] to finish, records what is known of them, and returns nil.
//
// It logs the database's errors and rides them out. It returns an error only if it
// cannot start, or if the outbox turns out not to be its own: [ErrSchemaTooNew] or
// [ErrWrongWorkspace]. Any number of processes can run one outbox.
func (b *Box) Run(ctx context.Context) error { return b.work(ctx, (*worker.Worker).Run) }

// Drain is [Box.Run] for a script or a test. It returns nil once nothing is due or in doubt, no call
// is going on, and the callbacks that are due have been made. It rides out an outage, and waits for a
// spent quota. That nothing is left does not mean that all was accepted; see [Box.Counts].
//
// It does not wait for a paused group, a later start time, or a fallback whose time has not come, and
// those are no error. Nor does it wait for a call that Bird has not let it read for a minute.
//
// If ctx ends first, it stops as Run does. The error then says what was left, and matches that of ctx.
func (b *Box) Drain(ctx context.Context) error {
	return b.work(ctx, func(w *worker.Worker) error {
		left, err := w.Drain()
		if err != nil || left == (ledger.Left{}) {
			return err
		}
		return fmt.Errorf("draining stopped with %s: %w", b.describe(ctx, left), cmp.Or(ctx.Err(), worker.ErrClosed))
	})
}

// describe says what is left, and what holds it up.
func (b *Box) describe(ctx context.Context, left ledger.Left) string {
	var parts []string
	for _, kind := range []struct {
		n    int
		what string
	}{
		{left.Due, "due"}, {left.InDoubt, "in doubt"}, {left.Calls, "calls not known to be over"},
		{left.Errands, "fates to read or act on"}, {left.States + left.Fates, "callbacks to make"},
	} {
		if kind.n > 0 {
			parts = append(parts, fmt.Sprint(kind.n, " ", kind.what))
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	stats, _ := b.Stats(ctx) // the counts are worth having without it
	text := strings.Join(parts, ", ")
	for _, lane := range stats.Lanes {
		if lane.Held != "" {
			text += fmt.Sprintf(" (%s is held: %s)", lane.Lane, strings.TrimSuffix(string(lane.Held)+", "+lane.HeldBy, ", "))
		}
	}
	return text
}

// work makes a worker, and has a function run it.
func (b *Box) work(ctx context.Context, run func(*worker.Worker) error) error {
	courier, err := b.courier()
	if err != nil {
		return err
	}
	if !courier.Resends() {
		return errors.New("outbox: its client has option.WithoutResend, but an outbox has to resend")
	}
	config := worker.Config{
		Ledger: b.ledger, Scheduler: b.scheduler, Courier: courier, Keys: b.apiKeys, Client: b.client, Recorder: b.recorder, Rules: b.rules,
		Logger: b.config.logger, Sends: b.config.workers, Grace: b.config.grace, Traced: b.config.tracer.Restore,
	}
	config.Rules.NoLookup = !courier.Looks()
	if callback := b.config.callback; callback != nil {
		config.Callback = func(ctx context.Context, s model.Standing) error { return callback(ctx, entryOf(s)) }
	}
	if callback := b.config.deliveryCallback; callback != nil {
		config.FateCallback = func(ctx context.Context, e model.Entry, d plan.Delivery) error {
			return callback(ctx, deliveryOf(e, d))
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	w, err := b.enlist(ctx, stop, config)
	if err == nil {
		defer b.dismiss(w)
		err = run(w)
	}
	if err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	return nil
}

func (b *Box) enlist(ctx context.Context, stop context.CancelFunc, config worker.Config) (*worker.Worker, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.workers == nil {
		return nil, worker.ErrClosed
	}
	w := worker.New(ctx, config)
	b.workers[w] = stop
	b.running.Add(1)
	return w, nil
}

func (b *Box) dismiss(w *worker.Worker) {
	b.endings.Flush()
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.workers, w)
	b.running.Done()
}

// ownWorkers are those that run on this box. They need no sweep to hear of its changes.
func (b *Box) ownWorkers() []*worker.Worker {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.workers))
}

// changed hears of each write.
func (b *Box) changed(changes ledger.Changes) {
	b.endings.Add(changes.Ended)
	for _, w := range b.ownWorkers() {
		w.Heed(changes)
	}
}
