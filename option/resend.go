package option

import (
	"time"

	"github.com/oncebird/bird/internal/settings"
)

// WithLookupBeforeResend makes the look in Bird's list strict. The client looks before a
// resend without it too, but then lets a deadline shorten the wait, and resends by key alone
// if it has no list to go by.
//
// With this option, a message that may have taken effect is resent only if the list still
// lacks it after lag. That wait is never cut short, and for the doubt of an earlier call it
// counts from now. After a timeout Bird may still be at work, so it then starts 30 seconds
// after the attempt did. If the list cannot be read, or the call has no time for the wait,
// nothing is resent, and the outcome is unknown.
//
// Client or one call. Of this option and [WithoutLookup], the last one counts.
func WithLookupBeforeResend(lag time.Duration) RequestOption {
	return define("WithLookupBeforeResend", settings.Client|sending, func(s *settings.Settings) error {
		if lag < 0 {
			return errNegative
		}
		s.NoLookup, s.StrictLookup, s.LookupWait = false, true, lag
		return nil
	})
}

// WithoutLookup retries by the idempotency key alone. Messages do not carry their key, and
// Bird's list is never read, so a request whose key Bird has forgotten can run twice. It
// suits a test whose mock counts requests. Client, one call or a Prepare method.
func WithoutLookup() RequestOption {
	return define("WithoutLookup", settings.Client|building|sending, func(s *settings.Settings) error {
		s.NoLookup = true
		return nil
	})
}

// WithoutResend sends at most once, for what is worse sent twice than not at all. It
// retries only an attempt that provably did not run. After any other, the call is accepted
// if Bird's list proves it within the usual wait, and is otherwise unknown. Client or one call.
func WithoutResend() RequestOption {
	return define("WithoutResend", settings.Client|sending, func(s *settings.Settings) error {
		s.NoResend = true
		return nil
	})
}
