package outbox_test

import (
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// strand leaves every pending entry unresolved, and unsent.
func (r *rig) strand() {
	r.spoilOnce(birdtest.DropBefore())
	r.pass(pastTheWindow)
	r.Settle(r.t)
}

func TestResolve_AcceptsAnUnresolvedEntryWithoutSending(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		_, err := r.Resolve(t.Context(), "a")
		require.ErrorIs(t, err, outbox.ErrWrongState)
		_, err = r.Resolve(t.Context(), "b")
		require.ErrorIs(t, err, outbox.ErrNotFound)

		r.strand()
		entry, err := r.Resolve(t.Context(), "a", "em_1")
		require.NoError(t, err)
		assert.Equal(t, []string{"em_1"}, entry.IDs)
		assert.Nil(t, entry.Failure)
		_, err = r.Retry(t.Context(), "a")
		require.ErrorIs(t, err, outbox.ErrWrongState)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestRetry_SendsOneEntryAnewHoweverManyAsk(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueueAll(emails(3))
		r.strand()
		var (
			people    sync.WaitGroup
			succeeded atomic.Int32
		)
		for range 5 {
			people.Go(func() {
				if _, err := r.Retry(t.Context(), "notice/001"); err == nil {
					succeeded.Add(1)
				} else {
					assert.ErrorIs(t, err, outbox.ErrWrongState)
				}
			})
		}
		people.Wait()
		assert.EqualValues(t, 1, succeeded.Load())
		assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 2}, r.Settle(t))
		assert.Equal(t, []string{"notice/001"}, r.references())
		assert.NotEqual(t, r.posts()[0].Key, r.posts()[1].Key)
	})
}

func TestRetry_GetsPastAStoredRejection(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StoredRefusal(422))
		r.enqueue("a")
		require.Equal(t, outbox.Counts{Rejected: 1}, r.Settle(t))
		_, err := r.Retry(t.Context(), "a")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Equal(t, []string{"a"}, r.references())
	})
}

func TestList_YieldsEveryEntryInAStateOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("sent")
		r.Settle(t)
		all := emails(520)
		r.enqueueAll(all)
		listed := 0
		for entry, err := range r.List(t.Context(), outbox.StatePending) {
			require.NoError(t, err)
			require.Equal(t, r.Entry(t, all[listed].Key), entry)
			listed++
		}
		assert.Equal(t, len(all), listed)
		var failure error
		for _, err := range r.List(t.Context(), "done") {
			failure = err
		}
		assert.ErrorContains(t, failure, `unknown state "done"`)
	})
}

func TestRetention_DeletesOnlySettledEntries(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const day = 24 * time.Hour
		r.enqueue("unresolved")
		r.strand()
		r.enqueue("old", "not an address")
		r.Settle(t)
		r.pass(2 * day)
		r.enqueue("young")
		r.Settle(t)
		r.enqueue("pending")
		r.pass(29 * day)

		r.srv.Down(time.Hour)
		r.Start(t)
		dbtest.Until(t, "the old are gone", func() bool { return r.Count(t).Rejected == 0 })
		assert.Equal(t, outbox.Counts{Pending: 1, Accepted: 1, Unresolved: 1}, r.Count(t))
		assert.Equal(t, outbox.StateAccepted, r.Entry(t, "young").State)
	})
}

func TestRetry_LooksOnceMoreBeforeItSends(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("went")
		r.spoilOnce(birdtest.DropAfter())
		r.pass(pastTheWindow)
		r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(403)))
		require.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))

		r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(502)))
		r.retry("went")
		r.Start(t)
		reads := len(r.srv.Requests())
		dbtest.Until(t, "it has waited for the list", func() bool { return len(r.srv.Requests()) > reads+3 || r.Count(t).Pending == 0 })
		r.srv.SetFaults(nil)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settled(t))
		assert.Len(t, r.posts(), 1)
		assert.Equal(t, []string{r.srv.Emails()[0].ID}, r.Entry(t, "went").IDs)
		assert.False(t, r.Entry(t, "went").PossibleDuplicate)
	})
}

func TestRetry_ThatIsRefusedLeavesTheEntryUnresolved(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.strand()
		since := r.Entry(t, "a").InDoubtSince
		r.retry("a")
		r.srv.Inject(birdtest.StatusBefore(422))
		require.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))
		assert.Equal(t, 422, r.Entry(t, "a").Failure.StatusCode)
		assert.Equal(t, since, r.Entry(t, "a").InDoubtSince)

		r.retry("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.True(t, r.Entry(t, "a").PossibleDuplicate)
	})
}

func TestConflict_IsNeverProvenByTheOtherMessage(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusBefore(502), birdtest.StatusAfter(502)} {
		t.Run(fault.String(), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				other := email("a") // the list does not show how they differ
				other.Text = "Another text."
				first, err := r.client.Email.Send(t.Context(), other, option.WithIdempotencyKey("a"))
				require.NoError(t, err)
				r.enqueue("a")
				require.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))

				r.retry("a")
				r.srv.Inject(fault)
				assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
				assert.NotContains(t, r.Entry(t, "a").IDs, first.ID)
				require.Len(t, r.srv.Emails(), 2)
				assert.Equal(t, []string{r.srv.Emails()[1].ID}, r.Entry(t, "a").IDs)
			}, birdtest.WithWeakIdempotency())
		})
	}
}

func TestConflict_OfAnOperationComesWithIt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		other := email("a")
		other.Text = "Another text."
		_, err := r.client.Email.Send(t.Context(), other, option.WithIdempotencyKey("a"))
		require.NoError(t, err)
		op := r.prepared("a")
		op.InDoubtSince = time.Now()
		err = r.client.Submit(t.Context(), op, nil, option.WithoutLookup())
		require.Equal(t, bird.OutcomeConflict, bird.OutcomeOf(err))
		stored, err := json.Marshal(op)
		require.NoError(t, err)
		op = new(bird.Operation)
		require.NoError(t, json.Unmarshal(stored, op))

		r.add(outbox.Message{Params: op})
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))
		r.record(emailEvent("email.accepted", r.srv.Emails()[0], "er_1", time.Now()))
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Count(t))
	})
}

func TestRetention_IsStoredAndNotChangedByAWorkerThatNamesNone(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const day = 24 * time.Hour
		r.db.Open(nil, outbox.WithRetention(90*day))
		r.enqueue("older")
		r.Settle(t)
		r.pass(60 * day)
		r.enqueue("younger")
		r.Settle(t)
		r.pass(31 * day)
		r.usual(r.client).Start(t)
		dbtest.Until(t, "it has cleaned", func() bool { return r.Count(t).Accepted < 2 })
		assert.Equal(t, outbox.StateAccepted, r.Entry(t, "younger").State)
	})
}

func TestResolve_RefusesTheIDOfAnotherEntry(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("sent"), ask("call", ida))
		open := r.add(r.unresolved("news", 2)...)
		r.drain()
		r.record(emailEvent("email.delivered", birdtest.Email{ID: "em_unmatched", Reference: open[1].Key}, "er_1", time.Now()))
		call := r.Entry(t, "call")
		for _, id := range []string{r.Entry(t, "sent").IDs[0], call.IDs[0], call.LegID, "em_unmatched"} {
			_, err := r.Resolve(t.Context(), open[0].Key, "em_free", id)
			require.ErrorIs(t, err, outbox.ErrInvalidQuery, id)
			assert.ErrorContains(t, err, "belongs to another entry")
		}
		assert.Equal(t, outbox.StateUnresolved, r.Entry(t, open[0].Key).State)
		_, err := r.Resolve(t.Context(), open[1].Key, "em_unmatched")
		require.NoError(t, err)
		assert.Equal(t, outbox.DeliveryDelivered, r.delivery(open[1].Key).Status)
	})
}

func TestCancel_OfAQueuedRetrySaysThatItWorked(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		key := r.add(r.unresolved("news", 1)...)[0].Key
		r.drain()
		r.retry(key)
		entry, err := r.Cancel(t.Context(), key)
		assert.ErrorContains(t, err, "its retry is canceled")
		assert.ErrorIs(t, err, outbox.ErrWrongState, "as nil would say that it never went")
		assert.Equal(t, outbox.StateUnresolved, entry.State)
		n, err := r.RetryAll(t.Context(), outbox.Selection{Group: "news"})
		require.NoError(t, err)
		assert.Zero(t, n)
		r.drain()
		assert.Empty(t, r.posts())
	})
}

func TestStats_CountsOnlyWhatIsPendingOfABatch(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueueAll(emails(100))
		r.spoilOnce(birdtest.DropAfter())
		for _, sent := range r.srv.Emails()[1:] {
			event := emailEvent("email.accepted", sent, "er_1", time.Now())
			event.Email.WorkspaceID = r.workspace()
			r.record(event)
		}
		stats, err := r.Stats(t.Context())
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Pending: 1, Accepted: 99}, stats.Entries)
		assert.Equal(t, []int{1, 1}, []int{stats.Lanes[0].Backlog, stats.Lanes[0].InDoubt})
	})
}
