package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Restored tells the outbox that its database was restored from a backup that was
// taken at takenAt. Call it before any worker runs. If the time is not known exactly,
// give an earlier one.
//
// Whatever is pending and due may have been sent since the backup, so it is put in
// doubt from takenAt, or stays in doubt from earlier. Each entry is then looked for in
// Bird's list, up to now. One that is not found is resent if that is safe, and is
// otherwise unresolved. It is not safe after 3 hours of doubt, nor for an entry that
// the list cannot prove and that may have gone under another wire key, as in a batch
// or from [Box.Add].
func (b *Box) Restored(ctx context.Context, takenAt time.Time) error {
	if takenAt.UnixMilli() <= 0 {
		return errors.New("outbox: Restored needs the time at which the backup was taken")
	}
	// All in one transaction, so that a failure leaves nothing half marked.
	err := b.transact(ctx, func(tx session) error {
		at, err := b.readHeader(ctx, tx)
		if err != nil {
			return err
		}
		if takenAt.UnixMilli() > at.now+time.Minute.Milliseconds() {
			return fmt.Errorf("%s is in the future; check its time zone", takenAt.Format(time.RFC3339))
		}
		for more := true; more; {
			keys, err := query(ctx, tx, scanOne[string], `SELECT wire_key FROM {requests} WHERE lane = '' LIMIT $1 {for_update}`, chunkSize)
			if err = cmp.Or(err, adoptRequests(ctx, tx, keys)); err != nil {
				return err
			}
			more = len(keys) == chunkSize
		}
		_, err = tx.exec(ctx, `
			UPDATE {requests} SET restored_at = $2, tier = 0, lease = '', next_at = $2, doubts = $3, doubt_until = $2,
				in_doubt_since = CASE WHEN in_doubt_since BETWEEN 1 AND $1 THEN in_doubt_since ELSE $1 END
			WHERE next_at <= $2 OR in_doubt_since > 0`, min(takenAt.UnixMilli(), at.now), at.now, manyDoubts)
		return err
	})
	if err != nil {
		return fmt.Errorf("outbox: marking what was restored: %w", err)
	}
	return nil
}
