package bird

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// wait repeats the read r until final says so. It returns the last value read
// with any error.
func wait[T any](ctx context.Context, c *Client, r request, final func(*T) bool, opts []option.RequestOption) (*T, error) {
	s, _ := c.settingsFor(settings.Call, opts) // the first read reports a bad option
	var last *T
	waits, lastRead := backoffOf(s), time.Now()
	for {
		value, err := do[T](ctx, c, r, opts)
		pause := waits.Next()
		var failed *Error
		switch {
		case err == nil && final(value):
			return value, nil
		case err == nil:
			last, lastRead = value, time.Now()
		case ctx.Err() != nil || !errors.As(err, &failed) || !failed.transient && !notFound(err):
			return last, err
		default:
			pause = max(pause, time.Until(failed.RetryAt))
			if pause > wire.KeyLifetime || s.MaxElapsed > 0 && wire.Age(lastRead, time.Now())+pause > s.MaxElapsed {
				return last, err
			}
		}
		if pace.Sleep(ctx, pause); ctx.Err() != nil {
			if failed == nil {
				failed = newError(&Operation{Method: r.Method, Path: r.Path}, errors.New("the status is not final yet"))
				failed.Attempts = 1
			}
			failed.causes = append(failed.causes, contextError(ctx))
			return last, failed
		}
	}
}

func notFound(err error) bool {
	answer := asAPIError(err)
	return answer != nil && answer.StatusCode == http.StatusNotFound
}
