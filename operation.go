package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/printable"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Operation is a frozen request: one key and one sequence of bytes. Store it as
// JSON, and any client of the same workspace can [Client.Submit] it, in this
// release or a later one. It holds no credentials, but does hold the message, which
// printing it leaves out.
//
// Submit records each attempt in it, so goroutines must not share an Operation;
// give each a copy. Body must never be modified.
type Operation struct {
	// Key is empty for a read, and with [option.WithoutIdempotencyKey].
	Key    string
	Method string
	// Path is relative to the base URL, and includes the query.
	Path        string
	ContentType string
	// Body is nil for a call of package manage that sends credentials. Such an operation can be
	// submitted, but not stored.
	Body      []byte
	CreatedAt time.Time
	// InDoubtSince is the earliest time at which the operation may have taken
	// effect, and zero if it cannot have. The key's 3 hours count from here.
	InDoubtSince time.Time

	// notes have what the last call knew. InDoubtSince overrules that, as users can set it.
	notes //nolint:unused // bridge.RecordOf reaches it.
	// madeKey is the key if the client made it, so that no other request has it.
	madeKey string
	// assumedDoubt is set while its only doubt is the one that decoding gave it.
	assumedDoubt bool
}

func (op *Operation) hasMadeKey() bool { return op.madeKey != "" && op.madeKey == op.Key }

// known returns what is known of the attempts so far.
func (op *Operation) known() doubt.Record {
	known := bridge.RecordOf(op).Declared(op.InDoubtSince)
	// A copy that was stored before it was sent is in doubt since its creation, which says nothing of any attempt.
	if known.Ending == doubt.Unrecorded && !op.InDoubtSince.Equal(op.CreatedAt) {
		known = known.MayHaveGoneAt(op.InDoubtSince)
	}
	return known
}

// sought returns what to look for in Bird's list, apart from when. It fails for what Bird does not list.
func (op *Operation) sought() (proof.Sought, error) {
	sought, err := channel.RouteOf(op.request()).Sought(op.request())
	sought.UniqueKey = op.hasMadeKey()
	return sought, err
}

// ExpiresAt returns the time from which Submit refuses the operation with
// [ErrKeyExpired]: 5 minutes before Bird may forget its key. It is zero while
// the operation is free of doubt.
func (op *Operation) ExpiresAt() time.Time {
	if op.InDoubtSince.IsZero() {
		return time.Time{}
	}
	return op.InDoubtSince.Add(wire.ResendWindow)
}

// endpoint returns the path without its query.
func (op *Operation) endpoint() string { return op.request().Endpoint() }

func (op *Operation) request() wire.Request {
	r := wire.Request{Key: op.Key, Method: op.Method, Path: op.Path, ContentType: op.ContentType, Body: op.Body}
	if body := bridge.SecretsOf(op).Body; body != nil {
		r.Body = body()
	}
	return r
}

// check covers everything but the path, which is parsed where it is used.
func (op *Operation) check() error {
	switch {
	case !wire.IsRead(op.Method) && !wire.IsMutation(op.Method):
		return fmt.Errorf("unsupported method %q", op.Method)
	case wire.IsRead(op.Method) && len(op.Body) > 0:
		return fmt.Errorf("a %s cannot have a body", op.Method)
	case len(op.Body) > wire.MaxBody:
		return jsonenc.ErrTooLarge
	case op.ContentType != wire.JSON && (strings.ContainsFunc(op.ContentType, unicode.IsControl) || !utf8.ValidString(op.ContentType)):
		return fmt.Errorf("invalid content type %q", op.ContentType)
	case op.Key != "":
		return wire.CheckKey(op.Key)
	}
	return nil
}

// Validate reports why Submit would refuse to send an operation that was put
// together or edited by hand.
func (op *Operation) Validate() error {
	if channel.IsCheck(op.request()) {
		return errUntypedCheck
	}
	return op.wellFormed()
}

func (op *Operation) wellFormed() error {
	_, err := apipath.Parse(op.Path)
	return cmp.Or(op.check(), err)
}

// Prepare freezes a request to any endpoint, as [Client.Do] would send it. It
// does no I/O, and refuses options that cannot be stored in an operation.
func (c *Client) Prepare(method, path string, body any, opts ...option.RequestOption) (*Operation, error) {
	return c.prepare(rawRequest(method, path, body), opts)
}

func (c *Client) prepare(r request, opts []option.RequestOption) (*Operation, error) {
	op, s, err := c.freeze(settings.Prepare, r, opts)
	if err != nil {
		return nil, err
	}
	if err := op.Validate(); err != nil {
		return nil, invalidCall(op, s, err)
	}
	return op, nil
}

// freeze gives r its key and its bytes.
func (c *Client) freeze(place settings.Place, r request, opts []option.RequestOption) (*Operation, *settings.Settings, error) {
	s, err := c.settingsFor(place, opts)
	path, flaw := r.Target()
	op := &Operation{Method: r.Method, Path: path, CreatedAt: time.Now().UTC()}
	if !wire.IsRead(r.Method) {
		op.Key, op.InDoubtSince = s.Key, s.InDoubtSince.UTC()
	}
	if err := cmp.Or(err, flaw); err != nil {
		return nil, nil, invalidCall(op, s, err)
	}
	if !wire.IsRead(r.Method) && op.Key == "" && !s.NoKey {
		if !op.InDoubtSince.IsZero() {
			return nil, nil, invalidCall(op, s, errDoubtWithoutKey)
		}
		op.Key = uuid.NewString()
		op.madeKey = op.Key
	}
	if r.Encode != nil {
		body, err := r.Encode(op.Key, s)
		if err != nil {
			return nil, nil, invalidCall(op, s, err)
		}
		op.ContentType, op.Body = body.ContentType, body.Data
	}
	secrets := bridge.SecretsOf(op)
	if secrets.Conceal = r.Conceal; r.HasCredentials {
		body := op.Body
		op.Body, secrets.Body = nil, func() []byte { return body }
	}
	return op, s, nil
}

var errDoubtWithoutKey = fmt.Errorf("%w: option.WithInDoubtSince needs the key of the earlier send, as a fresh one could send it twice", ErrInvalidKey)

// Submit sends op, with the usual retries, and decodes the answer into out as
// [Client.Do] does. It can be repeated until the outcome is settled.
//
// An operation in doubt is first looked for in Bird's list, and Submit goes on as the call
// that left it in doubt would have.
//
// Submit records any doubt, and success, in op.InDoubtSince. From
// [Operation.ExpiresAt] on it sends nothing. It still looks, and without proof returns
// [ErrKeyExpired] with [OutcomeUnknown]; see [Client.Reconcile].
func (c *Client) Submit(ctx context.Context, op *Operation, out any, opts ...option.RequestOption) error {
	s, err := c.settingsFor(settings.Submit, opts)
	if op == nil {
		return invalidCall(&Operation{InDoubtSince: s.InDoubtSince}, s, errors.New("the operation is nil"))
	}
	if !wire.IsRead(op.Method) {
		op.InDoubtSince = wire.Earliest(op.InDoubtSince, s.InDoubtSince.UTC())
	}
	if err != nil {
		return invalidOperation(op, s, err)
	}
	return c.runInto(ctx, op, s, out)
}

// Format prints the endpoint, the key and the size, for every verb. It leaves out the body and
// the query, and hashes what looks like an address or a number.
func (op Operation) Format(f fmt.State, _ rune) {
	call := printable.Line(op.Method+" "+redact.Key(op.endpoint()), 200)
	fmt.Fprintf(f, "%s (key %q, %d bytes)", call, redact.Key(op.Key), len(op.request().Body))
}

// LogValue logs what Format prints.
func (op Operation) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(op)) }
