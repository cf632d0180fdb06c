// Package bridge is the way into a *bird.Client for package manage and the outbox. It gives
// them the client's engine without adding a name to the public API.
package bridge

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Caller makes calls with a client's keys, retries and outcomes.
type Caller interface {
	// Call makes a request. Its error is a *bird.Error.
	Call(ctx context.Context, r Request, opts []option.RequestOption) error
	// Fail returns the *bird.Error for a read that was answered, but cannot go on.
	Fail(r Request, cause error) error
}

// Client is the inside of a *bird.Client. Message is bird.Sendable, which this package
// cannot name.
type Client[Message any] interface {
	Caller
	// Download gets the file that is a request's answer, or that its answer points to. Its error is a *bird.Error.
	Download(ctx context.Context, r Request, opts []option.RequestOption) (*File, error)
	// Freeze gives the parameters of any channel's send their key, their mark and their bytes.
	Freeze(message Message, opts ...option.RequestOption) (wire.Request, error)
	// Recipients returns those that the parameters name, as they were given. It is for ones that cannot be frozen.
	Recipients(message Message) []string
	// BirdsTime returns what Bird's clock reads at a time of ours. It is zero until an answer has said.
	BirdsTime(at time.Time) time.Time
	// ForgetBirdsTime is for a caller that has seen a sign that this machine has slept.
	ForgetBirdsTime()
	// Sender returns one that works under the client's options and opts.
	Sender(opts ...option.RequestOption) (Sender, error)
}

// File converts to a bird.Media.
type File struct {
	io.ReadCloser
	ContentType string
	Size        int64
}

// Door is embedded in bird.Client. Its one method is unexported, so only [Open] can call it.
type Door[Message any] struct{ inside Client[Message] }

// NewDoor returns the door to a client's inside.
func NewDoor[Message any](inside Client[Message]) Door[Message] { return Door[Message]{inside} }

func (d Door[Message]) open() Client[Message] { return d.inside }

// Open returns the inside of a *bird.Client.
func Open[Message any](client interface{ open() Client[Message] }) Client[Message] {
	return client.open()
}

// Notes is embedded in bird.Operation, as [Door] is in the client.
type Notes struct {
	record  doubt.Record
	secrets Secrets
}

// Secrets are functions, since fmt and encoders never look into one. Each can be nil.
type Secrets struct {
	// Body stands in for that of the operation, if it has credentials.
	Body func() []byte
	// Conceal is that of the [Request].
	Conceal func(string) string
}

// ErrHasCredentials is why an operation with a secret body is not stored.
var ErrHasCredentials = errors.New("it has credentials, which are kept in memory only; after a restart, call the method again with the same key")

func (n *Notes) kept() *Secrets { return &n.secrets }

// SecretsOf returns where a *bird.Operation keeps its secrets.
func SecretsOf(op interface{ kept() *Secrets }) *Secrets { return op.kept() }

func (n *Notes) held() *doubt.Record { return &n.record }

// RecordOf returns where a *bird.Operation keeps what its last call knew.
func RecordOf(op interface{ held() *doubt.Record }) *doubt.Record { return op.held() }
