package trust

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/worker"
)

var errCheckDue = errors.New("the ledger has to be checked for a restore")

// restoreWatch knows when to check for a restore: before a worker sends anything, and again after
// its database may have been changed for another. It also has a check made when the ledger's clock has jumped.
type restoreWatch struct {
	worker *worker.Worker
	// checking is held during a check.
	checking chan struct{}

	mu sync.Mutex
	// suspicions counts the reasons for a check, and checked those that have had one.
	suspicions, checked int
	suspectedAt         time.Time
	// boot is as the last claim saw it.
	boot string
	// skew is how far Bird's clock was last known to be ahead of the ledger's. doubtsTime is set once that has
	// changed, as either the ledger's clock was set or this machine has slept. Only Bird can say which.
	skew                time.Duration
	hasSkew, doubtsTime bool
}

func newRestoreWatch(w *worker.Worker) *restoreWatch {
	r := &restoreWatch{worker: w, checking: make(chan struct{}, 1)}
	r.suspect()
	w.AfterFailure(r.suspect) // the database may come back as another
	return r
}

func (r *restoreWatch) suspect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspicions++
	r.suspectedAt = time.Now()
}

// admit refuses a claim while a check is due.
func (r *restoreWatch) admit(tx *ledger.Tx) {
	boot, m := tx.Header().Boot, r.worker.Moment(tx)
	if tx.HasFailed() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	hasJumped := r.hasSkew
	r.hasSkew = !m.BirdsNow.IsZero()
	if r.hasSkew {
		skew := m.BirdsNow.Sub(m.Now)
		hasJumped, r.skew = (skew-r.skew).Abs() > doubt.ClockSlack, skew
	}
	r.doubtsTime = r.doubtsTime || hasJumped
	if r.boot != "" && r.boot != boot || hasJumped {
		r.suspicions++
		r.suspectedAt = time.Now()
	}
	r.boot = boot
	if r.checked < r.suspicions {
		tx.Fail(errCheckDue)
	}
}

// check makes one, unless another lane's has made it needless.
func (r *restoreWatch) check(sender bridge.Sender) error {
	r.checking <- struct{}{}
	defer func() { <-r.checking }()
	r.mu.Lock()
	suspicions, isDue, suspectedAt := r.suspicions, r.checked < r.suspicions, r.suspectedAt
	doubtsTime := r.doubtsTime
	r.doubtsTime = false
	r.mu.Unlock()

	if doubtsTime {
		ctx, cancel := context.WithTimeout(r.worker.Context(), worker.AskTimeout)
		defer cancel()
		sender.Aside().AskTime(ctx)
	}
	if isDue && sender.Looks() {
		search := restoreSearch{worker: r.worker, sender: sender.Aside(), suspectedAt: suspectedAt}
		if err := search.run(); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checked = suspicions
	return nil
}
