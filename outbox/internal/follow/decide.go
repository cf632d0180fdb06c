package follow

import (
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/worker"
)

const (
	// tasksAtOnce go in one transaction, so that a lane never waits long for the database.
	tasksAtOnce = 50
	// lockedPause is the wait after a transaction that found all that is due locked by others.
	lockedPause = 50 * time.Millisecond
)

// decide advances some of the chains that are due for it, and returns when to go on. A decision needs no
// lease, as it is over when its transaction is.
func (f *follower) decide() (again time.Time, err error) {
	var (
		heads   []string
		decided int
	)
	_, err = f.trust.Write(func(tx *ledger.Tx) {
		heads = ledger.HeadsOf(entriesOf(tx.PeekDueTasks(model.TaskQueue(model.Decision), tasksAtOnce)))
		decided = advance(tx, heads, f.worker.Moment(tx))
	})
	if err != nil {
		return again, f.worker.OneByOne(heads, err, func(one []string) error {
			_, err := f.trust.Write(func(tx *ledger.Tx) { advance(tx, one, f.worker.Moment(tx)) })
			return err
		})
	}
	if decided == 0 {
		return time.Now().Add(lockedPause), nil
	}
	return time.Now(), nil
}

func entriesOf(tasks []ledger.DueTask) []model.Entry {
	return slice.Map(tasks, func(due ledger.DueTask) model.Entry { return due.Entry })
}

// advance decides on those of some chains that nobody else is changing, and returns how many.
func advance(tx *ledger.Tx, heads []string, m plan.Moment) int {
	heads, before := tx.TryLockChains(heads)
	if len(heads) == 0 {
		return 0
	}
	entries := slices.DeleteFunc(model.EntriesOf(before), func(e model.Entry) bool { return !slices.Contains(heads, e.Head()) })
	tasks := tx.Tasks(model.KeysOf(entries))
	after := plan.Advance(before, heads, tx.Reports(entries), tasks, m)
	tx.Save(before, after.Parcels)

	for _, e := range entries { // in place of those that they had, and of those that saving them has given them
		tx.DropTask(model.Decision, e.Key)
	}
	for _, t := range tasks {
		if t.Kind == model.Read {
			tx.DropTask(model.Read, t.Key)
		}
	}
	for _, t := range after.Tasks {
		tx.PutTask(t)
	}

	for _, name := range slices.Sorted(maps.Keys(after.TurnedAway)) {
		lane := tx.LockLane(name)
		slower := lane
		slower.Pace = plan.Slowed(lane.Pace, after.TurnedAway[name], m.Now)
		tx.SaveLane(lane, slower)
	}
	return len(heads)
}

// SkipAfter skips the fallbacks after an entry that is canceled. A worker would too, but none may be running.
func SkipAfter(tx *ledger.Tx, e model.Entry, m plan.Moment) {
	chains := worker.ChainsOf(tx, []model.Entry{e})
	tx.Change(tx.LockEntries(chains.Needless()), func(p model.Parcel) []model.Parcel { return chains.SkipNeedless(p, m) })
}
