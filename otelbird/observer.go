package otelbird

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/otelbird/internal/links"
	"github.com/oncebird/bird/transport"
)

type observer struct {
	tracer              trace.Tracer
	calls, attempts     metric.Int64Counter
	duration, quotaWait metric.Float64Histogram
}

// The attributes that the semantic conventions lack.
const (
	keyKey               = attribute.Key("bird.idempotency_key")
	outcomeKey           = attribute.Key("bird.outcome")
	attemptsKey          = attribute.Key("bird.attempts")
	replayedKey          = attribute.Key("bird.replayed")
	reconciledKey        = attribute.Key("bird.reconciled")
	possibleDuplicateKey = attribute.Key("bird.possible_duplicate")
	requestIDKey         = attribute.Key("bird.request_id")
	errorCodeKey         = attribute.Key("bird.error_code")
)

// start begins the span of a call or a search, and also returns the attributes of its route.
func (o *observer) start(ctx context.Context, prefix string, call observe.Call) (context.Context, trace.Span, []attribute.KeyValue) {
	name, route := describe(call)
	ctx, span := o.tracer.Start(ctx, prefix+name, trace.WithAttributes(route...), trace.WithLinks(links.From(ctx)...))
	if call.Key != "" {
		span.SetAttributes(keyKey.String(redact.Key(call.Key)))
	}
	return links.With(ctx, nil), span, route // its children need no links of their own
}

func (o *observer) Call(ctx context.Context, call observe.Call) (context.Context, func(observe.End)) {
	prefix := "bird "
	if call.Lookup {
		prefix = "bird look-up "
	}
	ctx, span, route := o.start(ctx, prefix, call)
	return ctx, func(end observe.End) {
		outcome := bird.OutcomeOf(end.Err).String()
		span.SetAttributes(outcomeKey.String(outcome), attemptsKey.Int(end.Attempts), replayedKey.Bool(end.Replayed),
			reconciledKey.Bool(end.Reconciled), possibleDuplicateKey.Bool(end.PossibleDuplicate))
		if end.Err != nil && !errors.Is(end.Err, context.Canceled) { // which only the caller's own cancellation matches
			span.SetAttributes(semconv.ErrorTypeKey.String(outcome))
			span.SetStatus(codes.Error, "") // an error's text can quote an address
		}
		span.End()
		o.quotaWait.Record(ctx, end.QuotaWait.Seconds(), metric.WithAttributes(route...))
		if !call.Lookup {
			o.calls.Add(ctx, 1, metric.WithAttributes(append(route, outcomeKey.String(outcome))...))
		}
	}
}

func (o *observer) Search(ctx context.Context, call observe.Call) (context.Context, func(bool)) {
	ctx, span, route := o.start(ctx, "bird look-up ", call)
	return ctx, func(found bool) {
		if span.SetAttributes(reconciledKey.Bool(found)); found {
			accepted := outcomeKey.String(bird.OutcomeAccepted.String())
			span.SetAttributes(accepted)
			o.calls.Add(ctx, 1, metric.WithAttributes(append(route, accepted)...))
		}
		span.End()
	}
}

func (o *observer) Attempt(ctx context.Context, call observe.Call) (context.Context, func(transport.Attempt)) {
	name, common := describe(call)
	common = append(common, semconv.ServerAddress(call.URL.Hostname()), semconv.ServerPort(portOf(call.URL)))
	ctx, span := o.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(common...), trace.WithAttributes(semconv.URLFull(fullURL(call.URL))))
	return ctx, func(a transport.Attempt) {
		if a.Status != 0 {
			common = append(common, semconv.HTTPResponseStatusCode(a.Status))
		}
		canceled := a.Status < http.StatusMultipleChoices && errors.Is(ctx.Err(), context.Canceled)
		if a.Err != nil && !canceled {
			common = append(common, semconv.ErrorTypeKey.String(errorType(a)))
			span.SetStatus(codes.Error, "")
		}
		span.SetAttributes(append(common, replayedKey.Bool(a.Replayed))...)
		if a.Number > 1 {
			span.SetAttributes(semconv.HTTPRequestResendCount(a.Number - 1))
		}
		if a.RequestID != "" {
			span.SetAttributes(requestIDKey.String(a.RequestID))
		}
		if a.Code != "" {
			span.SetAttributes(errorCodeKey.String(a.Code))
		}
		span.End()
		o.attempts.Add(ctx, 1, metric.WithAttributes(common...))
		o.duration.Record(ctx, a.Duration.Seconds(), metric.WithAttributes(common...))
	}
}

// describe returns a call's method and route, as a name and as attributes.
func describe(call observe.Call) (name string, attributes []attribute.KeyValue) {
	route := routeOf(call.Path)
	return call.Method + " " + route, []attribute.KeyValue{semconv.HTTPRequestMethodKey.String(call.Method), semconv.URLTemplate(route)}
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
	case errors.Is(a.Err, channel.ErrDeclined):
		return "declined"
	case errors.As(a.Err, &network) && network.Timeout():
		return "timeout"
	case a.Status == 0:
		return "no_answer"
	default:
		return "unexpected_body"
	}
}
