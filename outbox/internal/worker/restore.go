package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// A ledger that was restored from a backup calls entries untried that Bird lists. A worker
// looks for such a one before it sends anything, and again after its database may have changed.

var errMayBeRestored = errors.New("the ledger may have been restored")

// mostSuspects bounds the entries that one check looks for, apart from the heads of the queues.
const mostSuspects = 3

// restoreWatch knows whether a check is due.
type restoreWatch struct {
	// checking is held during one.
	checking chan struct{}

	mu sync.Mutex
	// suspicions counts the reasons for a check, and checked those that have had one.
	suspicions, checked int
	suspectedAt         time.Time
	boot                string
}

func newRestoreWatch() *restoreWatch {
	return &restoreWatch{checking: make(chan struct{}, 1), suspicions: 1, suspectedAt: time.Now()}
}

func (r *restoreWatch) suspect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspicions, r.suspectedAt = r.suspicions+1, time.Now()
}

// check refuses a claim while a check is due.
func (r *restoreWatch) check(header ledger.Header) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.boot != "" && r.boot != header.Boot {
		r.suspicions, r.suspectedAt = r.suspicions+1, time.Now()
	}
	if r.boot = header.Boot; r.checked < r.suspicions {
		return errMayBeRestored
	}
	return nil
}

// ifDue makes a check, unless another lane's has made it needless.
func (r *restoreWatch) ifDue(check func(suspectedAt time.Time) error) error {
	r.checking <- struct{}{}
	defer func() { <-r.checking }()
	r.mu.Lock()
	suspicions, due, at := r.suspicions, r.checked < r.suspicions, r.suspectedAt
	r.mu.Unlock()
	if !due {
		return nil
	}
	if err := check(at); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checked = suspicions
	return nil
}

func (w *Worker) checkForRestore(courier bridge.Courier) error {
	return w.restores.ifDue(func(suspectedAt time.Time) error {
		if !courier.Looks() {
			return nil
		}
		missed, now, err := w.findMissedSends(courier.Aside(), suspectedAt)
		if err != nil || !plan.ShowsRestore(missed, now) {
			return err
		}
		return w.catchUp(missed)
	})
}

// findMissedSends looks for what each queue would send first, and for the untried entries among
// the newest that Bird lists. What the list does not answer in time counts as not found.
func (w *Worker) findMissedSends(courier bridge.Courier, suspectedAt time.Time) (missed []plan.MissedSend, now time.Time, err error) {
	heads, clock, err := w.suspects(suspectedAt, firstOfEachQueue)
	if err != nil || len(heads) == 0 {
		return nil, now, err
	}
	ctx, cancel := context.WithTimeout(w.run, askTimeout)
	defer cancel()
	var (
		searches sync.WaitGroup
		mu       sync.Mutex
		found    = map[string]plan.MissedSend{}
	)
	search := func(p model.Parcel) {
		searches.Go(func() {
			if at, listed := whenListed(ctx, courier, p, clock); listed {
				mu.Lock()
				defer mu.Unlock()
				found[p.Entries[0].Key] = plan.MissedSend{Entry: p.Entries[0], At: at}
			}
		})
	}
	lists := map[*channel.List]bool{}
	for _, p := range heads {
		lists[channel.RouteOf(p.Entries[0].Send()).List()] = true
		search(p)
	}
	for list := range lists {
		searches.Go(func() {
			marks, _ := courier.NewestMarks(ctx, list)
			listed, _, _ := w.suspects(suspectedAt, func(tx *ledger.Tx) ([]model.Request, error) { return requestsOfUntried(tx, marks) })
			for _, p := range listed {
				search(p)
			}
		})
	}
	searches.Wait()
	return slices.Collect(maps.Values(found)), clock.Now, w.run.Err()
}

// suspects returns parcels of one entry each that the list can prove, and that the ledger had
// before it came under suspicion.
func (w *Worker) suspects(suspectedAt time.Time, choose func(*ledger.Tx) ([]model.Request, error)) (suspects []model.Parcel, clock ledger.Clock, err error) {
	err = w.config.Ledger.Read(w.run, func(tx *ledger.Tx) error {
		requests, err := choose(tx)
		if err != nil {
			return err
		}
		parcels, err := tx.FillWithBodies(requests)
		suspects, clock = nil, tx.Header.Clock
		for _, p := range parcels {
			if !plan.IsUntried(p) {
				continue
			}
			if e := p.Entries[0]; e.Content.Listing == doubt.Marked && !e.CreatedAt.After(clock.AtMost(suspectedAt)) && !e.Damaged() {
				suspects = append(suspects, model.Parcel{Request: model.Request{WireKey: e.Key}, Entries: []model.Entry{e}})
			}
		}
		return err
	})
	return suspects, clock, err
}

func firstOfEachQueue(tx *ledger.Tx) ([]model.Request, error) {
	queues, err := tx.Queues()
	if err != nil {
		return nil, err
	}
	requests, err := tx.PeekPaused() // it may have been resumed since the backup
	for _, q := range queues {
		if (q.Step == model.First || q.Step == model.Wait) && err == nil {
			var first []model.Request
			first, err = tx.PeekDue(q, ledger.Pick{Most: 1})
			requests = append(requests, first...)
		}
		if q.Step == model.First && err == nil {
			var next []model.Request
			next, err = nextInTurn(tx, q)
			requests = append(requests, next...)
		}
	}
	slices.SortFunc(requests, func(a, b model.Request) int { return cmp.Compare(a.WireKey, b.WireKey) })
	return slices.CompactFunc(requests, func(a, b model.Request) bool { return a.WireKey == b.WireKey }), err
}

// nextInTurn returns the first request of the group whose turn it is in a queue, if there is one.
func nextInTurn(tx *ledger.Tx, q model.Queue) ([]model.Request, error) {
	lane, err := tx.Lane(q.Lane)
	if err != nil {
		return nil, err
	}
	round, err := roundOf(tx, level{q}, *lane.Rotas.Of(q.Priority))
	if err != nil || len(round.Groups) == 0 {
		return nil, err
	}
	return tx.PeekDue(q, ledger.Pick{Most: 1, Group: &round.Groups[0]})
}

func requestsOfUntried(tx *ledger.Tx, keys []string) ([]model.Request, error) {
	found, err := tx.Find(keys)
	var wireKeys []string
	for _, s := range found {
		if s.Entry.State == model.Pending && s.InDoubtSince.IsZero() && !s.Entry.WasUnresolved && len(wireKeys) < mostSuspects {
			wireKeys = append(wireKeys, s.Entry.WireKey)
		}
	}
	if err != nil || len(wireKeys) == 0 {
		return nil, err
	}
	return tx.PeekRequests(wireKeys)
}

func whenListed(ctx context.Context, courier bridge.Courier, p model.Parcel, clock ledger.Clock) (at time.Time, listed bool) {
	request, sought, err := soughtOf(p, plan.PeriodOfMissedSend(p.Entries[0], clock.Now), clock)
	if err != nil {
		return at, false
	}
	found, _ := courier.ReadAll(ctx, channel.RouteOf(request).List(), sought) // what it has found stands
	for _, row := range found.Proof {
		if row != nil {
			return row.CreatedAt, true
		}
	}
	return at, false
}

// catchUp does as [Restore] does, unless another worker has taken up the entries meanwhile.
func (w *Worker) catchUp(missed []plan.MissedSend) error {
	var (
		keys   []string
		first  time.Time
		behind bool
	)
	for _, m := range missed {
		keys, first = append(keys, m.Entry.Key), wire.Earliest(first, m.At)
	}
	err := w.config.Ledger.Write(w.run, func(tx *ledger.Tx) error {
		parcels, err := tx.LockEntries(keys)
		if behind = slices.ContainsFunc(parcels, plan.IsUntried); err != nil || !behind {
			return err
		}
		return Restore(tx, plan.Restore{From: first, Noticed: true}, w.config.Rules)
	})
	if err == nil && behind {
		w.config.Logger.Warn("bird outbox: Bird lists a message that the database calls untried, so it was restored from a backup or lost commits; "+
			"all that is due is looked for before it is sent", "sent_at", first)
		w.Sweep().Give(w)
	}
	return err
}

// Restore puts in doubt all that may have been sent since a backup. It takes one transaction,
// so that a failure leaves nothing half marked.
func Restore(tx *ledger.Tx, restore plan.Restore, rules plan.Rules) error {
	calls, err := tx.KeysOfFollowedCalls("")
	if err != nil {
		return err
	}
	if _, err := tx.Change(calls, func(p model.Parcel) []model.Parcel { return plan.Restored(p, restore, MomentOf(tx, rules)) }); err != nil {
		return err
	}
	for after := ""; ; {
		before, err := tx.LockPage(after)
		if err != nil || len(before) == 0 {
			return err
		}
		var marked []model.Parcel
		for _, p := range before {
			marked = append(marked, plan.Restored(p, restore, MomentOf(tx, rules))...)
		}
		if err := tx.Save(before, marked); err != nil {
			return err
		}
		after = before[len(before)-1].Request.WireKey
	}
}
