package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/trust"
)

// Restored tells the outbox that its database was restored from a backup that was
// taken at takenAt. Call it before any worker runs. If the time is not known exactly,
// give an earlier one. A worker notices most restores by itself, but not all.
//
// Whatever is pending and due may have been sent since the backup, so it is put in doubt
// from takenAt, or stays in doubt from earlier. Each entry is then looked for in Bird's
// list, up to now. An untried one that the list would show, and lacks, is untried again,
// with its pause, its priority and its packing. Any other is resent under its wire key if
// that is safe, and is otherwise unresolved.
func (b *Box) Restored(ctx context.Context, takenAt time.Time) error {
	if takenAt.UnixMilli() <= 0 {
		return errors.New("outbox: Restored needs the time at which the backup was taken")
	}
	err := b.ledger.Write(ctx, func(tx *ledger.Tx) {
		tx.Fail(checkIsPast(tx, takenAt))
		trust.Restore(tx, plan.Restore{From: ledger.InMillis(takenAt)}, b.moment(tx))
	})
	return errorAbout("marking what was restored", err)
}

// checkIsPast allows for a clock that is a little ahead of the database's.
func checkIsPast(tx *ledger.Tx, t time.Time) error {
	if t.After(tx.Now().Add(time.Minute)) {
		return fmt.Errorf("%s is in the future; check its time zone", t.Format(time.RFC3339))
	}
	return nil
}

// Rebind frees the outbox from its workspace. It is bound again to that of the next
// client that enqueues in it or runs it, and what is pending goes to that workspace.
// Stop the workers first.
//
// It fails with [ErrWrongState] while a pending entry is in doubt, since only the
// old workspace knows that entry's key.
func (b *Box) Rebind(ctx context.Context) error {
	err := b.ledger.Write(ctx, func(tx *ledger.Tx) {
		if !tx.Unbind() {
			tx.Fail(fmt.Errorf("%w: entries are in doubt; let a worker of the old workspace settle them", ErrWrongState))
		}
	})
	return errorAbout("rebinding", err)
}
