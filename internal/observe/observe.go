// Package observe is how the retry loop reports to module otelbird.
package observe

import (
	"context"
	"net/url"
	"time"

	"github.com/oncebird/bird/transport"
)

// Call is one run of the retry loop.
type Call struct {
	// Path is relative to the base URL, and has no query. It, the key and the URL can be personal.
	Method, Path, Key string
	URL               *url.URL
	// Lookup is set for a read that searches for a send in doubt.
	Lookup bool
}

// End is what came of a call.
type End struct {
	Err               error
	Attempts          int
	Replayed          bool
	Reconciled        bool
	PossibleDuplicate bool
	// QuotaWait is the time that it spent in line at the rate limit.
	QuotaWait time.Duration
}

// Observer is told when something begins, and returns its context and what ends it.
type Observer interface {
	Call(ctx context.Context, call Call) (context.Context, func(End))
	Attempt(ctx context.Context, call Call) (context.Context, func(transport.Attempt))
	// Search is the outbox's look for a call in doubt. It may read nothing itself, as looks share pages.
	Search(ctx context.Context, call Call) (context.Context, func(found bool))
}
