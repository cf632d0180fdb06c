package worker

import (
	"cmp"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// Heartbeat is the longest between two signs of life from a worker.
	Heartbeat = 10 * time.Second

	// A worker polls this often to learn of other processes' work. Where notices come, it only has
	// to cover one that was missed.
	pollInterval, pollIntervalWithNotices = time.Second, 5 * time.Second
	// shortestPollGap keeps many notices, or many times that the ledger names, from making many polls.
	shortestPollGap = 50 * time.Millisecond
)

// startPolling has the ledger wake the parts for what is due.
func (w *Worker) startPolling() {
	var beatAt time.Time
	w.PollSoon()
	w.Loop(w.pollDue, "looking for what is due", func() (next time.Time, err error) {
		began := time.Now()
		beat := !beatAt.IsZero() && !began.Before(beatAt)
		outlook, err := w.Ledger.Poll(w.ctx, beat)
		if err != nil {
			beatAt = time.Time{} // a database that takes no writes may still be read
			return next, err
		}
		if outlook.MayBeSetBack {
			err = w.CheckClock()
		}
		for _, group := range outlook.Stragglers {
			err = cmp.Or(err, w.unpause(group))
		}

		interval := pollInterval
		if w.Ledger.NoticesCome() {
			interval = pollIntervalWithNotices
		}
		next = wire.Earliest(outlook.Next, began.Add(interval))
		beatAt = outlook.WorkerSeenAt.Add(Heartbeat * 3 / 4)
		if !beat && time.Since(outlook.WorkerSeenAt).Abs() > Heartbeat { // no worker was running
			beatAt = began
			return began, err
		}
		wait.Sleep(w.ctx, shortestPollGap-time.Since(began))
		return next, err
	})
}

// unpause puts the requests of a group that is no longer paused back in their queues.
func (w *Worker) unpause(group string) error {
	return w.Ledger.InChunks(w.ctx, func(tx *ledger.Tx) (more bool) {
		pauses := tx.PausesOver(group)
		before := tx.LockPaused(group)
		if pauses.Hold(group) {
			return false
		}
		tx.Save(before, plan.TidyAll(before, w.Moment(tx)))
		return len(before) > 0
	})
}
