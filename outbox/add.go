package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
)

// Priority orders the messages of one lane.
type Priority int

// The priorities. The zero value lies between them.
const (
	// PriorityUrgent goes before all that has not been tried.
	PriorityUrgent Priority = 1
	// PriorityBulk goes last, and only in batches if its channel has them. That leaves
	// the quota for single sends to the rest.
	PriorityBulk Priority = -1
)

// Message is one thing to send, for [Box.Add].
type Message struct {
	// Key is the idempotency key; see [bird.Key]. It also becomes the message's
	// reference if that is empty. For an operation it can be left out.
	Key string
	// Params are those of any channel's send, or a prepared *bird.Operation.
	Params   bird.Sendable
	Priority Priority
	// NotBefore is the earliest time to send it, and ExpiresAt is when it is no longer
	// worth sending. Both go by the database's clock, and can be zero.
	NotBefore, ExpiresAt time.Time
	// Group names messages that are paused, canceled and counted together.
	Group string
}

// Add stores messages to be sent, all or none, and returns an entry for each, in order.
//
// With quota to spare, a message goes alone. When more are due than the quota allows,
// they are packed into batches, the most urgent first. An operation is never packed.
//
// A known key sends nothing new, and returns its entry. If the content differs, the
// entries come with an error that matches [bird.ErrKeyReuse]. A message that is
// invalid becomes a rejected entry. An invalid key or option fails the call.
func (b *Box) Add(ctx context.Context, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, b.transact, messages)
}

// AddTx is [Box.Add] inside tx.
func (b *TxBox[Tx]) AddTx(ctx context.Context, tx Tx, messages ...Message) ([]*Entry, error) {
	return b.add(ctx, b.in(tx).savepoint, messages)
}

func (b *Box) add(ctx context.Context, atomic atomically, messages []Message) ([]*Entry, error) {
	members, invalid := make([]member, len(messages)), map[string]*Failure{}
	for i, message := range messages {
		var flaw, err error
		if members[i], flaw, err = b.admit(message); err != nil {
			return nil, fmt.Errorf("outbox: message %d: %w", i, err)
		}
		if flaw != nil {
			invalid[members[i].key()] = failureOf(flaw)
		}
	}
	return b.enqueue(ctx, atomic, members, func(tx session, stored map[string]*Entry) error {
		return b.storeNew(ctx, tx, members, invalid, stored, func(valid []member) (singles []request) {
			for _, m := range valid {
				singles = append(singles, m.alone(m.key()))
			}
			return singles
		})
	})
}

// admit gives a message its bytes. flaw is why its content is invalid, and the member
// then has none. err is why the message cannot be stored at all.
func (b *Box) admit(message Message) (m member, flaw, err error) {
	if m.terms, err = termsOf(message); err != nil {
		return m, nil, err
	}
	if op, prepared := message.Params.(*bird.Operation); prepared && op != nil {
		if message.Key != "" && message.Key != op.Key {
			return m, nil, fmt.Errorf("%w: the operation is frozen under %q, so it cannot go under %q", bird.ErrInvalidKey, op.Key, message.Key)
		}
		if flaw = checkOperation(op); errors.Is(flaw, bird.ErrInvalidKey) {
			return m, nil, flaw
		} else if flaw != nil {
			m.op.Key = op.Key
			return m, flaw, nil
		}
		return m.holdingPrepared(op), nil, nil
	}

	if b.client == nil {
		return m, nil, errNoClient
	}
	op, flaw := b.prepare(message.Key, message.Params)
	switch {
	case errors.Is(flaw, bird.ErrInvalidKey):
		return m, nil, flaw
	case flaw != nil:
		m.op = unsendable(message.Key, flaw)
		return m, flaw, nil
	}
	_, m.packable = channel.BatchLimitsOf(op)
	return m.holding(op), nil, nil
}

func termsOf(message Message) (terms, error) {
	t := terms{priority: tierNormal - tier(message.Priority), group: message.Group, notBefore: millisOf(message.NotBefore), expiresAt: millisOf(message.ExpiresAt)}
	switch {
	case message.Priority < PriorityBulk || message.Priority > PriorityUrgent:
		return t, fmt.Errorf("%d is not a priority; use PriorityUrgent, PriorityBulk or none", message.Priority)
	case message.NotBefore.Year() > 8000 || message.ExpiresAt.Year() > 8000:
		return t, errors.New("NotBefore or ExpiresAt is past the year 8000; leave it zero for never")
	case !message.ExpiresAt.IsZero() && !message.ExpiresAt.After(message.NotBefore):
		return t, errors.New("ExpiresAt is not after NotBefore, so it could never be sent")
	case !message.ExpiresAt.IsZero():
		t.expiresAt = max(t.expiresAt, 1)
	}
	if message.Group != "" {
		return t, checkGroup(message.Group)
	}
	return t, nil
}

func checkGroup(name string) error {
	if name == "" || len(name) > 255 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name {
		return fmt.Errorf("%.80q is not a group: that is 1 to 255 bytes of text, with no control character and no space at either end", name)
	}
	return nil
}

// Replace gives new content to an entry that provably never went, such as a corrected
// address for one that was rejected. The entry becomes pending under a new wire key,
// with the message's priority, times and group. It keeps its group if that is empty.
//
// It fails with [ErrInDoubt] for a pending entry that may have gone, and with
// [ErrWrongState] for one that was accepted, erased or ever unresolved.
func (b *Box) Replace(ctx context.Context, message Message) (*Entry, error) {
	m, flaw, err := b.admit(message)
	if err = cmp.Or(err, flaw); err == nil && !m.doubtSince.IsZero() {
		err = fmt.Errorf("the new operation: %w", ErrInDoubt)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: key %.300q: %w", message.Key, err)
	}
	// A batch that came apart would give it back its own key, under which Bird may have stored a refusal.
	m.packable = false
	return b.change(ctx, m.key(), func(tx session, old *Entry) error {
		if err := b.bind(ctx, tx); err != nil {
			return err
		}
		if old.State == StatePending && !old.wasUnresolved {
			if old, err = b.withdraw(ctx, tx, old); err != nil {
				return err
			}
		}
		switch {
		case old.wasUnresolved || old.State == StateUnresolved || old.State == StateAccepted:
			return fmt.Errorf("%w: it is %s, and has or may have taken effect", ErrWrongState, old.State)
		case old.State == StatePending:
			return ErrInDoubt
		case old.Erased:
			return fmt.Errorf("%w: it was erased", ErrWrongState)
		}
		if _, err := tx.exec(ctx, `DELETE FROM {entries} WHERE key = $1`, m.key()); err != nil {
			return err
		}
		m.group = cmp.Or(m.group, old.Group)
		return b.store(ctx, tx, []request{m.alone(uuid.NewString())}, map[string]*Entry{})
	})
}
