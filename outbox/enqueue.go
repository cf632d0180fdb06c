package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/oncebird/bird"
)

// Email is one message for [Box.EnqueueEmails], under a key of its own.
type Email struct {
	Key    string
	Params bird.EmailSendParams
}

// EnqueueEmail stores an email to be sent on its own; [Box.Add] is the general form.
// It goes under key, which it also carries, so that Bird's list can prove that it went.
//
// A known key sends nothing new, and returns its entry. If the email differs from
// the stored one, that entry comes with an error that matches [bird.ErrKeyReuse].
func (b *Box) EnqueueEmail(ctx context.Context, key string, params bird.EmailSendParams) (*Entry, error) {
	return b.enqueueEmail(ctx, nil, key, params)
}

// Enqueue is [Box.EnqueueEmail] for any prepared mutation, such as a voice call.
// The entry has the operation's key, its bytes and its doubt.
func (b *Box) Enqueue(ctx context.Context, op *bird.Operation) (*Entry, error) {
	return b.enqueue(ctx, nil, op)
}

// EnqueueEmails is [Box.EnqueueEmail] for any number of emails, in one
// transaction. They are added with [PriorityBulk], so they go out in batches. It
// returns an entry for each email, in order, also with [bird.ErrKeyReuse].
//
// An email that is invalid becomes a rejected entry, now or when Bird refuses it,
// and the rest go out. An invalid key fails the call, and nothing is stored.
func (b *Box) EnqueueEmails(ctx context.Context, emails []Email) ([]*Entry, error) {
	return b.enqueueEmails(ctx, nil, emails)
}

// EnqueueEmailTx is [Box.EnqueueEmail] inside tx.
func (b *TxBox[Tx]) EnqueueEmailTx(ctx context.Context, tx Tx, key string, params bird.EmailSendParams) (*Entry, error) {
	return b.enqueueEmail(ctx, b.inside(tx), key, params)
}

// EnqueueTx is [Box.Enqueue] inside tx.
func (b *TxBox[Tx]) EnqueueTx(ctx context.Context, tx Tx, op *bird.Operation) (*Entry, error) {
	return b.enqueue(ctx, b.inside(tx), op)
}

// EnqueueEmailsTx is [Box.EnqueueEmails] inside tx.
func (b *TxBox[Tx]) EnqueueEmailsTx(ctx context.Context, tx Tx, emails []Email) ([]*Entry, error) {
	return b.enqueueEmails(ctx, b.inside(tx), emails)
}

func (b *Box) enqueueEmail(ctx context.Context, inside writer, key string, params bird.EmailSendParams) (*Entry, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	send, err := b.freeze(key, params)
	if err != nil {
		return nil, err
	}
	return b.enqueue(ctx, inside, &bird.Operation{Key: send.Key, Method: send.Method, Path: send.Path, ContentType: send.ContentType, Body: send.Body})
}

func (b *Box) enqueue(ctx context.Context, inside writer, op *bird.Operation) (*Entry, error) {
	if op == nil {
		return nil, errors.New("outbox: the operation is nil")
	}
	if err := checkOperation(op); err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	entries, err := b.add(ctx, inside, "operation", []Message{{Params: op}})
	if entries == nil {
		return nil, err
	}
	return entries[0], err
}

func (b *Box) enqueueEmails(ctx context.Context, inside writer, emails []Email) ([]*Entry, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	messages := make([]Message, len(emails))
	for i := range emails {
		messages[i] = Message{Key: emails[i].Key, Params: &emails[i].Params, Priority: PriorityBulk}
	}
	return b.add(ctx, inside, "email", messages)
}
