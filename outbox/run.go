package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/follow"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/send"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/trust"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Run sends what is pending until ctx ends. It then gives the sends in flight
// the time of [WithShutdownGrace] to finish, records what is known of them, and returns nil.
//
// It logs the database's errors and rides them out. It returns an error only if it
// cannot start, or if the outbox turns out not to be its own: [ErrSchemaTooNew] or
// [ErrWrongWorkspace]. If option.WithAPIKeyFunc gives another workspace's key once it has started,
// it only waits for the right one. Any number of processes can run one outbox.
func (b *Box) Run(ctx context.Context) error {
	return b.work(ctx, worker.Limit{}, (*worker.Worker).Run)
}

// Drain is [Box.Run] for a script or a test. It returns nil once nothing is due or in doubt, no call
// is going on, and the callbacks that are due have been made. It rides out an outage, and waits for a
// spent rate limit. It also applies the retention. That nothing is left does not mean that all was accepted; see [Box.Counts].
//
// It does not wait for what is paused or postponed, a later start time, or a fallback whose time has not come, and
// those are no error. Nor does it wait for a call that Bird has not let it read for a minute.
//
// It returns by the deadline of ctx, unless the database stalls. For that it stops a little sooner: it takes no more
// work in the last fifth of its time, or 11 seconds if that is less. If ctx is canceled, it stops as Run does.
// Either way, the error says what was left, and matches context.DeadlineExceeded or context.Canceled.
func (b *Box) Drain(ctx context.Context) error {
	var limit worker.Limit
	if deadline, ok := ctx.Deadline(); ok {
		limit = worker.LimitFor(deadline, b.config.grace)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, limit.Stop)
		defer cancel()
	}
	return b.work(ctx, limit, func(w *worker.Worker) error {
		left, err := w.Drain()
		if err != nil || left == (ledger.Left{}) {
			return err
		}
		return fmt.Errorf("draining stopped with %s: %w", b.describe(ctx, left), cmp.Or(ctx.Err(), errClosed))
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
		{left.Tasks, "fates to read or act on"}, {left.Callbacks, "callbacks to make"},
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

// work makes a worker, starts its parts, and has a function run it.
func (b *Box) work(ctx context.Context, limit worker.Limit, run func(*worker.Worker) error) error {
	sender, err := b.sender()
	if err != nil {
		return err
	}
	if !sender.Resends() {
		return errors.New("outbox: its client has option.WithoutResend, but an outbox has to resend")
	}
	if !b.enter() {
		return fmt.Errorf("outbox: %w", errClosed)
	}
	defer b.running.Done()
	defer b.endings.Flush()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(b.open, stop)()

	rules := b.rules
	kinds := slice.Map(b.config.callbacks(), func(c follow.Callback) model.TaskKind { return c.Kind })
	rules.NoLookup = !sender.Looks()
	rules.CallsBack = slices.Contains(kinds, model.StateCallback)
	w := worker.New(ctx, worker.Config{
		Ledger: b.ledger, Rules: rules, Limit: limit, Logger: b.config.logger, Sender: sender, BirdsTime: b.birdsTime,
		Callbacks: kinds, RestoreTraces: b.config.tracer.Restore,
	})
	checker := trust.Start(w, b.apiKeys)
	send.Start(w, checker, b.config.workers, b.config.grace)
	follow.Start(w, checker, b.client, b.recorder)
	follow.StartCallbacks(w, b.config.callbacks())
	if err := run(w); err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	return nil
}

// enter counts one more run, unless the box is closed.
func (b *Box) enter() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open.Err() != nil {
		return false
	}
	b.running.Add(1)
	return true
}

// callbacks returns the application's, in the ledger's terms.
func (c config) callbacks() (all []follow.Callback) {
	if c.callback != nil {
		all = append(all, follow.Callback{Kind: model.StateCallback, Call: func(ctx context.Context, e model.Entry, _ plan.Delivery) error {
			return c.callback(ctx, entryOf(model.Standing{Entry: e}))
		}})
	}
	if c.deliveryCallback != nil {
		all = append(all, follow.Callback{Kind: model.DeliveryCallback, Call: func(ctx context.Context, e model.Entry, d plan.Delivery) error {
			return c.deliveryCallback(ctx, deliveryOf(e, d))
		}})
	}
	return all
}
