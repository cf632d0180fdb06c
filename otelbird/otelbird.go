// Package otelbird reports a client's calls to OpenTelemetry.
//
//	client, err := bird.NewClient(otelbird.Instrument())
//
// It records no body, query, address, error text or secret. In keys and paths, it hashes
// what looks like an address or a number. For the outbox, see package oteloutbox.
package otelbird

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/httpconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

const scope = "github.com/oncebird/bird/otelbird"

// Option sets a provider in place of the global one.
type Option func(*providers)

type providers struct {
	traces  trace.TracerProvider
	metrics metric.MeterProvider
}

// WithTracerProvider sets where spans go.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(p *providers) { p.traces = provider }
}

// WithMeterProvider sets where metrics go.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(p *providers) { p.metrics = provider }
}

// Instrument returns the option that turns on spans and metrics. It works beside
// [option.WithAttemptHook] and [option.WithLogger].
func Instrument(opts ...Option) option.RequestOption {
	p := providers{otel.GetTracerProvider(), otel.GetMeterProvider()}
	for _, opt := range opts {
		opt(&p)
	}
	o, err := newObserver(p)
	return func(s *settings.Settings) error {
		if err != nil {
			return fmt.Errorf("otelbird.Instrument: %w", err)
		}
		s.Observer = o
		return nil
	}
}

func newObserver(p providers) (*observer, error) {
	if p.traces == nil || p.metrics == nil {
		return nil, errors.New("a provider is nil")
	}
	// The bounds that OpenTelemetry advises for HTTP, and some more for a quota's minute.
	bounds := []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
	o, meter := &observer{tracer: p.traces.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))}, p.metrics.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	var (
		errs     [4]error
		duration httpconv.ClientRequestDuration
	)
	o.calls, errs[0] = meter.Int64Counter("bird.client.calls", metric.WithUnit("{call}"), metric.WithDescription("Calls, by outcome."))
	o.attempts, errs[1] = meter.Int64Counter("bird.client.attempts", metric.WithUnit("{attempt}"), metric.WithDescription("HTTP attempts."))
	o.duration, errs[2] = meter.Float64Histogram(duration.Name(), metric.WithUnit(duration.Unit()),
		metric.WithDescription(duration.Description()), metric.WithExplicitBucketBoundaries(bounds...))
	o.quotaWait, errs[3] = meter.Float64Histogram("bird.client.quota.wait", metric.WithUnit("s"),
		metric.WithDescription("Time that a call spent in line at the rate limit."), metric.WithExplicitBucketBoundaries(append(bounds, 30, 60, 120, 600)...))
	return o, errors.Join(errs[:]...)
}
