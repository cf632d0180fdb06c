// Package oteloutbox reports an outbox to OpenTelemetry. It is apart from package
// otelbird so that users of the client alone compile in no outbox.
package oteloutbox

import (
	"context"
	"slices"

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
