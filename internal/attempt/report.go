package attempt

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/transport"
)

// Observed describes the request to an observer.
func (r *Request) Observed() observe.Call {
	return observe.Call{Method: r.Method, Path: r.Endpoint(), Key: r.Key, URL: r.URL, Lookup: r.Lookup}
}

// Report describes an attempt. The caller adds what follows it.
func (r *Request) Report(number int, result *Result) transport.Attempt {
	err := cmp.Or(result.Unexpected.Err, result.Failure)
	if result.Declined != nil {
		err = channel.ErrDeclined
	}
	return transport.Attempt{
		Number: number, Method: r.Method, Path: r.Endpoint(), IdempotencyKey: r.Key,
		Status: result.Response.Status, Code: result.Unexpected.Code, RequestID: result.Response.RequestID, Replayed: result.Response.Replayed,
		Duration: result.Ended.Sub(result.Began), Err: err, Reason: result.Verdict.Reason,
	}
}

// Tell gives a report to the hook and the logger.
func (r *Request) Tell(ctx context.Context, a transport.Attempt) {
	if hook := r.Settings.AttemptHook; hook != nil {
		hook(ctx, a)
	}
	if logger := r.Settings.Logger; logger != nil {
		logAttempt(ctx, logger, a)
	}
}

func logAttempt(ctx context.Context, logger *slog.Logger, a transport.Attempt) {
	level := slog.LevelDebug
	if a.Err != nil {
		level = slog.LevelWarn
	} else if a.Number > 1 {
		level = slog.LevelInfo
	}
	if !logger.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", a.Method),
		slog.String("path", redact.Key(a.Path)),
		slog.String("idempotency_key", redact.Key(a.IdempotencyKey)),
		slog.Int("attempt", a.Number),
		slog.Int("status", a.Status),
		slog.String("code", a.Code),
		slog.String("request_id", a.RequestID),
		slog.Bool("replayed", a.Replayed),
		slog.Duration("duration", a.Duration),
		slog.Bool("retry", a.Retry),
		slog.Duration("wait", a.Wait),
		slog.String("reason", a.Reason),
	}
	// Only a network error's own text, since other errors quote the body.
	var network *url.Error
	if errors.As(a.Err, &network) {
		attrs = append(attrs, slog.String("error", network.Err.Error()))
	}
	logger.LogAttrs(ctx, level, "bird attempt", attrs...)
}
