package outbox

import (
	"context"
	"errors"
)

// chunkSize bounds the rows that one transaction of a long job takes on, so that
// others get a turn at the database.
const chunkSize = 1000

// inChunks runs do in one transaction after another, until it takes on less than a full chunk.
func (b *Box) inChunks(ctx context.Context, do func(session) (rows int64, err error)) error {
	for {
		var rows int64
		err := b.transact(ctx, func(tx session) (err error) {
			rows, err = do(tx)
			return err
		})
		if err != nil || rows < chunkSize {
			return err
		}
	}
}

// drain repeats a statement whose $1 is the size of a chunk, until it runs out of rows.
func (b *Box) drain(ctx context.Context, statement string, args ...any) error {
	return b.inChunks(ctx, func(tx session) (int64, error) {
		return tx.exec(ctx, statement, append([]any{chunkSize}, args...)...)
	})
}

// clean deletes old entries and spent jobs, and exposes pending entries that have
// lost their request, and with it the record of their doubt.
func (b *Box) clean(ctx context.Context) error {
	return errors.Join(
		b.drain(ctx, `DELETE FROM {entries} WHERE key IN (
			SELECT key FROM {entries} WHERE state IN ('accepted', 'rejected', 'expired', 'canceled') AND changed_at < {now} - $2
			LIMIT $1 {skip_locked})`, b.config.retention.Milliseconds()),
		b.exposeOrphans(ctx),
		b.jobs.clean(ctx),
	)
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
