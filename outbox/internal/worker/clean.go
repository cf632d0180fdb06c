package worker

import (
	"cmp"
	"errors"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// cleanInterval is how often a worker cleans the ledger, after doing so when it starts.
	cleanInterval = 5 * time.Minute
	// defaultRetention holds until someone names another.
	defaultRetention = 30 * 24 * time.Hour
)

func (w *Worker) keepCleaning() {
	w.clean()
	close(w.cleaned)
	for wait.Sleep(w.ctx, cleanInterval) {
		w.clean()
	}
}

// clean leaves to other workers the rows that those have locked. It also clears the database's log, as a process
// that has erased something can have ended before a reader let it.
func (w *Worker) clean() {
	w.Report("cleaning up", errors.Join(w.deleteSettled(), w.deleteUnmatched(), w.exposeOrphans(), w.Ledger.TryScrub(w.ctx)))
}

// deleteSettled deletes the entries that are past the retention. Their keys can then be sent again, so it does not
// take the word of a clock that has jumped ahead: as far as is known, they have to be that old by Bird's too.
func (w *Worker) deleteSettled() error {
	header, err := ledger.Query(w.ctx, w.Ledger, (*ledger.Tx).Header)
	if err != nil {
		return err
	}
	w.RelearnTime(header.Jumps)
	return w.Ledger.InChunks(w.ctx, func(tx *ledger.Tx) (more bool) {
		m, retention := w.Moment(tx), cmp.Or(tx.Header().Retention, defaultRetention)
		before, addedBefore := m.Now.Add(-retention), cmp.Or(m.BirdsNow, m.Now).Add(doubt.ClockSlack-retention)
		for _, state := range model.States {
			if state != model.Pending && state != model.Unresolved && tx.DeleteSettled(state, before, addedBefore) == ledger.Chunk {
				return true
			}
		}
		return false
	})
}

// deleteUnmatched deletes the reports whose id no entry has got in the 3 hours.
func (w *Worker) deleteUnmatched() error {
	return w.Ledger.InChunks(w.ctx, func(tx *ledger.Tx) (more bool) {
		return tx.DeleteUnmatched(tx.Now().Add(-wire.KeyLifetime)) == ledger.Chunk
	})
}

// exposeOrphans reads the whole backlog, so it does that outside a write.
func (w *Worker) exposeOrphans() error {
	keys, err := ledger.Query(w.ctx, w.Ledger, (*ledger.Tx).Orphans)
	if len(keys) == 0 {
		return err
	}
	return w.Write(func(tx *ledger.Tx) {
		tx.Change(tx.LockEntries(keys), func(p model.Parcel) []model.Parcel { return plan.Expose(p, w.Moment(tx)) })
	})
}
