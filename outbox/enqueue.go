package outbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

// Email is one message for [Box.EnqueueEmails], under a key of its own.
type Email struct {
	Key    string
	Params bird.EmailSendParams
}

// EnqueueEmail stores an email to be sent under key, which also becomes its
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
	return enqueueOne(ctx, b.transact, op)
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
	return enqueueOne(ctx, b.in(tx).savepoint, op)
}

// EnqueueEmailsTx is [Box.EnqueueEmails] inside tx.
func (b *TxBox[Tx]) EnqueueEmailsTx(ctx context.Context, tx Tx, emails []Email) ([]*Entry, error) {
	return b.enqueueEmails(ctx, b.in(tx).savepoint, emails)
}

// atomically runs a function whole or not at all.
type atomically = func(context.Context, func(session) error) error

func (s session) savepoint(ctx context.Context, do func(session) error) error {
	if _, err := s.exec(ctx, `SAVEPOINT bird_outbox`); err != nil {
		return err
	}
	err := do(s)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		if _, undoErr := s.exec(ctx, `ROLLBACK TO bird_outbox`); undoErr != nil {
			return errors.Join(err, undoErr)
		}
	}
	_, releaseErr := s.exec(ctx, `RELEASE bird_outbox`)
	return errors.Join(err, releaseErr)
}

func (b *Box) prepare(key string, params bird.EmailSendParams) (*bird.Operation, error) {
	return b.client.Email.PrepareSend(params, option.WithIdempotencyKey(key), option.WithKeyAsReference())
}

func (b *Box) enqueueEmail(ctx context.Context, atomic atomically, key string, params bird.EmailSendParams) (*Entry, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	op, err := b.prepare(key, params)
	if err != nil {
		return nil, err
	}
	return enqueueOne(ctx, atomic, op)
}

func enqueueOne(ctx context.Context, atomic atomically, op *bird.Operation) (*Entry, error) {
	if op == nil {
		return nil, errors.New("outbox: the operation is nil")
	}
	if err := op.Validate(); err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	if op.Key == "" || slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, op.Method) {
		return nil, fmt.Errorf("outbox: %w: only a mutation with a key can be enqueued", bird.ErrInvalidKey)
	}
	m := member{*op, digestOf(op)}
	entries, err := enqueue(ctx, atomic, []member{m}, func(tx session, stored map[string]*Entry) error {
		return store(ctx, tx, []request{{wireKey: op.Key, members: []member{m}}}, stored)
	})
	if entries == nil {
		return nil, err
	}
	return entries[0], err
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
			members[i].op = bird.Operation{Key: email.Key, Method: http.MethodPost, Path: messagesPath}
			invalid[email.Key] = failureOf(err)
		default:
			members[i] = member{*op, digestOf(op)}
		}
	}
	return enqueue(ctx, atomic, members, func(tx session, stored map[string]*Entry) error {
		return storeBatches(ctx, tx, members, invalid, stored)
	})
}

// enqueue runs write, and returns the entry that each member's key then has.
// Those that write does not put in its map are looked up.
func enqueue(ctx context.Context, atomic atomically, members []member, write func(session, map[string]*Entry) error) ([]*Entry, error) {
	stored := make(map[string]*Entry, len(members))
	err := atomic(ctx, func(tx session) error {
		if err := write(tx, stored); err != nil {
			return err
		}
		return lookup(ctx, tx, pluck(members, member.key), stored)
	})
	if err != nil {
		return nil, fmt.Errorf("outbox: enqueueing: %w", err)
	}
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
		return entries, fmt.Errorf("outbox: %w, which stands (%d of %d keys, first %q)", bird.ErrKeyReuse, len(reused), len(members), reused[0])
	}
	return entries, nil
}
