package trust

import (
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/worker"
)

var errCheckDue = errors.New("the ledger has to be checked for a restore")

// restoreWatch knows when to check for a restore: before a worker sends anything, and again after
// its database may have been changed for another, or its clock has jumped.
type restoreWatch struct {
	worker *worker.Worker
	// checking is held during a check.
	checking chan struct{}

	mu sync.Mutex
	// suspicions counts the reasons for a check, and checked those that have had one.
	suspicions, checked int
	suspectedAt         time.Time
	// boot and jumps are as the last claim saw them.
	boot  string
	jumps int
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
	boot, jumps := tx.Header().Boot, tx.Header().Jumps
	if tx.HasFailed() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.boot != "" && r.boot != boot || r.jumps < jumps {
		r.suspicions++
		r.suspectedAt = time.Now()
	}
	r.boot, r.jumps = boot, max(r.jumps, jumps)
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
	jumps := r.jumps
	r.mu.Unlock()

	r.worker.RelearnTime(jumps)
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
