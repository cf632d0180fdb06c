package outbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

var idPattern = regexp.MustCompile(`^[a-z]+_[0-9A-Za-z_-]{1,64}$`)

// Resolve records that an unresolved entry did take effect, with Bird's ids if
// you know them. The entry becomes accepted.
func (b *Box) Resolve(ctx context.Context, key string, ids ...string) (*Entry, error) {
	ids = slices.Clone(ids)
	for i, id := range ids {
		if ids[i] = strings.TrimSpace(id); !idPattern.MatchString(ids[i]) {
			return nil, fmt.Errorf("outbox: %.100q is not one of Bird's ids, which look like em_01…", id)
		}
	}
	return b.change(ctx, key, func(tx session, e *Entry) error {
		if e.State != StateUnresolved {
			return fmt.Errorf("%w: it is %s, not unresolved", ErrWrongState, e.State)
		}
		return acceptEntry(ctx, tx, e, ids)
	})
}

// Retry sends an unresolved or rejected entry anew: the same bytes, on their own,
// under a new wire key. It lifts the entry's expiry, and any wish to cancel it. If an
// unresolved one did take effect, this sends it twice.
func (b *Box) Retry(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, key, func(tx session, e *Entry) error {
		if e.State != StateUnresolved && e.State != StateRejected {
			return fmt.Errorf("%w: it is %s, not unresolved or rejected", ErrWrongState, e.State)
		}
		rows, err := query(ctx, tx, scanMember, selectMembers+`WHERE key = $1`, key)
		if err != nil {
			return err
		}
		m := rows[0].member
		if m.damaged() {
			return errors.New("it has no sound body to send; use Replace, or enqueue it again under a new key")
		}
		m.packable, m.expiresAt = false, 0
		r := m.alone(uuid.NewString())
		_, err = tx.exec(ctx, `
			UPDATE {entries} SET state = 'pending', wire_key = $2, failure = 'null', in_doubt_since = 0, changed_at = {now}, notify_at = 0,
				was_unresolved = CASE WHEN state = 'unresolved' THEN 1 ELSE was_unresolved END, proof_from = $3,
				packable = 0, expires_at = 0, cancel_wanted = 0
			WHERE key = $1`, key, r.wireKey, millisOf(e.proof.Since))
		if err != nil {
			return err
		}
		return insertRequests(ctx, tx, []requestRow{{request: r}})
	})
}

// change runs write on a locked entry, and returns the entry as it then is.
func (b *Box) change(ctx context.Context, key string, write func(session, *Entry) error) (entry *Entry, err error) {
	err = b.transactAgain(ctx, func(tx session) error {
		if entry, err = lock(ctx, tx, key); err != nil {
			return err
		}
		if err := write(tx, entry); err != nil {
			return err
		}
		entry, err = get(ctx, tx, key)
		return err
	})
	if err != nil {
		return nil, keyError(key, err)
	}
	nudge(b.enqueued)
	return entry, nil
}

// lock returns an entry that nobody else can change until tx ends. Its request is
// locked first, as the workers do it.
func lock(ctx context.Context, tx session, key string) (*Entry, error) {
	for {
		before, err := get(ctx, tx, key)
		if err != nil || tx.names.Replace("{for_update}") == "" { // then the transaction has the whole database
			return before, err
		}
		if _, err := query(ctx, tx, scanOne[int], `SELECT 1 FROM {requests} WHERE wire_key = $1 {for_update}`, before.WireKey); err != nil {
			return nil, err
		}
		wireKeys, err := query(ctx, tx, scanOne[string], `SELECT wire_key FROM {entries} WHERE key = $1 {for_update}`, key)
		if err != nil {
			return nil, err
		}
		if slices.Contains(wireKeys, before.WireKey) { // or else it was moved meanwhile
			return get(ctx, tx, key)
		}
	}
}

func keyError(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: key %.300q: %w", key, err)
}
