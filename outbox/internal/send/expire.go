package send

import (
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// expire deals with some of the requests that are past their deadlines. It returns a time if there are more.
// It needs trust, as one that looks untried may have gone before a restore, and only Bird's list shows that.
func expire(w *worker.Worker, trust worker.Trust) (next time.Time, err error) {
	tidy := func(wireKeys []string) error {
		_, err := trust.Write(func(tx *ledger.Tx) error {
			before := tx.LockRequests(wireKeys)
			tx.Save(before, plan.TidyAll(before, w.Moment(tx)))
			return nil
		})
		return err
	}
	overdue, err := ledger.Query(w.Context(), w.Ledger, (*ledger.Tx).Overdue)
	if len(overdue) == 0 {
		return next, err
	}
	if err := tidy(overdue); err != nil {
		return next, w.OneByOne(overdue, err, tidy)
	}
	if len(overdue) == ledger.Chunk {
		next = time.Now()
	}
	return next, nil
}
