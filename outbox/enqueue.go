package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Email is one message for [Box.EnqueueEmails], under a key of its own.
type Email struct {
	Key    string
	Params bird.EmailSendParams
}

// EnqueueEmail stores an email to be sent on its own; [Box.Add] is the general form.
// It goes under key, which also becomes its
// reference if it has none, so that Bird's list can prove that it went.
//
// A known key sends nothing new, and returns its entry. If the email differs from
// the stored one, that entry comes with an error that matches [bird.ErrKeyReuse].
func (b *Box) EnqueueEmail(ctx context.Context, key string, params bird.EmailSendParams) (*Entry, error) {
	return b.enqueueEmail(ctx, b.transact, key, params)
}

// Enqueue is [Box.EnqueueEmail] for any prepared mutation, such as a voice call.
// The entry has the operation's key, its bytes and its doubt.
func (b *Box) Enqueue(ctx context.Context, op *bird.Operation) (*Entry, error) {
	return b.enqueueOne(ctx, b.transact, op)
}

// EnqueueEmails is [Box.EnqueueEmail] for any number of emails, in one
// transaction. Those whose keys are new go out in batches of up to 100. It
// returns an entry for each email, in order, also with [bird.ErrKeyReuse].
//
// An email that is invalid becomes a rejected entry, now or when Bird refuses it,
// and the rest go out. An invalid key fails the call, and nothing is stored.
func (b *Box) EnqueueEmails(ctx context.Context, emails []Email) ([]*Entry, error) {
	return b.enqueueEmails(ctx, b.transact, emails)
}

// EnqueueEmailTx is [Box.EnqueueEmail] inside tx.
func (b *TxBox[Tx]) EnqueueEmailTx(ctx context.Context, tx Tx, key string, params bird.EmailSendParams) (*Entry, error) {
	return b.enqueueEmail(ctx, b.in(tx).savepoint, key, params)
}

// EnqueueTx is [Box.Enqueue] inside tx.
func (b *TxBox[Tx]) EnqueueTx(ctx context.Context, tx Tx, op *bird.Operation) (*Entry, error) {
	return b.enqueueOne(ctx, b.in(tx).savepoint, op)
}

// EnqueueEmailsTx is [Box.EnqueueEmails] inside tx.
func (b *TxBox[Tx]) EnqueueEmailsTx(ctx context.Context, tx Tx, emails []Email) ([]*Entry, error) {
	return b.enqueueEmails(ctx, b.in(tx).savepoint, emails)
}

// prepare marks a message in its reference only. A mark in its metadata would give a known
// key other bytes than those that the ledger has.
func (b *Box) prepare(key string, params bird.Sendable) (wire.Request, error) {
	return bridge.Open(b.client).Freeze(params, option.WithIdempotencyKey(key), option.WithoutLookup(), option.WithKeyAsReference())
}

func (b *Box) enqueueEmail(ctx context.Context, atomic atomically, key string, params bird.EmailSendParams) (*Entry, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	op, err := b.prepare(key, params)
	if err != nil {
		return nil, err
	}
	return b.enqueueAlone(ctx, atomic, member{}.holding(op))
}

func (b *Box) enqueueOne(ctx context.Context, atomic atomically, op *bird.Operation) (*Entry, error) {
	if op == nil {
		return nil, errors.New("outbox: the operation is nil")
	}
	if err := checkOperation(op); err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return b.enqueueAlone(ctx, atomic, member{}.holdingPrepared(op))
}

func (b *Box) enqueueAlone(ctx context.Context, atomic atomically, m member) (*Entry, error) {
	entries, err := b.enqueue(ctx, atomic, []member{m}, func(tx session, stored map[string]*Entry) error {
		return b.store(ctx, tx, []request{m.alone(m.key())}, stored)
	})
	if entries == nil {
		return nil, err
	}
	return entries[0], err
}

func checkOperation(op *bird.Operation) error {
	if op.Key == "" || wire.IsRead(op.Method) {
		return fmt.Errorf("%w: only a mutation with a key can be enqueued", bird.ErrInvalidKey)
	}
	return cmp.Or((&bird.Operation{Key: op.Key, Method: http.MethodPost, Path: "/key"}).Validate(), op.Validate())
}

func (b *Box) enqueueEmails(ctx context.Context, atomic atomically, emails []Email) ([]*Entry, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	members, invalid := make([]member, len(emails)), map[string]*Failure{}
	for i, email := range emails {
		switch op, err := b.prepare(email.Key, email.Params); {
		case errors.Is(err, bird.ErrInvalidKey):
			return nil, fmt.Errorf("outbox: email %d: %w", i, err)
		case err != nil: // with no digest, as it has no bytes
			members[i].op = unsendable(email.Key, err)
			invalid[email.Key] = failureOf(err)
		default:
			members[i] = member{}.holding(op)
		}
	}
	return b.enqueue(ctx, atomic, members, func(tx session, stored map[string]*Entry) error {
		return b.storeNew(ctx, tx, members, invalid, stored, pack)
	})
}

// unsendable stands for a message that could not be given its bytes.
func unsendable(key string, err error) wire.Request {
	op := wire.Request{Key: key}
	if failed, ok := errors.AsType[*bird.Error](err); ok {
		op.Method, op.Path = failed.Endpoint()
	}
	return op
}

// reuseError is the outbox's own key conflict.
type reuseError struct {
	keys []string
	of   int
}

func (e *reuseError) Error() string {
	return fmt.Sprintf("outbox: %v, which stands (%d of %d keys, first %q)", bird.ErrKeyReuse, len(e.keys), e.of, e.keys[0])
}

// Unwrap has errors.Is and bird.OutcomeOf say what they say of Bird's.
func (e *reuseError) Unwrap() []error {
	return []error{bird.ErrKeyReuse, &bird.Error{Outcome: bird.OutcomeConflict, IdempotencyKey: e.keys[0]}}
}

// enqueue runs write, and returns the entry that each member's key then has.
// Those that write does not put in its map are looked up.
func (b *Box) enqueue(ctx context.Context, atomic atomically, members []member, write func(session, map[string]*Entry) error) ([]*Entry, error) {
	stored := make(map[string]*Entry, len(members))
	err := atomic(ctx, func(tx session) error {
		if err := b.bind(ctx, tx); err != nil {
			return err
		}
		if err := write(tx, stored); err != nil {
			return err
		}
		return lookup(ctx, tx, pluck(members, member.key), stored)
	})
	if err != nil {
		return nil, fmt.Errorf("outbox: enqueueing: %w", err)
	}
	nudge(b.enqueued)
	entries := make([]*Entry, len(members))
	var reused []string
	for i, m := range members {
		if entries[i] = stored[m.key()]; entries[i] == nil {
			return nil, fmt.Errorf("outbox: key %q was settled long ago, and was deleted just now", m.key())
		}
		if entries[i].digest != m.digest {
			reused = append(reused, m.key())
		}
	}
	if len(reused) > 0 {
		return entries, &reuseError{reused, len(members)}
	}
	return entries, nil
}
