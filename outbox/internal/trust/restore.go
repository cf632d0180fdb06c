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
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/worker"
)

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
	moment  plan.Moment
	// lastAcceptance is the ledger's, and zero if it has none.
	lastAcceptance time.Time
}

// since is the time of Bird's after which the ledger may have missed a send.
func (s suspects) since() time.Time {
	added := slices.MinFunc(s.entries, func(a, b model.Entry) int { return a.CreatedAt.Compare(b.CreatedAt) })
	since := wire.Latest(added.CreatedAt, s.lastAcceptance)
	// Bird's clock is taken to be as far off as it was when that entry was added.
	return since.Add(cmp.Or(added.CreatedByBird, added.CreatedAt).Sub(added.CreatedAt) - doubt.ClockSlack)
}

func (s restoreSearch) run() error {
	if err := s.worker.CheckClock(); err != nil { // or what is due could be taken for later
		return err
	}
	heads, err := s.suspects(frontOfEachQueue)
	if len(heads.entries) == 0 {
		return err
	}
	missed := s.findMissedSends(heads)
	if err := s.worker.Context().Err(); err != nil || !plan.ShowsRestore(missed, heads.moment) {
		return err
	}
	return s.catchUp(missed)
}

// findMissedSends looks for what each queue would send first, and for the untried entries among those
// that Bird took last, or just after the ledger's last acceptance.
// What the list does not answer in time counts as not found.
func (s restoreSearch) findMissedSends(heads suspects) []plan.MissedSend {
	ctx, cancel := context.WithTimeout(s.worker.Context(), s.worker.Limit.Patience())
	defer cancel()
	var (
		searches sync.WaitGroup
		mu       sync.Mutex
		found    = map[string]plan.MissedSend{}
		sought   sync.Map
	)
	search := func(e model.Entry) {
		if _, isSought := sought.LoadOrStore(e.Key, true); isSought {
			return
		}
		searches.Go(func() {
			if at, listed := s.whenListed(ctx, e, heads); listed {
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
			s.readFrom(ctx, list, heads.since(), func(marks []string) {
				listed, _ := s.suspects(func(tx *ledger.Tx) []model.Request { return requestsOfUntried(tx, marks) })
				for _, e := range listed.entries {
					search(e)
				}
			})
		})
	}
	searches.Wait()
	return slices.Collect(maps.Values(found))
}

// suspects returns the first entry of each chosen request, if the ledger had it before it came under suspicion.
func (s restoreSearch) suspects(choose func(*ledger.Tx) []model.Request) (suspects, error) {
	return ledger.Query(s.worker.Context(), s.worker.Ledger, func(tx *ledger.Tx) suspects {
		parcels := tx.FillWithBodies(choose(tx))
		found := suspects{clock: tx.Header().Clock, moment: s.worker.Moment(tx), lastAcceptance: tx.LastEntered(model.Accepted)}
		for _, p := range parcels {
			if !plan.IsUntried(p) {
				continue
			}
			e := p.Entries[0]
			isNew := e.CreatedAt.After(found.clock.AtMost(s.suspectedAt)) && !e.CreatedAt.After(found.moment.Now)
			if e.Content.Listing == doubt.Marked && !isNew && !e.Damaged() {
				found.entries = append(found.entries, e)
			}
		}
		return found
	})
}

func (s restoreSearch) whenListed(ctx context.Context, e model.Entry, among suspects) (at time.Time, listed bool) {
	alone := model.Parcel{Request: model.Request{WireKey: e.Key}, Entries: []model.Entry{e}}
	request, sought, err := plan.Sought(alone, plan.PeriodOfMissedSend(e, among.moment), among.clock.Ahead())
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
	tx.Change(tx.LockEntries(model.KeysOf(tx.FollowedCalls())), mark)
}
