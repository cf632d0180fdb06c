package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// fullParcel has a value in each column, and text that is awkward in SQL, in JSON and in an array.
func fullParcel(key string) model.Parcel {
	const awkward = `it's "{NULL}", \ $1 ? @é`
	at := func(millis int64) time.Time { return time.UnixMilli(1_700_000_000_000 + millis).UTC() }
	failure, history := &model.Failure{Message: awkward, StatusCode: 500}, &model.History{Tries: []model.Try{{At: at(1), Effect: model.MayHaveRun}}}
	e := model.Entry{
		Key: key, State: model.Pending, WireKey: key + awkward, Trace: awkward, IDs: []string{"em_" + key}, LegID: "leg_" + key,
		Content: model.Content{
			Envelope: model.Envelope{To: []string{"ida@harbor.dev"}, Aliases: []string{awkward}, Subject: awkward, Template: "welcome"},
			Method:   "POST", Path: "/v1/x", ContentType: "text/plain", Body: []byte{0, 0xff, '\\'}, Digest: "d", BareDigest: "b",
			Size: 3, Recipients: 2, Listing: doubt.Marked, IsBatch: true,
		},
		Terms:   model.Terms{Priority: model.Bulk, Packing: model.AnyBatch, Group: awkward, NotBefore: at(20), ExpiresAt: at(2), AtMostOnce: true},
		Failure: failure, Attempts: 4, History: history, AcceptedBy: model.ByList, Doubt: model.Span{Since: at(3), Until: at(4)}, ConflictAt: at(5),
		DoubtByBird: model.Span{Since: at(21), Until: at(22)}, CreatedByBird: at(23), Bypassed: true,
		WasUnresolved: true, PossibleDuplicate: true, CancelWanted: true, CreatedAt: at(6), StateSince: at(7), Told: "failed", Chain: "head",
		Fallback: model.NewFallback("head", time.Minute), Call: model.Call{FirstDigit: "1"}, Watch: model.Watch{Awaited: true, ReadAt: at(8)},
	}
	r := model.Request{
		WireKey: e.WireKey, Form: model.Joined, Members: 1, Pending: 1, Step: model.Resend, DueAt: at(9), Lease: "token", Attempts: 5, Failure: failure, History: history,
		TriedAt: at(10), StartsLater: true, Assumed: true, Recheck: true, Lane: emails, Priority: model.Urgent, Size: 3, Group: awkward, Paused: true, Deadline: at(11),
	}
	r.Doubt.Record = doubt.Record{Since: at(12), Ended: at(13), Until: at(14), Ending: doubt.ServerError, OtherClock: true, Listed: true, MayBeDouble: true}
	r.Doubt.ByBird = model.Span{Since: at(24), Until: at(25)}
	r.Doubt.Runs, r.Doubt.Lag, r.Doubt.Cleared, r.Doubt.RefusedSince, r.Doubt.UnreadSince = 2, time.Second, true, true, at(15)
	return model.Parcel{Request: r, Entries: []model.Entry{e}}
}

func TestSave_KeepsEveryFieldOfOneRowAndOfMany(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		for _, keys := range [][]string{{"a"}, {"b", "c"}} {
			var full, updated []model.Parcel
			var wireKeys []string
			for _, key := range keys {
				full, updated = append(full, fullParcel(key)), append(updated, fullParcel(key+"2"))
				wireKeys = append(wireKeys, fullParcel(key).Request.WireKey, fullParcel(key+"2").Request.WireKey)
			}
			r.write(func(tx *ledger.Tx) {
				var bare []model.Parcel
				for _, p := range updated {
					e := model.Entry{Key: p.Entries[0].Key, State: model.Pending, WireKey: p.Request.WireKey}
					bare = append(bare, model.Parcel{Request: model.Request{WireKey: e.WireKey}, Entries: []model.Entry{e}})
				}
				tx.Save(nil, append(bare, full...))
				tx.Save(bare, updated)
			})
			read := query(r, func(tx *ledger.Tx) []model.Parcel { return tx.FillWithBodies(tx.PeekRequests(wireKeys)) })
			assert.ElementsMatch(t, append(full, updated...), read)
		}
	})
}

func TestSave_WritesWhatFollowsFromAChange(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		var told []ledger.Work
		defer r.Watch(func(work ledger.Work) { told = append(told, work) })()
		r.add(draft("a", inGroup("g")), draft("b", inGroup("g"), fallbackFor("a")), draft("late", func(d *plan.Draft) { d.Entry.Terms.ExpiresAt = time.UnixMilli(1) }))
		assert.ElementsMatch(t, []string{"b decision", "late callback-state", "late callback-delivery"}, r.tasks("a", "b", "late"))

		r.write(func(tx *ledger.Tx) {
			tx.SaveReports([]model.Report{{MessageID: "em_a", Delivery: model.DeliveryFailed, Weight: 1, UnmatchedAt: tx.Now()}})
		})
		r.accept("a")
		assert.ElementsMatch(t, []string{"a callback-state", "a callback-delivery"}, r.tasks("a"))
		assert.Equal(t, 1, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL AND subject <> ''"))
		assert.Equal(t, 1, r.db.Count("@bird_outbox_requests"))
		group := query(r, func(tx *ledger.Tx) ledger.GroupTally { return tx.TallyOf("g") })
		assert.Equal(t, map[model.State]int{model.Pending: 1, model.Accepted: 1}, group.States)
		assert.Equal(t, map[model.DeliveryStatus]int{model.DeliveryFailed: 1}, group.Statuses)
		assert.Equal(t, []string{emails}, told[0].Lanes)
		assert.ElementsMatch(t, []model.TaskKind{model.StateCallback, model.DeliveryCallback}, told[1].Tasks)
	})
}

func TestWrite_KeepsItsFirstErrorAndCommitsNothing(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		r.add(draft("a"))
		err := r.Write(t.Context(), func(tx *ledger.Tx) {
			add(tx, draft("b"))
			tx.Save([]model.Parcel{{Request: model.Request{WireKey: "not there"}}}, nil)
			assert.Zero(t, tx.Get("a"), "a read after an error finds nothing")
		})
		require.ErrorContains(t, err, "changed 0 rows in place of 1")
		require.NotErrorIs(t, err, model.ErrNotFound)

		err = r.Write(t.Context(), func(tx *ledger.Tx) {
			add(tx, draft("b"))
			tx.Save([]model.Parcel{{Request: model.Request{WireKey: "not there"}}}, nil)
		})
		require.ErrorContains(t, err, "cut short", "also if it is the last statement")
		assert.Equal(t, map[model.State]int{model.Pending: 1}, query(r, (*ledger.Tx).Count))
	})
}

func TestWriteInside_IsWholeOrNotAtAllAndKeepsTheirSettings(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		refusal := errors.New("refused")
		addInside := func(theirs theirTx, key string, result error) error {
			return r.WriteInside(t.Context(), theirs.inside, func(tx *ledger.Tx) {
				add(tx, draft(key, inGroup("g")))
				tx.Find([]string{key}) // which sends the writes
				tx.Fail(result)
			})
		}
		theirs := r.conn.begin()
		require.NoError(t, addInside(theirs, "rolled back", nil))
		require.NoError(t, theirs.rollback())

		theirs = r.conn.begin()
		if r.db.Schema != "" {
			theirs.value("SELECT set_config('plan_cache_mode', 'force_custom_plan', true)")
		}
		require.ErrorIs(t, addInside(theirs, "failed", refusal), refusal)
		require.NoError(t, addInside(theirs, "kept", nil))
		if r.db.Schema != "" {
			assert.Equal(t, "force_custom_plan on", theirs.value("SELECT current_setting('plan_cache_mode') || ' ' || current_setting('enable_seqscan')"))
		}
		require.NoError(t, theirs.commit())
		assert.Equal(t, []string{"kept"}, query(r, func(tx *ledger.Tx) []string {
			return tx.KeysOfGroup("g", model.States, false)
		}))
	})
}

func TestSave_OfOneKeyByManyAtOnceAddsItOnce(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for i := range 20 {
					assert.NoError(t, r.Write(t.Context(), func(tx *ledger.Tx) { add(tx, draft(fmt.Sprint(i), inGroup("g"))) }))
				}
			})
		}
		writers.Wait()
		assert.Equal(t, 20, r.db.Count("@bird_outbox_requests"))
		assert.Equal(t, 20, query(r, func(tx *ledger.Tx) int { return tx.TallyOf("g").States[model.Pending] }))
	})
}

func TestPage_GoesThroughEachListingInItsOrder(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		for _, key := range []string{"c", "a", "b"} {
			r.add(draft(key, inGroup("g")))
			time.Sleep(2 * time.Millisecond)
		}
		r.add(draft("x", inGroup("g")), draft("y", inGroup("h")))
		r.accept("x", "y")
		for want, listing := range map[string]ledger.Listing{
			"cab":   {State: model.Pending, OldestFirst: true},
			"bac":   {State: model.Pending},
			"abc":   {Group: "g", State: model.Pending},
			"x":     {Group: "g", State: model.Accepted},
			"y":     {ID: "em_y"},
			"yxbac": {Address: "ida@harbor.dev"},
			"":      {Group: "g", Status: model.DeliveryFailed},
		} {
			got := ""
			for after, more := (ledger.Place{}), true; more; {
				page := query(r, func(tx *ledger.Tx) []model.Standing { return tx.Page(listing, after, 2) })
				for _, s := range page {
					got, after = got+s.Entry.Key, listing.PlaceOf(s.Entry)
				}
				more = len(page) == 2
			}
			assert.Equal(t, want, got)
		}
	})
}

func TestGroupsDue_ComesRoundAndGoesOnlyAsFarAsItHasLooked(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		loose := func(d *plan.Draft) { d.Entry.Terms.Packing = model.AnyBatch }
		tomorrow := func(d *plan.Draft) { d.Entry.Terms.NotBefore = time.Now().Add(24 * time.Hour) }
		drafts := []plan.Draft{
			draft("none"), draft("a", inGroup("a")), draft("b", inGroup("b"), loose), draft("c", inGroup("c")), draft("c too", inGroup("c"), loose),
			draft("d", inGroup("d"), tomorrow), draft("z", inGroup("z"), loose),
		}
		check := func(from string, most int, want []string, wantAll bool) {
			t.Helper()
			r.write(func(tx *ledger.Tx) {
				names, isAll := tx.GroupsDue(tx.Queues(), from, most)
				assert.Equal(t, want, names)
				assert.Equal(t, wantAll, isAll)
			})
		}
		r.add(drafts...)
		check("", 9, []string{"", "a", "b", "c", "z"}, true)
		check(model.NameAfter("b"), 9, []string{"c", "z", "", "a", "b"}, true)
		check("", 2, []string{"", "a"}, false)
		check("z", 2, []string{"z", "", "a"}, false)

		drafts = []plan.Draft{draft("y", inGroup("y"))}
		for i := range 1000 {
			name := fmt.Sprintf("m%03d", i)
			drafts = append(drafts, draft(name, inGroup(name), tomorrow))
		}
		r.add(drafts...)
		check("e", 9, []string{"m999"}, false) // and not z, which would take the turn of y
		check(model.NameAfter("m999"), 2, []string{"y", "z", "", "a"}, false)
	})
}

func TestPoll_NamesWhatIsDueAndWhenMoreIs(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		outlook, err := r.Poll(t.Context(), false)
		require.NoError(t, err)
		assert.Zero(t, outlook)

		later := time.Now().Add(time.Hour)
		r.add(draft("later", func(d *plan.Draft) { d.Entry.Terms.NotBefore = later }), draft("parked", inGroup("resumed"), func(d *plan.Draft) { d.Entry.Paused = true }))
		outlook, err = r.Poll(t.Context(), true)
		require.NoError(t, err)
		assert.Zero(t, outlook.Due)
		assert.WithinDuration(t, later, outlook.Next, time.Minute)
		assert.WithinDuration(t, time.Now(), outlook.WorkerSeenAt, time.Minute)
		assert.Equal(t, []string{"resumed"}, outlook.Stragglers)

		r.add(draft("a", func(d *plan.Draft) { d.Entry.Terms.Priority = model.Urgent }), draft("b", fallbackFor("a")))
		r.db.Exec("UPDATE @bird_outbox_requests SET deadline = 1 WHERE wire_key = 'parked'")
		outlook, err = r.Poll(t.Context(), false)
		require.NoError(t, err)
		assert.Equal(t, ledger.Work{Lanes: []string{emails}, Tasks: []model.TaskKind{model.Decision}, Overdue: true}, outlook.Due)
		assert.Len(t, query(r, (*ledger.Tx).Queues), 3)
		assert.Equal(t, 4, query(r, (*ledger.Tx).Backlogs)[0].Entries)
	})
}

func TestListen_HearsOfAnotherLedgersWorkWhereNoticesCome(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		var (
			wakes     atomic.Int32
			listening sync.WaitGroup
		)
		defer r.Watch(func(ledger.Work) { wakes.Add(1) })()
		ctx, stop := context.WithCancel(t.Context())
		defer listening.Wait()
		defer stop()
		listening.Go(func() { r.Listen(ctx) })
		other := open(t, r.driver, r.db)
		if !r.driver.hasNotices {
			other.add(draft("a"))
			assert.Never(t, r.NoticesCome, 500*time.Millisecond, 10*time.Millisecond)
			return
		}

		dbtest.Until(t, "it has heard its own notice", r.NoticesCome)
		before, began := wakes.Load(), time.Now()
		for i := range 50 {
			other.add(draft(fmt.Sprint(i)))
		}
		other.Close()
		dbtest.Until(t, "it has heard the other's", func() bool { return wakes.Load() > before })
		assert.LessOrEqual(t, float64(wakes.Load()-before), 3+7*time.Since(began).Seconds(), "a few a second")
	})
}

func TestLockDueTasks_TakesTheOldestAndForgetsOneWithNoEntry(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		r.add(draft("a"), draft("b"), draft("deleted"), draft("leased"))
		r.write(func(tx *ledger.Tx) {
			for key, age := range map[string]time.Duration{"a": time.Second, "b": time.Minute, "deleted": time.Hour} {
				tx.PutTask(model.NewTask(model.Decision, key, tx.Now().Add(-age)))
			}
			tx.PutTask(model.NewTask(model.Decision, "leased", tx.Now()).Leased("token", tx.Now().Add(time.Hour)))
		})
		r.db.Exec("DELETE FROM @bird_outbox_entries WHERE key = 'deleted'")
		r.write(func(tx *ledger.Tx) {
			due := tx.LockDueTasks(model.TaskQueue(model.Decision), 10)
			require.Len(t, due, 2)
			assert.Equal(t, []string{"b", "a"}, []string{due[0].Entry.Key, due[1].Entry.Key})
			tx.DropTask(model.Decision, "a")
			tx.DropTask(model.Decision, "b")
		})
		r.write(func(tx *ledger.Tx) { assert.Empty(t, tx.PeekDueTasks(model.TaskQueue(model.Decision), 10)) })
		assert.Equal(t, []string{"leased decision"}, r.tasks("a", "b", "deleted", "leased"))
		assert.Equal(t, 1, query(r, func(tx *ledger.Tx) int { return tx.Left(time.Time{}, nil).Tasks }), "one that is under way counts")
	})
}

// Two transactions that each held a task of the other's entry would deadlock as they end those.
func TestLockDueTasks_HoldsNoTaskOfAnEntryThatAnotherHas(t *testing.T) {
	withRowLocks(t, func(t *testing.T, r *rig) {
		r.add(draft("a"), draft("b"))
		r.accept("a", "b")
		r.holding(func(tx *ledger.Tx) { tx.LockEntries([]string{"a"}) }, func() {
			r.write(func(tx *ledger.Tx) {
				due := tx.LockDueTasks(model.TaskQueue(model.StateCallback), 10)
				require.Len(t, due, 1)
				assert.Equal(t, "b", due[0].Entry.Key)
				assert.Equal(t, 1, r.db.Count("(SELECT FROM @bird_outbox_tasks WHERE key = 'a' AND queue = 'callback-state' FOR UPDATE SKIP LOCKED) AS free"))
			})
		})
	})
}

func TestClaimsAndDecisions_WaitForNoLock(t *testing.T) {
	withRowLocks(t, func(t *testing.T, r *rig) {
		r.add(draft("a"), draft("a2", fallbackFor("a")), draft("b"), draft("b2", fallbackFor("b")), draft("c"), draft("c2", fallbackFor("c")))
		r.accept("b")
		r.holding(func(tx *ledger.Tx) { tx.LockEntries([]string{"a", "b"}) }, func() {
			r.write(func(tx *ledger.Tx) {
				due := tx.LockDue(model.Queue{Lane: emails, Step: model.First}, ledger.Pick{Most: 10})
				require.Len(t, due, 1)
				assert.Equal(t, "c", due[0].WireKey)
				heads, _ := tx.TryLockChains([]string{"a", "b", "c"})
				assert.Equal(t, []string{"c"}, heads)
			})
		})
	})
}

func TestLockEntries_FollowsAnEntryThatMovesWhileItWaits(t *testing.T) {
	withRowLocks(t, func(t *testing.T, r *rig) {
		r.add(draft("a"), draft("b"))
		var (
			locker sync.WaitGroup
			locked []model.Parcel
		)
		r.write(func(tx *ledger.Tx) {
			before := tx.LockEntries([]string{"a", "b"})
			locker.Go(func() { r.write(func(tx *ledger.Tx) { locked = tx.LockEntries([]string{"a", "unknown"}) }) })
			dbtest.Until(t, "it waits", func() bool {
				return r.db.Count("pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%"+r.db.Schema+"%'") > 0
			})
			tx.Save(before, []model.Parcel{model.Gather(model.Request{WireKey: "batch", Form: model.Joined}, model.EntriesOf(before))})
		})
		locker.Wait()
		require.Len(t, locked, 1)
		assert.Equal(t, "batch", locked[0].Request.WireKey)
		assert.Equal(t, []string{"a", "b"}, locked[0].Keys())
	})
}

func TestDeleteSettled_LeavesNothingOfAnEntryButWhatIsStillNeeded(t *testing.T) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		r.add(draft("a", inGroup("g")), draft("b"), draft("awaited"), draft("fallback", fallbackFor("awaited")))
		r.accept("a", "b", "awaited")
		r.write(func(tx *ledger.Tx) { tx.SaveReports([]model.Report{{MessageID: "em_a", Weight: 1}}) })
		r.write(func(tx *ledger.Tx) {
			assert.Equal(t, 2, tx.DeleteSettled(model.Accepted, tx.Now().Add(time.Hour), tx.Now()))
		})
		for _, table := range []string{"entries", "tasks", "links", "addresses"} {
			assert.Zero(t, r.db.Count("@bird_outbox_"+table+" WHERE key IN ('a', 'b')"), table)
			assert.NotZero(t, r.db.Count("@bird_outbox_"+table+" WHERE key = 'awaited'"), table)
		}
		assert.Zero(t, r.db.Count("@bird_outbox_deliveries"))
		assert.Zero(t, r.db.Count("@bird_outbox_tallies WHERE group_name = 'g'"))
	})
}
