package outbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
	return b.change(ctx, key, []string{string(StateUnresolved)}, func(tx session) error {
		_, err := tx.exec(ctx, `
			UPDATE {entries} SET state = 'accepted', ids = $2, failure = 'null', in_doubt_since = 0, body = NULL,
				changed_at = {now}, notify_at = {now}
			WHERE key = $1`, key, column(ids))
		return err
	})
}

// Retry sends an unresolved or rejected entry anew: the same bytes, on their own,
// under a new wire key. If an unresolved one did take effect, this sends it twice.
func (b *Box) Retry(ctx context.Context, key string) (*Entry, error) {
	return b.change(ctx, key, []string{string(StateUnresolved), string(StateRejected)}, func(tx session) error {
		rows, err := query(ctx, tx, scanMember, selectMembers+`WHERE key = $1`, key)
		if err != nil {
			return err
		}
		if rows[0].damaged() {
			return errors.New("it has no sound body to send; enqueue it again under a new key")
		}
		r := request{priority: tierNormal}.anew([]member{rows[0].member})[0]
		_, err = tx.exec(ctx, `
			UPDATE {entries} SET state = 'pending', wire_key = $2, failure = 'null', in_doubt_since = 0, changed_at = {now}, notify_at = 0,
				was_unresolved = CASE WHEN state = 'unresolved' THEN 1 ELSE was_unresolved END
			WHERE key = $1`, key, r.wireKey)
		if err != nil {
			return err
		}
		return insertRequests(ctx, tx, []requestRow{{request: r}})
	})
}

// change runs write if the entry is in one of the states, and returns the result.
func (b *Box) change(ctx context.Context, key string, from []string, write func(session) error) (entry *Entry, err error) {
	err = b.transact(ctx, func(tx session) error {
		if !storable(key) {
			return ErrNotFound
		}
		// This locks the row, so that of two people at once only one succeeds.
		state, err := query(ctx, tx, scanOne[string], `UPDATE {entries} SET place = place WHERE key = $1 RETURNING state`, key)
		switch {
		case err != nil:
			return err
		case len(state) == 0:
			return ErrNotFound
		case !slices.Contains(from, state[0]):
			return fmt.Errorf("%w: it is %s, not %s", ErrWrongState, state[0], strings.Join(from, " or "))
		}
		if err := write(tx); err != nil {
			return err
		}
		entry, err = get(ctx, tx, key)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("outbox: key %.300q: %w", key, err)
	}
	nudge(b.enqueued)
	return entry, nil
}
