package option

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

var (
	errNegative       = errors.New("the value is negative")
	headerNamePattern = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func limit[T int | time.Duration](name string, value T, field func(*settings.Settings) *T) RequestOption {
	return define(name, settings.Client|sending, func(s *settings.Settings) error {
		if value < 0 {
			return errNegative
		}
		*field(s) = value
		return nil
	})
}

// WithMaxRetries sets how often a call is tried again; 5 by default. Zero means
// one attempt, with no polling of a request in progress. Client or one call.
func WithMaxRetries(n int) RequestOption {
	return limit("WithMaxRetries", n, func(s *settings.Settings) *int { return &s.MaxRetries })
}

// WithTimeout bounds each attempt, and zero is no bound. The context bounds the whole
// call. Without this option an attempt gets 60 s, and under a deadline one that can be
// retried waits for half of the time that is left, and 3 s at least. Client or one call.
func WithTimeout(d time.Duration) RequestOption {
	return limit("WithTimeout", d, func(s *settings.Settings) *time.Duration {
		s.FixedTimeout = true
		return &s.Timeout
	})
}

// WithMaxElapsed sets the time after which a call starts no new attempt;
// 2 minutes by default, and zero for no such time. For a call that waits in line
// at a rate limit, it counts from the line's last success. Client or one call.
func WithMaxElapsed(d time.Duration) RequestOption {
	return limit("WithMaxElapsed", d, func(s *settings.Settings) *time.Duration { return &s.MaxElapsed })
}

// WithBackoff sets the first wait between attempts and the longest; 250 ms and
// 8 s by default. Waits double and are jittered. Client or one call.
func WithBackoff(initial, longest time.Duration) RequestOption {
	return define("WithBackoff", settings.Client|sending, func(s *settings.Settings) error {
		if initial <= 0 || longest < initial {
			return fmt.Errorf("need 0 < initial <= longest, got %v and %v", initial, longest)
		}
		s.BackoffInitial, s.BackoffMax = initial, longest
		return nil
	})
}

// WithoutPacing sends at once, where a call would otherwise wait for its turn
// at a rate limit that earlier answers showed to be spent. A call's own
// Retry-After is still obeyed. Client or one call.
func WithoutPacing() RequestOption {
	return define("WithoutPacing", settings.Client|sending, func(s *settings.Settings) error {
		s.NoPacing = true
		return nil
	})
}

// WithHeader sets an HTTP request header. It refuses those that the client
// owns: Idempotency-Key, Authorization, X-Workspace-Id, Host and the ones that
// describe the body. Client or one call.
func WithHeader(name, value string) RequestOption {
	name = http.CanonicalHeaderKey(strings.TrimSpace(name))
	value = strings.TrimSpace(value)
	return define("WithHeader", settings.Client|sending, func(s *settings.Settings) error {
		if err := checkHeader(name, value); err != nil {
			return err
		}
		header := make(http.Header, len(s.Header)+1)
		maps.Copy(header, s.Header)
		header.Set(name, value)
		s.Header = header
		return nil
	})
}

func checkHeader(name, value string) error {
	switch name {
	case wire.KeyHeader:
		return fmt.Errorf("%w: pass it with option.WithIdempotencyKey, not as a header", wire.ErrInvalidKey)
	case "Authorization":
		return errors.New("set Authorization with option.WithAPIKey")
	case "X-Workspace-Id":
		return errors.New("set X-Workspace-Id with option.WithWorkspaceID")
	case "Host", "Content-Type", "Content-Length", "Transfer-Encoding", "Accept-Encoding":
		return fmt.Errorf("the client sets %s itself", name)
	}
	if !headerNamePattern.MatchString(name) {
		return fmt.Errorf("%q is not a header name", name)
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("the value of %s holds a control character or is not UTF-8", name)
	}
	return nil
}

// WithResponseInto fills *resp from the call's last answer, on failure too.
// One call only.
func WithResponseInto(resp *transport.Response) RequestOption {
	return define("WithResponseInto", sending, func(s *settings.Settings) error {
		if resp == nil {
			return errors.New("the pointer is nil")
		}
		*resp = transport.Response{}
		s.ResponseInto = resp
		return nil
	})
}

// WithLogger logs each attempt: a failure at Warn, success after one at Info,
// and success at the first try at Debug. It never logs the API key, a query or
// a body, and hashes the parts of a key or a path that look like an address or a number.
// Nil, the default, logs nothing. Client or one call.
func WithLogger(logger *slog.Logger) RequestOption {
	return define("WithLogger", settings.Client|sending, func(s *settings.Settings) error {
		s.Logger = logger
		return nil
	})
}

// WithAttemptHook calls hook after each attempt, the reads of a look-up included, on
// the caller's goroutine and with the caller's context. A read that several calls share is
// reported to one of them. Client or one call.
func WithAttemptHook(hook func(context.Context, transport.Attempt)) RequestOption {
	return define("WithAttemptHook", settings.Client|sending, func(s *settings.Settings) error {
		s.AttemptHook = hook
		return nil
	})
}
