package bridge

import (
	"context"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// Courier takes the steps of the retry loop one at a time, for a queue that keeps the
// state between them. It is safe for concurrent use.
type Courier interface {
	// Attempt sends r once. The hook and the logger are told of it as one more attempt
	// after so many earlier ones. Its error is a *bird.Error.
	Attempt(ctx context.Context, r wire.Request, known doubt.State, earlier int) (Trial, error)
	// OpenSearch returns a search for r in Bird's list, which the caller closes. It fails
	// for what Bird does not list.
	OpenSearch(r wire.Request) (*lookup.Search, error)
	// Backoff returns a jittered wait to follow so many failures.
	Backoff(failures int) time.Duration
	// Room returns how many more requests of a lane Bird's answers have left room for.
	// limited is false if they name no limit. With no room, there is some again at refill.
	Room(lane string) (room int, refill time.Time, limited bool)
}

// Trial is what came of [Courier.Attempt].
type Trial struct {
	// Receipts has one for each accepted message.
	Receipts []channel.Receipt
	// Made is false if the rate limit or the context kept the attempt from being made.
	Made bool
	// InDoubt is set if this attempt or an earlier one may have taken effect.
	InDoubt bool
	// InDoubtUntil is set if this attempt failed but may have taken effect. It is
	// when Bird must have finished running it.
	InDoubtUntil time.Time
	// Refusal is set if Bird, or something before it, answered with a 4xx that ran nothing.
	Refusal *Refusal
	// Wait is the backoff before the next attempt, or as long as Bird asked for.
	Wait time.Duration
}

// Refusal is a 4xx that ran nothing.
type Refusal struct {
	Status int
	// Code is empty if the answer is not Bird's.
	Code     string
	Replayed bool
}

// AccountTrouble reports whether it is about the account or the deployment, and not the
// message. A queue waits that out, so the attempt's outcome is never rejected.
func (r *Refusal) AccountTrouble() bool {
	return verdict.IsAboutTheAccount(r.Status) || r.Status == http.StatusTooManyRequests || r.Code == ""
}
