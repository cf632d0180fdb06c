package bridge

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Sender takes the steps of the retry loop one at a time, for a queue that keeps the
// state between them. It is safe for concurrent use.
type Sender interface {
	// Looks is false for a client with WithoutLookup, and Resends for one with WithoutResend.
	Looks() bool
	Resends() bool
	// Guards are the client's. The queue has to ask them, as Attempt does not.
	Guards() []guard.Func
	// RotatesKey reports whether the API key can change.
	RotatesKey() bool

	// WithCurrentKey returns a sender that keeps to the API key as it is now.
	WithCurrentKey(ctx context.Context) (Sender, Credential, error)
	// Aside returns a sender for the queue's own questions. The user's hook, logger and
	// observer hear nothing of them.
	Aside() Sender

	// Attempt sends a request once. Its error is a *bird.Error.
	Attempt(ctx context.Context, order Order) (Trial, error)
	// Search returns one that shares the client's reads of a list.
	Search(list *channel.List, sought proof.Sought) *lookup.Search
	// ReadAll is [lookup.ReadAll], with one attempt at each page.
	ReadAll(ctx context.Context, list *channel.List, sought proof.Sought) (proof.Evidence, error)
	// Searching tells the client's observer of a search for r, until end is called.
	Searching(ctx context.Context, r wire.Request) (_ context.Context, end func(found bool))
	// LastPage returns the newest messages of a list in a span of Bird's time, or with zero of all. It also returns what came of the read.
	LastPage(ctx context.Context, list *channel.List, span wire.Span) (channel.MarkedPage, doubt.Sight)
	// ReadOption has a read of the client's made as the sender's own, and not retried.
	ReadOption() option.RequestOption
	// Workspace asks Bird once for the id of the API key's workspace, and tells no hook. Its error is a *bird.Error.
	Workspace(ctx context.Context) (string, error)

	// Backoff returns a jittered wait to follow so many failures.
	Backoff(failures int) time.Duration
	// Room returns what Bird's answers have said of a lane's quota.
	Room(lane string) pace.Room
}

// Credential is a hash of an API key, and of the workspace that the client names with it.
type Credential [sha256.Size]byte

// Order is one attempt to make.
type Order struct {
	wire.Request
	// Known has its times by this machine's clock.
	Known doubt.State
	// Earlier is how many attempts came before, for the hook and the logger.
	Earlier int
	// Permit is asked at the last moment at which the request can be held back.
	Permit func() error
}

// Trial is what came of an [Order].
type Trial struct {
	// Made is false if the rate limit or the context kept the attempt from being made.
	// Then only Unsafe and the waits are set.
	Made bool
	doubt.Attempt
	// Status is zero if there was no answer, and Code is empty if the answer is not Bird's.
	Status int
	Code   string
	// Receipts has one for each accepted message.
	Receipts []channel.Receipt
	// Unsafe is set if the request must not be resent, and only a person can settle it.
	Unsafe bool
	// Told is how long Bird has asked to be left alone, and Wait is that or the backoff.
	Told, Wait time.Duration
}

// AccountTrouble reports whether the answer is a refusal that is about the account or the
// deployment, and not the message. A queue waits that out, so the outcome is never rejected.
func (t Trial) AccountTrouble() bool {
	switch t.Effect {
	case verdict.AccountRefused, verdict.Limited:
		return true
	case verdict.Refused, verdict.RefusedBefore:
		return wire.IsAboutTheAccount(t.Status) || t.Status == http.StatusTooManyRequests || t.Code == "" && t.Status >= http.StatusBadRequest
	default:
		return false
	}
}
