package otelbird

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/otelbird/internal/links"
	"github.com/oncebird/bird/transport"
)

type observer struct {
	tracer              trace.Tracer
	calls, attempts     metric.Int64Counter
	duration, quotaWait metric.Float64Histogram
}

func (o *observer) Call(ctx context.Context, call observe.Call) (context.Context, func(observe.End)) {
	name := "bird "
	if call.Lookup {
		name = "bird look-up "
	}
	ctx, span := o.tracer.Start(ctx, name+call.Method+" "+call.Route, trace.WithAttributes(routeOf(call)...), trace.WithLinks(links.From(ctx)...))
	if call.Key != "" {
		span.SetAttributes(attribute.String("bird.idempotency_key", call.Key))
	}
	return ctx, func(end observe.End) {
		outcome := attribute.String("bird.outcome", bird.OutcomeOf(end.Err).String())
		span.SetAttributes(outcome, attribute.Int("bird.attempts", end.Attempts),
			attribute.Bool("bird.replayed", end.Replayed), attribute.Bool("bird.possible_duplicate", end.PossibleDuplicate))
		if end.Err != nil {
			span.SetAttributes(attribute.String("error.type", outcome.Value.AsString()))
			span.SetStatus(codes.Error, "") // an error's text can quote an address
		}
		span.End()
		o.quotaWait.Record(ctx, end.QuotaWait.Seconds(), metric.WithAttributes(routeOf(call)...))
		if !call.Lookup {
			o.calls.Add(ctx, 1, metric.WithAttributes(append(routeOf(call), outcome)...))
		}
	}
}

func (o *observer) Attempt(ctx context.Context, call observe.Call) (context.Context, func(transport.Attempt)) {
	common := append(routeOf(call), attribute.String("server.address", call.Server.Hostname()), attribute.Int("server.port", portOf(call.Server)))
	ctx, span := o.tracer.Start(ctx, call.Method+" "+call.Route, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(common...),
		trace.WithAttributes(attribute.String("url.full", call.Server.Scheme+"://"+call.Server.Host+call.Route)))
	return ctx, func(a transport.Attempt) {
		if a.Status != 0 {
			common = append(common, attribute.Int("http.response.status_code", a.Status))
		}
		if a.Err != nil {
			common = append(common, attribute.String("error.type", errorType(a)))
			span.SetStatus(codes.Error, "")
		}
		span.SetAttributes(append(common, attribute.Bool("bird.replayed", a.Replayed))...)
		if a.Number > 1 {
			span.SetAttributes(attribute.Int("http.request.resend_count", a.Number-1))
		}
		if a.RequestID != "" {
			span.SetAttributes(attribute.String("bird.request_id", a.RequestID))
		}
		if a.Code != "" {
			span.SetAttributes(attribute.String("bird.error_code", a.Code))
		}
		span.End()
		o.attempts.Add(ctx, 1, metric.WithAttributes(common...))
		o.duration.Record(ctx, a.Duration.Seconds(), metric.WithAttributes(common...))
	}
}

func routeOf(call observe.Call) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("http.request.method", call.Method), attribute.String("url.template", call.Route)}
}

func portOf(server *url.URL) int {
	if port, err := strconv.Atoi(server.Port()); err == nil {
		return port
	}
	if server.Scheme == "http" {
		return 80
	}
	return 443
}

// errorType has few values, as the conventions ask.
func errorType(a transport.Attempt) string {
	var network net.Error
	switch {
	case a.Status >= 300:
		return strconv.Itoa(a.Status)
	case errors.Is(a.Err, context.Canceled):
		return "canceled"
	case errors.As(a.Err, &network) && network.Timeout():
		return "timeout"
	case a.Status == 0:
		return "no_answer"
	default:
		return "unexpected_body"
	}
}
