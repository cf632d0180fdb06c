package oteloutbox

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/oncebird/bird/outbox"
)

// Observe reports [outbox.Box.Health] as gauges at each collection, under its default limits. Each
// has attributes that tell this outbox from any other. One process for each outbox is enough. Unregister
// before the box is closed.
func Observe(box *outbox.Box, provider metric.MeterProvider) (metric.Registration, error) {
	meter := provider.Meter("github.com/oncebird/bird/otelbird/oteloutbox")
	var (
		errs        []error
		instruments []metric.Observable
	)
	gauge := func(name, unit, description string) metric.Float64ObservableGauge {
		g, err := meter.Float64ObservableGauge("bird.outbox."+name, metric.WithUnit(unit), metric.WithDescription(description))
		errs, instruments = append(errs, err), append(instruments, g)
		return g
	}
	g := gauges{
		problems:   gauge("problems", "{problem}", "What needs a person, by kind."),
		unresolved: gauge("unresolved", "{entry}", "Entries that may have gone, and wait for a person."),
		rejected:   gauge("recently_rejected", "{entry}", "Entries rejected in the last hour, but not by a guard."),
		silence:    gauge("worker_silence", "s", "Time since a worker was last alive."),
		backlog:    gauge("backlog", "{entry}", "Pending entries."),
		inDoubt:    gauge("in_doubt", "{entry}", "Pending entries that may have gone."),
		paused:     gauge("paused", "{entry}", "Pending entries that a pause holds."),
		postponed:  gauge("postponed", "{entry}", "Pending entries that a guard has postponed."),
		oldest:     gauge("oldest_due", "s", "How long the oldest due entry has waited."),
		held:       gauge("held", "{lane}", "1 for a lane that is held, with the reason."),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		health, err := box.Health(ctx)
		if err == nil {
			g.observe(o, health)
		}
		return err
	}, instruments...)
}

type gauges struct {
	// These are of the outbox, and the rest of each lane.
	problems, unresolved, rejected, silence           metric.Float64ObservableGauge
	backlog, inDoubt, paused, postponed, oldest, held metric.Float64ObservableGauge
}

// kinds are reported also while there is no such problem, so that an alert sees it end.
var kinds = []outbox.ProblemKind{
	outbox.ProblemPaused, outbox.ProblemNoWorker, outbox.ProblemUnresolved, outbox.ProblemRejected, outbox.ProblemHeld, outbox.ProblemOverdue,
}

func (g gauges) observe(o metric.Observer, health outbox.Health) {
	stats := health.Stats
	box := metric.WithAttributes(attribute.String("bird.outbox.id", stats.ID), attribute.String("bird.outbox.location", stats.Location))
	problems := map[outbox.ProblemKind]float64{}
	for _, p := range health.Problems {
		problems[p.Kind]++
	}
	for _, kind := range kinds {
		o.ObserveFloat64(g.problems, problems[kind], box, metric.WithAttributes(attribute.String("bird.problem", string(kind))))
	}
	o.ObserveFloat64(g.unresolved, float64(stats.Entries.Unresolved), box)
	o.ObserveFloat64(g.rejected, float64(stats.RecentlyRejected), box)
	if !stats.WorkerSeenAt.IsZero() {
		o.ObserveFloat64(g.silence, stats.Now.Sub(stats.WorkerSeenAt).Seconds(), box)
	}
	for _, l := range stats.Lanes {
		lane := metric.WithAttributes(attribute.String("bird.lane", l.Lane))
		o.ObserveFloat64(g.backlog, float64(l.Backlog), box, lane)
		o.ObserveFloat64(g.inDoubt, float64(l.InDoubt), box, lane)
		o.ObserveFloat64(g.paused, float64(l.Paused), box, lane)
		o.ObserveFloat64(g.postponed, float64(l.Postponed), box, lane)
		o.ObserveFloat64(g.oldest, l.OldestDue.Seconds(), box, lane)
		if l.Held != "" {
			o.ObserveFloat64(g.held, 1, box, lane, metric.WithAttributes(attribute.String("bird.hold", string(l.Held))))
		}
	}
}
