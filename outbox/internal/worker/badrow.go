package worker

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/plan"
)

var errRehearsed = errors.New("the write was a rehearsal")

// avoidBadRows finds the requests that have made a claim fail, if any have, and leaves them
// out for a while.
func (l *lane) avoidBadRows(wireKeys []string) {
	if len(wireKeys) == 0 {
		return
	}
	errs := eachOrAll(wireKeys, func(wireKeys []string) error {
		err := l.worker.write(func(tx *ledger.Tx, m plan.Moment) error {
			parcels, err := tx.LockRequests(wireKeys)
			for _, p := range parcels {
				err = cmp.Or(err, tx.Rehearse(p, m.Rules.NewKey()))
			}
			return cmp.Or(err, errRehearsed)
		})
		if errors.Is(err, errRehearsed) {
			return nil
		}
		return err
	})
	for i, err := range errs {
		if err != nil && (len(errs) == 1 || slices.Contains(errs, nil)) {
			l.avoid[wireKeys[i]] = time.Now().Add(time.Minute)
		}
	}
}
