package option

import (
	"time"

	"github.com/oncebird/bird/internal/settings"
)

// WithLookupBeforeResend reads Bird's list before it resends a message that may
// have taken effect. If the list has the message, the call is accepted and
// Response.Reconciled is set. It is resent only if the list still lacks it after lag.
//
// This prevents a duplicate even if Bird has forgotten the key, provided that Bird
// lists each message within lag. After a timeout Bird may still be at work, so lag
// then starts 30 seconds after the attempt did. If the list cannot be read, nothing
// is resent, and the outcome is unknown. All of the waiting counts against
// [WithMaxElapsed]. A send that succeeds at once reads nothing.
//
// It implies [WithKeyAsReference]. What the list cannot prove, such as a voice call or
// a message with a reference of its own, is resent under its key as usual.
// Client or one call. For an operation, give WithKeyAsReference to its Prepare method,
// unless the client has this option.
func WithLookupBeforeResend(lag time.Duration) RequestOption {
	return define("WithLookupBeforeResend", settings.Client|sending, func(s *settings.Settings) error {
		if lag < 0 {
			return errNegative
		}
		s.Lookup, s.LookupLag = true, lag
		return nil
	})
}

// WithoutResend sends at most once, for what is worse sent twice than not at all.
// It retries only an attempt that provably did not run, and the outcome is unknown
// at the first doubt. It wins over [WithLookupBeforeResend]. Client or one call.
func WithoutResend() RequestOption {
	return define("WithoutResend", settings.Client|sending, func(s *settings.Settings) error {
		s.NoResend = true
		return nil
	})
}
