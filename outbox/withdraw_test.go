package outbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func (r *rig) cancel(key string, want error) *outbox.Entry {
	r.t.Helper()
	entry, err := r.Cancel(r.t.Context(), key)
	require.ErrorIs(r.t, err, want, key)
	return entry
}

func TestCancel_NeverLies(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("once unresolved"))
		r.spoilOnce(birdtest.DropBefore())
		r.pass(pastTheWindow)
		r.add(message("sent"))
		r.Settle(t)
		r.add(message("went"))
		r.spoilOnce(birdtest.DropAfter())
		r.add(message("lost"))
		r.spoilOnce(birdtest.DropBefore())
		_, err := r.Retry(t.Context(), "once unresolved")
		require.NoError(t, err)
		r.add(message("waiting"))
		r.enqueueAll(emails(3))

		assert.Equal(t, outbox.StateCanceled, r.cancel("waiting", nil).State)
		r.cancel("waiting", nil)
		r.cancel("notice/001", nil)
		r.cancel("sent", outbox.ErrWrongState)
		r.cancel("absent", outbox.ErrNotFound)
		assert.Equal(t, outbox.StateUnresolved, r.cancel("once unresolved", outbox.ErrWrongState).State)
		assert.True(t, r.cancel("went", outbox.ErrInDoubt).CancelWanted)
		r.cancel("lost", outbox.ErrInDoubt)

		r.pass(time.Hour)
		assert.Equal(t, outbox.Counts{Accepted: 4, Canceled: 2, Unresolved: 2}, r.Settle(t))
		assert.ElementsMatch(t, []string{"sent", "went", "notice/000", "notice/002"}, r.references())
	})
}

func TestCancel_AppliesWhenAnAttemptTurnsOutToHaveDoneNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		arrived, release := r.holdFirst()
		r.add(newsletter(3, outbox.PriorityBulk)...)
		r.Start(t)
		<-arrived
		r.cancel("news/001", outbox.ErrInDoubt)
		release <- birdtest.Unavailable()
		assert.Equal(t, outbox.Counts{Accepted: 2, Canceled: 1}, r.Settled(t))
		assert.ElementsMatch(t, []string{"news/000", "news/002"}, r.references())
	})
}

func TestCancel_LeavesABatchInDoubtWholeWhileAnyOfItIsWanted(t *testing.T) {
	for canceled, want := range map[int]outbox.Counts{2: {Accepted: 3}, 3: {Unresolved: 3}} {
		t.Run(fmt.Sprint(canceled), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				all := newsletter(3, outbox.PriorityBulk)
				r.add(all...)
				r.spoilOnce(birdtest.DropBefore())
				for _, m := range all[:canceled] {
					r.cancel(m.Key, outbox.ErrInDoubt)
				}
				r.pass(time.Hour)
				assert.Equal(t, want, r.Settle(t))
				assert.Len(t, r.srv.Emails(), want.Accepted)
			})
		})
	}
}

func TestGroup_IsPausedResumedAndCanceled(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx, all := t.Context(), newsletter(1204, 0)
		r.add(all[0])
		r.spoilOnce(birdtest.DropBefore())
		r.pass(time.Hour)
		r.add(all[1])
		require.NoError(t, r.Pause(ctx, "news"))
		r.add(all[2], all[3], message("other"))
		stop := r.Start(t)
		r.awaitAccepted(2)
		assert.ElementsMatch(t, []string{"news/000", "other"}, r.references(), "a pause holds first attempts only")
		require.NoError(t, r.Resume(ctx, "news"))
		r.Settled(t)
		stop()

		r.add(append(all[4:], message("another"))...)
		counts, err := r.CancelGroup(ctx, "news")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 4, Canceled: 1200}, counts)
		assert.Equal(t, outbox.Counts{Accepted: 6, Canceled: 1200}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 6)
		_, err = r.CancelGroup(ctx, "")
		assert.ErrorContains(t, err, "not a group")
	})
}

func TestErase_LeavesOnlyTheKey(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx, all := t.Context(), newsletter(4, 0)
		all[1].Params = email("not an address")
		r.add(all[:2]...)
		r.Settle(t)
		bounce := emailEvent("email.bounced", r.srv.Emails()[0], "er_1", time.Now())
		require.NoError(t, r.Record(ctx, bounce))
		r.add(all[2])
		r.spoilOnce(birdtest.DropAfter())
		r.add(all[3])

		_, err := r.Erase(ctx, all[2].Key)
		require.ErrorIs(t, err, outbox.ErrInDoubt)
		counts, err := r.EraseGroup(ctx, "news")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 1, Rejected: 1, Pending: 1, Canceled: 1}, counts)
		early := emailEvent("email.delivered", r.srv.Emails()[1], "er_2", time.Now())
		early.Email.Reference = ""
		require.NoError(t, r.Record(ctx, early))
		r.pass(time.Hour)
		r.Settle(t)
		require.NoError(t, r.Record(ctx, emailEvent("email.bounced", r.srv.Emails()[0], "er_3", time.Now())))

		r.add(all...)
		assert.Equal(t, outbox.Counts{Accepted: 2, Rejected: 1, Canceled: 1}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 2)
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL OR failure <> 'null' OR path <> ''"))
		assert.Equal(t, 3, r.db.Count("@bird_outbox_deliveries WHERE address = '' AND reason = ''"))
		assert.Equal(t, outbox.DeliveryFailed, r.delivery(all[0].Key).Status)
	})
}

func TestStats_SayWhyALaneIsHeld(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server(birdtest.WithQuota("sms_send", 1, 9*time.Minute), birdtest.WithQuota("sms_batch", 1, 9*time.Minute)))
		r.srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return map[string]birdtest.Fault{"/v1/email/messages": birdtest.StatusBefore(401), "/v1/voice/calls": birdtest.StatusBefore(500)}[r.Path]
		})
		require.NoError(t, r.Pause(t.Context(), "news"))
		r.add(append(newsletter(2, 0), message("a"), outbox.Message{Params: r.call("call")})...)
		for range 2 {
			op, err := r.client.SMS.PrepareSend(sms())
			require.NoError(t, err)
			r.add(outbox.Message{Params: op})
		}
		r.pass(time.Hour)
		stats, err := db.Open(nil).Stats(t.Context())
		require.NoError(t, err)
		assert.Zero(t, stats.WorkerSeenAt)
		assert.InDelta(t, time.Hour, stats.Lanes[0].OldestDue, float64(time.Minute))
		assert.Equal(t, []int{3, 0, 2}, []int{stats.Lanes[0].Backlog, stats.Lanes[0].InDoubt, stats.Lanes[0].Paused})

		r.Start(t)
		dbtest.Until(t, "each lane says why", func() bool {
			stats, err = r.Stats(t.Context())
			require.NoError(t, err)
			return stats.Lanes[0].Held == outbox.HoldAccount && stats.Lanes[1].Held == outbox.HoldQuota && stats.Lanes[2].Held == outbox.HoldOutage
		})
		assert.Contains(t, stats.Lanes[0].HeldBy, "401")
		assert.Equal(t, 1, stats.Lanes[2].InDoubt)
		assert.WithinDuration(t, db.Now(), stats.WorkerSeenAt, time.Minute)
	})
}
