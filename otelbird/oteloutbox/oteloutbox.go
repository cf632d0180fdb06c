// Package oteloutbox reports an outbox to OpenTelemetry. It is apart from package
// otelbird so that users of the client alone compile in no outbox.
package oteloutbox

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncebird/bird/otelbird/internal/links"
	"github.com/oncebird/bird/outbox"
)

// Link returns the option that links the span of each send, and of each look for one in doubt,
// to the trace that added the message, also across a restart. Give it to every box, and give
// the client of those that run otelbird.Instrument.
func Link() outbox.Option { return outbox.WithTracer(linker{}) }

// linker stores a W3C traceparent, and no baggage.
type linker struct{}

const traceparent = "traceparent"

func (linker) Capture(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

func (linker) Restore(ctx context.Context, captured []string) context.Context {
	var all []trace.Link
	for _, text := range slices.Compact(slices.Sorted(slices.Values(captured))) {
		origin := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceparent: text})
		if link := trace.LinkFromContext(origin); link.SpanContext.IsValid() {
			all = append(all, link)
		}
	}
	return links.With(ctx, all)
}

// Observe reports [outbox.Box.Stats] as gauges at each collection. One process for each
// outbox is enough. Unregister before the box is closed.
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
	var (
		backlog = gauge("backlog", "{entry}", "Pending entries.")
		inDoubt = gauge("in_doubt", "{entry}", "Pending entries that may have gone.")
		paused  = gauge("paused", "{entry}", "Pending entries of paused groups.")
		oldest  = gauge("oldest_due", "s", "How long the oldest due entry has waited.")
		held    = gauge("held", "{lane}", "1 for a lane that is held, with the reason.")
		silence = gauge("worker_silence", "s", "Time since a worker was last alive.")
	)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		stats, err := box.Stats(ctx)
		if err != nil {
			return err
		}
		if !stats.WorkerSeenAt.IsZero() {
			o.ObserveFloat64(silence, stats.Now.Sub(stats.WorkerSeenAt).Seconds())
		}
		for _, l := range stats.Lanes {
			lane := metric.WithAttributes(attribute.String("bird.lane", l.Lane))
			o.ObserveFloat64(backlog, float64(l.Backlog), lane)
			o.ObserveFloat64(inDoubt, float64(l.InDoubt), lane)
			o.ObserveFloat64(paused, float64(l.Paused), lane)
			o.ObserveFloat64(oldest, l.OldestDue.Seconds(), lane)
			if l.Held != "" {
				o.ObserveFloat64(held, 1, lane, metric.WithAttributes(attribute.String("bird.hold", string(l.Held))))
			}
		}
		return nil
	}, instruments...)
}
