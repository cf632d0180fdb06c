package outbox

import (
	"context"
	"errors"
	"time"
)

// chunkSize bounds the rows that one transaction of a long job takes on, so that
// others get a turn at the database.
const chunkSize = 1000

// inChunks runs do in one transaction after another, until it takes on less than a full chunk.
func (b *Box) inChunks(ctx context.Context, do func(session) (rows int64, err error)) error {
	for {
		var rows int64
		start := time.Now()
		err := b.transactAgain(ctx, func(tx session) (err error) {
			rows, err = do(tx)
			return err
		})
		if err != nil || rows < chunkSize {
			return err
		}
		if b.dialect.ForUpdate == "" { // SQLite's lock has no line, so another process needs a gap to get it
			sleep(ctx, time.Since(start)/2)
		}
	}
}

// clean deletes old entries and spent jobs, and exposes pending entries that have
// lost their request, and with it the record of their doubt.
func (b *Box) clean(ctx context.Context) error {
	return errors.Join(b.deleteOld(ctx), b.deleteUnmatched(ctx), b.exposeOrphans(ctx), b.jobs.clean(ctx))
}

// deleteOld deletes the settled entries that are past their retention, with their deliveries.
func (b *Box) deleteOld(ctx context.Context) error {
	return b.inChunks(ctx, func(tx session) (int64, error) {
		keys, err := query(ctx, tx, scanOne[string], `DELETE FROM {entries} WHERE key IN (
			SELECT key FROM {entries} WHERE state IN ('accepted', 'rejected', 'expired', 'canceled') AND changed_at < {now} - $2
			LIMIT $1 {skip_locked}) RETURNING key`, chunkSize, b.config.retention.Milliseconds())
		if err != nil || len(keys) == 0 {
			return 0, err
		}
		ids, err := query(ctx, tx, scanOne[string], `DELETE FROM {ids} WHERE key {in}$1{end} RETURNING id`, keys)
		if err != nil {
			return 0, err
		}
		_, err = tx.exec(ctx, `DELETE FROM {deliveries} WHERE message_id {in}$1{end} AND `+unlinked, ids)
		return int64(len(keys)), err
	})
}

const unlinked = `NOT EXISTS (SELECT 1 FROM {ids} i WHERE i.id = message_id)`

// deleteUnmatched deletes the reports whose id no entry has got in 3 hours.
func (b *Box) deleteUnmatched(ctx context.Context) error {
	const kept = 3 * time.Hour
	return b.inChunks(ctx, func(tx session) (int64, error) {
		ids, err := query(ctx, tx, scanOne[string], `SELECT message_id FROM {deliveries} WHERE unmatched_at > 0 AND unmatched_at < {now} - $2 LIMIT $1`,
			chunkSize, kept.Milliseconds())
		if err != nil || len(ids) == 0 {
			return 0, err
		}
		if _, err := tx.exec(ctx, `DELETE FROM {deliveries} WHERE message_id {in}$1{end} AND `+unlinked, ids); err != nil {
			return 0, err
		}
		_, err = tx.exec(ctx, `UPDATE {deliveries} SET unmatched_at = 0 WHERE message_id {in}$1{end}`, ids)
		return int64(len(ids)), err
	})
}

// exposeOrphans reads the whole backlog, so it does that outside a write.
func (b *Box) exposeOrphans(ctx context.Context) error {
	const orphaned = `state = 'pending' AND NOT EXISTS (SELECT 1 FROM {requests} r WHERE r.wire_key = {entries}.wire_key)`
	keys, err := query(ctx, b.db, scanOne[string], `SELECT key FROM {entries} WHERE `+orphaned+` LIMIT $1`, chunkSize)
	if err != nil || len(keys) == 0 {
		return err
	}
	_, err = b.db.exec(ctx, `
		UPDATE {entries} SET state = 'unresolved', was_unresolved = 1, failure = $2, changed_at = {now}, notify_at = {now}
		WHERE key {in}$1{end} AND `+orphaned, keys, column(failureOf(errDamaged)))
	return err
}
