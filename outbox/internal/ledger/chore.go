package ledger

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Outlook is what a sweep goes by, apart from the queues. A time is zero if there is none.
type Outlook struct {
	FirstDeadline, FirstCallback, FirstFate time.Time
	// HasErrands is set if any entry is followed.
	HasErrands   bool
	WorkerSeenAt time.Time
}

// Outlook reads it.
func (tx *Tx) Outlook() (o Outlook, err error) {
	err = tx.query(func(rows database.Rows) error {
		var deadline, callback, fate, errands, seen int64
		err := rows.Scan(&deadline, &callback, &fate, &errands, &seen)
		o = Outlook{timeOf(deadline), timeOf(callback), timeOf(fate), errands > 0, timeOf(seen)}
		return err
	}, `SELECT coalesce((SELECT min(deadline) FROM @requests WHERE deadline > 0), 0),
		coalesce((SELECT min(notify_at) FROM @entries WHERE notify_at > 0), 0), coalesce((SELECT min(tell_at) FROM @entries WHERE tell_at > 0), 0),
		coalesce((SELECT errand_at FROM @entries WHERE errand_at > 0 ORDER BY errand, errand_at LIMIT 1), 0), coalesce((SELECT max(seen_at) FROM @heartbeat), 0)`)
	return o, err
}

// Beat records that a worker is alive.
func (tx *Tx) Beat() error {
	_, err := tx.exec(`UPDATE @heartbeat SET seen_at = $1`, millisOf(tx.Now()))
	return err
}

// LeaseCallbacks returns some entries whose callbacks are due, and makes them due at a later time.
func (tx *Tx) LeaseCallbacks(most int, until time.Time) ([]model.Standing, error) {
	keys, err := values[string](tx, `SELECT key FROM @entries WHERE notify_at > 0 AND notify_at <= $1 ORDER BY notify_at LIMIT $2 {skip_locked}`, millisOf(tx.Now()), most)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	if _, err := tx.exec(`UPDATE @entries SET notify_at = $1 WHERE key {in}$2{end}`, millisOf(until), keys); err != nil {
		return nil, err
	}
	found, err := tx.Find(keys)
	return pluck(keys, func(key string) model.Standing { return found[key] }), err
}

// ReleaseCallbacks says when leased callbacks are due again, which is zero for never. It
// leaves alone an entry that has changed its state since.
func (tx *Tx) ReleaseCallbacks(keys []string, leasedUntil, next time.Time) error {
	if err := tx.lockInOrder(keys); err != nil {
		return err
	}
	_, err := tx.exec(`UPDATE @entries SET notify_at = $1 WHERE notify_at + 0 = $2 AND key {in}$3{end}`, millisOf(next), millisOf(leasedUntil), keys)
	return err
}

// SetRetention stores how long settled entries are kept.
func (l *Ledger) SetRetention(ctx context.Context, d time.Duration) error {
	d = max(d.Truncate(time.Millisecond), time.Millisecond)
	var stored time.Duration
	err := l.Read(ctx, func(tx *Tx) error {
		stored = tx.Header.Retention
		return nil
	})
	if err != nil || stored == d {
		return err
	}
	return l.Write(ctx, func(tx *Tx) error {
		_, err := tx.exec(`UPDATE @version SET retention = $1`, d.Milliseconds())
		return err
	})
}

const unlinked = `NOT EXISTS (SELECT 1 FROM @links l WHERE l.id = message_id)`

// DeleteSettled deletes a chunk of the entries that entered a state before a time, with their
// reports. It returns how many. It leaves those that are followed, or in a chain that is not over.
func (tx *Tx) DeleteSettled(state model.State, before time.Time) (int, error) {
	old, err := entryColumns.read(tx, `FROM @entries e WHERE state = $1 AND state_since < $2 AND errand_at + 0 = 0 AND coalesce((
			SELECT 1 FROM @entries f WHERE f.chain <> '' AND f.chain = CASE WHEN e.chain = '' THEN e.key ELSE e.chain END AND '' || f.state = 'pending' LIMIT 1), 0) = 0
		ORDER BY state_since LIMIT $3 {skip_locked}`, string(state), millisOf(before), Chunk)
	if err != nil || len(old) == 0 {
		return 0, err
	}
	var ids []string
	keys := pluck(pointers(old), func(e *model.Entry) string {
		ids = append(ids, linkable(e)...)
		return e.Key
	})
	fates, err := tx.storedFates(keys)
	if err != nil {
		return 0, err
	}
	for _, e := range pointers(old) {
		tx.count(e, fates[e.Key], -1)
	}
	_, err = tx.exec(`DELETE FROM @entries WHERE key {in}$1{end}`, keys)
	if err == nil {
		err = tx.readdress(pointers(old), nil)
	}
	if err == nil && len(ids) > 0 {
		_, err = tx.exec(`DELETE FROM @links WHERE id {in}$1{end} AND key || '' {in}$2{end}`, ids, keys)
	}
	if err == nil && len(ids) > 0 {
		_, err = tx.exec(`DELETE FROM @deliveries WHERE message_id {in}$1{end} AND `+unlinked, ids)
	}
	return len(old), err
}

// DeleteUnmatched goes through a chunk of the reports that came before a time with an id that
// no entry had. It deletes those that still match none, and returns how many it went through.
func (tx *Tx) DeleteUnmatched(before time.Time) (int, error) {
	ids, err := values[string](tx, `SELECT message_id FROM @deliveries WHERE unmatched_at > 0 AND unmatched_at < $1 LIMIT $2`, millisOf(before), Chunk)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	if _, err := tx.exec(`DELETE FROM @deliveries WHERE message_id {in}$1{end} AND `+unlinked, ids); err != nil {
		return 0, err
	}
	if _, err := tx.exec(`UPDATE @deliveries SET unmatched_at = 0, mark = '' WHERE message_id {in}$1{end}`, ids); err != nil {
		return 0, err
	}
	// One with no mark may have been committed at the same moment as its entry's acceptance.
	keys, err := values[string](tx, `SELECT key FROM @links WHERE id {in}$1{end}`, ids)
	if err != nil || len(keys) == 0 {
		return len(ids), err
	}
	if err := tx.lockInOrder(keys); err != nil {
		return 0, err
	}
	return len(ids), tx.refreshFates(keys)
}

// Orphans returns the keys of some pending entries that have no request. It reads the whole backlog.
func (tx *Tx) Orphans() ([]string, error) {
	return values[string](tx, `SELECT key FROM @entries WHERE state = 'pending' AND `+hasNoRequest+` LIMIT $1`, Chunk)
}
