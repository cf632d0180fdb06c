package bird

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
)

// report tells the hook and the logger about an attempt. stop is why no other
// follows, although one might have helped.
func (c *call) report(ctx context.Context, a Attempt, stop error) {
	if stop != nil {
		a.Reason += "; " + stop.Error()
	}
	if hook := c.settings.AttemptHook; hook != nil {
		hook(ctx, a)
	}
	if logger := c.settings.Logger; logger != nil {
		logAttempt(ctx, logger, a)
	}
}

func logAttempt(ctx context.Context, logger *slog.Logger, a Attempt) {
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
		slog.String("path", a.Path),
		slog.String("idempotency_key", a.IdempotencyKey),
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
