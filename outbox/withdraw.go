package outbox

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/oncebird/bird/outbox/internal/database"
)

// An entry that is canceled or past its expiry is unwanted. It ends as soon as its
// request is at rest and free of doubt: at once, or when a worker puts the request back.

const unwanted = `(cancel_wanted = 1 OR expires_at BETWEEN 1 AND {now})`

// atRest is the condition for a request that provably has not taken effect. A lease comes with doubt.
const atRest = `in_doubt_since = 0`

// dropUnwanted ends the unwanted entries of those requests that are at rest, and not
// being changed by someone else. What is left of a batch gets a new wire key.
func dropUnwanted(ctx context.Context, tx session, wireKeys []string) error {
	type resting struct {
		wireKey string
		members int
	}
	requests, err := query(ctx, tx, func(rows database.Rows) (r resting, err error) {
		err = rows.Scan(&r.wireKey, &r.members)
		return r, err
	}, `SELECT wire_key, batch_size FROM {requests} WHERE wire_key {in}$1{end} AND `+atRest+` {skip_locked}`, wireKeys)
	if err != nil || len(requests) == 0 {
		return err
	}

	// What may have taken effect before it was retried is as open as it was then.
	dropped, err := query(ctx, tx, scanOne[string], `
		UPDATE {entries} SET changed_at = {now}, notify_at = {now},
			state = CASE WHEN was_unresolved = 1 THEN 'unresolved' WHEN cancel_wanted = 1 THEN 'canceled' ELSE 'expired' END,
			failure = CASE WHEN was_unresolved = 1 AND erased = 0 THEN $2 ELSE 'null' END,
			in_doubt_since = CASE WHEN was_unresolved = 1 THEN proof_from ELSE 0 END,
			body = CASE WHEN was_unresolved = 1 AND erased = 0 THEN body END, path = CASE WHEN erased = 0 THEN path ELSE '' END,
			attempts = (SELECT attempts FROM {requests} r WHERE r.wire_key = {entries}.wire_key)
		WHERE `+unsettled+` AND wire_key {in}$1{end} AND state NOT IN ('canceled', 'expired') AND `+unwanted+` RETURNING wire_key`,
		pluck(requests, func(r resting) string { return r.wireKey }), column(&Failure{Message: "its retry was not sent, but an earlier attempt may have taken effect"}))
	if err != nil || len(dropped) == 0 {
		return err
	}
	lost := map[string]int{}
	for _, wireKey := range dropped {
		lost[wireKey]++
	}
	var emptied []string
	for _, r := range requests {
		if left := max(r.members, 1) - lost[r.wireKey]; left <= 0 {
			emptied = append(emptied, r.wireKey)
		} else if lost[r.wireKey] > 0 {
			if err := shrink(ctx, tx, r.wireKey, left); err != nil {
				return err
			}
		}
	}
	_, err = tx.exec(ctx, `DELETE FROM {requests} WHERE wire_key {in}$1{end}`, emptied)
	return err
}

// shrink moves what is left of a batch to a new key, since Bird may have stored a
// refusal of other bytes under the old one.
func shrink(ctx context.Context, tx session, wireKey string, members int) error {
	next := uuid.NewString()
	if _, err := tx.exec(ctx, `UPDATE {entries} SET wire_key = $2 WHERE `+unsettled+` AND wire_key = $1 AND state NOT IN ('canceled', 'expired')`, wireKey, next); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `
		UPDATE {requests} SET wire_key = $2, batch_size = $3,
			expires_at = (SELECT coalesce(min(nullif(e.expires_at, 0)), 0) FROM {entries} e WHERE e.`+unsettled+` AND e.wire_key = $2)
		WHERE wire_key = $1`, wireKey, next, members)
	return err
}

// expire ends the entries whose time is up, wherever they are in line.
func (b *Box) expire(ctx context.Context) error {
	return b.inChunks(ctx, func(tx session) (int64, error) {
		keys, err := query(ctx, tx, scanOne[string], `SELECT wire_key FROM {requests} WHERE `+expiring+` AND expires_at <= {now} LIMIT $1 {skip_locked}`, chunkSize)
		if err != nil || len(keys) == 0 {
			return 0, err
		}
		if err := dropUnwanted(ctx, tx, keys); err != nil {
			return 0, err
		}
		// One that is still here has lost its entry, and is for a claim to clear away.
		_, err = tx.exec(ctx, `UPDATE {requests} SET expires_at = 0 WHERE wire_key {in}$1{end}`, keys)
		return int64(len(keys)), err
	})
}

// expiring is the condition of the index by expiry.
const expiring = `expires_at > 0 AND tier > 0`

// withdraw asks for a pending entry not to be sent, and returns it as it then is.
// The entry and its request have to be locked.
func (b *Box) withdraw(ctx context.Context, tx session, e *Entry) (*Entry, error) {
	// A worker of version 1 knows of no wish, and must not be the one to resend it.
	old, err := query(ctx, tx, scanOne[string], `SELECT wire_key FROM {requests} WHERE wire_key = $1 AND `+adoptable, e.WireKey)
	if err = cmp.Or(err, adoptRequests(ctx, tx, old)); err != nil {
		return nil, err
	}
	if _, err := tx.exec(ctx, `UPDATE {entries} SET cancel_wanted = 1 WHERE key = $1`, e.Key); err != nil {
		return nil, err
	}
	if err := dropUnwanted(ctx, tx, []string{e.WireKey}); err != nil {
		return nil, err
	}
	return get(ctx, tx, e.Key)
}

// Cancel keeps an entry from being sent. A nil error means that it never took effect,
// and never will. With [ErrInDoubt] or [ErrWrongState] it also returns the entry.
//
// ErrInDoubt means that the entry is being sent, or may have been. It is not resent for
// its own sake, but is if it is in a batch with others that are wanted. It ends accepted
// if it went, canceled if it provably did not, and otherwise unresolved. ErrWrongState
// means that it is accepted or unresolved.
func (b *Box) Cancel(ctx context.Context, key string) (*Entry, error) {
	entry, err := b.change(ctx, key, func(tx session, e *Entry) (err error) {
		if e.State == StatePending {
			_, err = b.withdraw(ctx, tx, e)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case entry.State == StatePending:
		err = fmt.Errorf("%w, so it is canceled only if it turns out not to have gone", ErrInDoubt)
	case entry.State == StateAccepted, entry.State == StateUnresolved, entry.wasUnresolved:
		err = fmt.Errorf("%w: it is %s, and has or may have taken effect", ErrWrongState, entry.State)
	}
	return entry, keyError(key, err)
}

// Erase cancels an entry if it is pending, and removes its body, its path, its
// recipients' addresses and its error texts. The key stays known, so it is not sent again.
//
// An entry that is in doubt is needed to find out what became of it, and perhaps to
// resend its batch. Erase then returns it with [ErrInDoubt], and it is erased when it settles.
func (b *Box) Erase(ctx context.Context, key string) (*Entry, error) {
	entry, err := b.change(ctx, key, func(tx session, e *Entry) (err error) {
		if e.State == StatePending {
			_, err = b.withdraw(ctx, tx, e)
		}
		return cmp.Or(err, eraseEntries(ctx, tx, []string{key}))
	})
	if err == nil && entry.State == StatePending {
		return entry, keyError(key, fmt.Errorf("%w, so it is erased when it settles", ErrInDoubt))
	}
	return entry, err
}

// eraseEntries marks entries as erased, and strips those that have settled.
func eraseEntries(ctx context.Context, tx session, keys []string) error {
	_, err := tx.exec(ctx, `
		UPDATE {entries} SET erased = 1, failure = 'null', trace = '',
			body = CASE WHEN state = 'pending' THEN body END, path = CASE WHEN state = 'pending' THEN path ELSE '' END
		WHERE key {in}$1{end}`, keys)
	if err != nil {
		return err
	}
	_, err = tx.exec(ctx, `UPDATE {deliveries} SET address = '', reason = '' WHERE message_id IN (SELECT id FROM {ids} WHERE key {in}$1{end})`, keys)
	return err
}
