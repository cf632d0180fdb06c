package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Priority orders the messages of one lane.
type Priority int

// The priorities. The zero value lies between them.
const (
	// PriorityUrgent goes before all that has not been tried.
	PriorityUrgent Priority = 1
	// PriorityBulk goes last, and only in batches if its channel has them. That leaves
	// the rate limit of single sends to the rest.
	PriorityBulk Priority = -1
)

// Message is one thing to send, for [Box.Add].
type Message struct {
	// Key is the idempotency key; see [bird.Key]. The message carries it, in its reference
	// or else in its metadata, so that Bird's list can prove that it went. For an operation it
	// can be left out.
	Key string
	// Params are those of any channel's send, or a prepared *bird.Operation.
	Params   bird.Sendable
	Priority Priority
	// NotBefore is the earliest time to send it, and ExpiresAt is when it is no longer
	// worth sending. Both go by the database's clock, and can be zero.
	NotBefore, ExpiresAt time.Time
	// Group names messages that are paused, canceled and counted together. The groups of one
	// priority take turns, and the messages with none count as one group.
	//
	// Wherever a method takes a group, a name that ends in / stands for all groups that start with it.
	Group string
	// Fallback, if set, has it go only if an earlier message does not reach its person.
	Fallback Fallback
	// AtMostOnce is for a message that had better be lost than go twice. It is never packed, and never
	// resent after an attempt that may have taken effect. Without proof it is then unresolved.
	AtMostOnce bool
}

func (m Message) key() string {
	if op, prepared := m.Params.(*bird.Operation); prepared && op != nil {
		return op.Key
	}
	return m.Key
}

// draft gives a message its bytes. flaw is why its content is invalid, which the draft has
// too. err is why the message cannot be stored at all.
func (b *Box) draft(message Message) (d plan.Draft, flaw, err error) {
	if err := cmp.Or(message.checkTerms(), message.Fallback.check()); err != nil {
		return d, nil, err
	}
	e := &d.Entry
	e.Key = message.key()
	e.Terms = model.Terms{
		Priority: model.Priority(message.Priority), Group: message.Group, AtMostOnce: message.AtMostOnce, KeepsSubject: b.config.keepsSubjects,
		NotBefore: ledger.InMillis(message.NotBefore), ExpiresAt: ledger.InMillis(message.ExpiresAt),
	}
	e.Fallback = message.Fallback.stored()

	var send wire.Request
	op, prepared := message.Params.(*bird.Operation)
	prepared = prepared && op != nil
	switch {
	case prepared && message.Key != "" && message.Key != op.Key:
		return d, nil, fmt.Errorf("%w: the operation is frozen under %q, so it cannot go under %q", bird.ErrInvalidKey, op.Key, message.Key)
	case prepared && bridge.SecretsOf(op).Body != nil:
		return d, nil, fmt.Errorf("the operation cannot be stored: %w", bridge.ErrHasCredentials)
	case prepared:
		send, flaw = requestOf(op), checkOperation(op)
	case b.client == nil:
		return d, nil, errNoClient
	default:
		send, flaw = b.freeze(message.Key, message.Params)
	}

	switch {
	case errors.Is(flaw, bird.ErrInvalidKey):
		return d, nil, flaw
	case flaw != nil:
		if failed, ok := errors.AsType[*bird.Error](flaw); ok {
			e.Content.Method, e.Content.Path = failed.Endpoint()
		}
		d.Flaw = worker.FlawOf(flaw)
		if prepared {
			e.Content.Envelope = model.EnvelopeFor(channel.EnvelopeOf(send).To)
		} else {
			e.Content.Envelope = model.EnvelopeFor(bridge.Open(b.client).Recipients(message.Params))
		}
	case prepared:
		e.Content, d.Known = model.ContentOf(send), bridge.RecordOf(op).Declared(op.InDoubtSince) // users can set that
	default:
		e.Key, e.Content = send.Key, model.ContentOf(send)
		if !message.AtMostOnce {
			e.Terms.Packing = e.Content.Packing()
		}
	}
	if e.Content.IsCall() {
		e.Call = model.Call{FirstDigit: callflow.FirstDigit(e.Content.Body)}
	}
	return d, flaw, nil
}

func (b *Box) freeze(key string, params bird.Sendable) (wire.Request, error) {
	return bridge.Open(b.client).Freeze(params, option.WithIdempotencyKey(key))
}

func requestOf(op *bird.Operation) wire.Request {
	return wire.Request{Key: op.Key, Method: op.Method, Path: op.Path, ContentType: op.ContentType, Body: op.Body}
}

func checkOperation(op *bird.Operation) error {
	if op.Key == "" || wire.IsRead(op.Method) {
		return fmt.Errorf("%w: only a mutation with a key can be enqueued", bird.ErrInvalidKey)
	}
	if err := cmp.Or((&bird.Operation{Key: op.Key, Method: http.MethodPost, Path: "/key"}).Validate(), op.Validate()); err != nil {
		return err
	}
	return channel.CheckSize(requestOf(op))
}

// byLedgersClock goes by the ages of an operation's times, as the clocks may differ.
func byLedgersClock(r doubt.Record, clock ledger.Clock) doubt.Record {
	return r.Retimed(func(t time.Time) time.Time { return ledger.InMillis(clock.AtLeast(t)) }, clock.AtMost)
}

func (m Message) checkTerms() error {
	switch {
	case m.Priority < PriorityBulk || m.Priority > PriorityUrgent:
		return fmt.Errorf("%d is not a priority; use PriorityUrgent, PriorityBulk or none", m.Priority)
	case m.NotBefore.Year() > 8000 || m.ExpiresAt.Year() > 8000:
		return errors.New("NotBefore or ExpiresAt is past the year 8000; leave it zero for never")
	case !m.ExpiresAt.IsZero() && !m.ExpiresAt.After(m.NotBefore):
		return errors.New("ExpiresAt is not after NotBefore, so it could never be sent")
	case m.Group != "":
		return checkGroup(m.Group)
	}
	return nil
}

func checkGroup(name string) error {
	if name == "" || len(name) > 255 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name {
		return fmt.Errorf("%.80q is not a group: that is 1 to 255 bytes of text, with no control character and no space at either end", name)
	}
	return nil
}
