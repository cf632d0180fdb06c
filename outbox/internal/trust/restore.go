package trust

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// mostSuspects bounds the entries that one check looks for, apart from the heads of the queues.
const mostSuspects = 3

// restoreSearch looks for an entry that the ledger calls untried, and that Bird lists. Only a
// ledger that was restored from a backup has one.
type restoreSearch struct {
	worker      *worker.Worker
	sender      bridge.Sender
	suspectedAt time.Time
}

// suspects are untried entries that the list can prove, with their bodies.
type suspects struct {
	entries []model.Entry
	clock   ledger.Clock
}

func (s restoreSearch) run() error {
	heads, err := s.suspects(firstOfEachQueue)
	if len(heads.entries) == 0 {
		return err
	}
	missed := s.findMissedSends(heads)
	if err := s.worker.Context().Err(); err != nil || !plan.ShowsRestore(missed, heads.clock.Now) {
		return err
	}
	return s.catchUp(missed)
}

// findMissedSends looks for what each queue would send first, and for the untried entries among
// the newest that Bird lists. What the list does not answer in time counts as not found.
func (s restoreSearch) findMissedSends(heads suspects) []plan.MissedSend {
	ctx, cancel := context.WithTimeout(s.worker.Context(), worker.AskTimeout)
	defer cancel()
	var (
		searches sync.WaitGroup
		mu       sync.Mutex
		found    = map[string]plan.MissedSend{}
	)
	search := func(e model.Entry) {
		searches.Go(func() {
			if at, listed := s.whenListed(ctx, e, heads.clock); listed {
				mu.Lock()
				defer mu.Unlock()
				found[e.Key] = plan.MissedSend{Entry: e, At: at}
			}
		})
	}
	lists := map[*channel.List]bool{}
	for _, e := range heads.entries {
		lists[channel.RouteOf(e.Send()).List()] = true
		search(e)
	}
	for list := range lists {
		searches.Go(func() {
			marks, _ := s.sender.NewestMarks(ctx, list)
			listed, _ := s.suspects(func(tx *ledger.Tx) []model.Request { return requestsOfUntried(tx, marks) })
			for _, e := range listed.entries {
				search(e)
			}
		})
	}
	searches.Wait()
	return slices.Collect(maps.Values(found))
}

// suspects returns the first entry of each chosen request, if the ledger had it before it came under suspicion.
func (s restoreSearch) suspects(choose func(*ledger.Tx) []model.Request) (suspects, error) {
	return ledger.Query(s.worker.Context(), s.worker.Ledger, func(tx *ledger.Tx) suspects {
		parcels := tx.FillWithBodies(choose(tx))
		found := suspects{clock: tx.Header().Clock}
		for _, p := range parcels {
			if !plan.IsUntried(p) {
				continue
			}
			e := p.Entries[0]
			if e.Content.Listing == doubt.Marked && !e.CreatedAt.After(found.clock.AtMost(s.suspectedAt)) && !e.Damaged() {
				found.entries = append(found.entries, e)
			}
		}
		return found
	})
}

func firstOfEachQueue(tx *ledger.Tx) []model.Request {
	requests := tx.PeekPaused() // it may have been resumed since the backup
	for _, q := range tx.Queues() {
		if q.Step == model.First || q.Step == model.Wait {
			requests = append(requests, tx.PeekDue(q, ledger.Pick{Most: 1})...)
		}
		if q.Step == model.First {
			lane := tx.Lane(q.Lane)
			nextInTurn, _ := tx.GroupsDue([]model.Queue{q}, lane.Cursors.Of(q.Priority).Next, 1)
			requests = append(requests, tx.PeekDue(q, ledger.Pick{Most: 1, Group: new(slice.First(nextInTurn))})...)
		}
	}
	slices.SortFunc(requests, func(a, b model.Request) int { return cmp.Compare(a.WireKey, b.WireKey) })
	return slices.CompactFunc(requests, func(a, b model.Request) bool { return a.WireKey == b.WireKey })
}

func requestsOfUntried(tx *ledger.Tx, keys []string) []model.Request {
	var wireKeys []string
	for _, s := range tx.Find(keys) {
		if s.Entry.State == model.Pending && !s.Request.InDoubt() && !s.Entry.WasUnresolved && len(wireKeys) < mostSuspects {
			wireKeys = append(wireKeys, s.Entry.WireKey)
		}
	}
	return tx.PeekRequests(wireKeys)
}

func (s restoreSearch) whenListed(ctx context.Context, e model.Entry, clock ledger.Clock) (at time.Time, listed bool) {
	alone := model.Parcel{Request: model.Request{WireKey: e.Key}, Entries: []model.Entry{e}}
	request, sought, err := plan.Sought(alone, plan.PeriodOfMissedSend(e, clock.Now), clock.Ahead())
	if err != nil {
		return at, false
	}
	found, _ := s.sender.ReadAll(ctx, channel.RouteOf(request).List(), sought) // what it has found stands
	for _, row := range found.Proof {
		if row != nil {
			return row.CreatedAt, true
		}
	}
	return at, false
}

// catchUp does as [Restore] does, unless another worker has taken up the entries meanwhile.
func (s restoreSearch) catchUp(missed []plan.MissedSend) error {
	w, isBehind := s.worker, false
	keys := slice.Map(missed, func(m plan.MissedSend) string { return m.Entry.Key })
	first := slices.MinFunc(missed, func(a, b plan.MissedSend) int { return a.At.Compare(b.At) }).At
	err := w.Ledger.Write(w.Context(), func(tx *ledger.Tx) {
		isBehind = slices.ContainsFunc(tx.LockEntries(keys), plan.IsUntried)
		if isBehind {
			Restore(tx, plan.Restore{From: first, Noticed: true}, w.Moment(tx))
		}
	})
	if err == nil && isBehind {
		w.Logger.Warn("bird outbox: Bird lists a message that the database calls untried, so it was restored from a backup or lost commits; "+
			"all that is due is looked for before it is sent", "sent_at", first)
	}
	return err
}

// Restore puts in doubt all that may have been sent since a backup. It takes one transaction,
// so that a failure leaves nothing half marked.
func Restore(tx *ledger.Tx, restore plan.Restore, m plan.Moment) {
	mark := func(p model.Parcel) []model.Parcel { return plan.Restored(p, restore, m) }
	for before := tx.LockPage(""); len(before) > 0; {
		tx.Change(before, mark)
		before = tx.LockPage(before[len(before)-1].Request.WireKey)
	}
	tx.Change(tx.LockEntries(model.KeysOf(tx.FollowedCalls(""))), mark)
}
