package outbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// enqueueSingly enqueues the emails one by one, in one transaction.
func (r *rig) enqueueSingly(all []outbox.Email) {
	r.t.Helper()
	tx := r.Begin(r.t)
	for _, one := range all {
		_, err := tx.EnqueueEmail(one.Key, one.Params)
		require.NoError(r.t, err)
	}
	require.NoError(r.t, tx.Commit())
}

func TestOutage_PutsInDoubtOnlyWhatWasInFlightAndAFewProbes(t *testing.T) {
	testkit.Long(t)
	const workers = 8
	for name, down := range map[string]func(birdtest.Request) birdtest.Fault{
		"everything fails": always(birdtest.StatusBefore(500)),
		"only sends fail":  on(http.MethodPost, birdtest.StatusBefore(503)),
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
				r, all := newRig(t, db, db.Server(), outbox.WithWorkers(workers)), emails(150)
				r.enqueueSingly(all)
				r.srv.SetFaults(down)
				r.Start(t)
				dbtest.Until(t, "the outage has been met", func() bool { return len(r.posts()) >= workers })
				time.Sleep(7 * time.Second)
				assert.LessOrEqual(t, db.Count("@bird_outbox_requests WHERE doubt_since > 0"), workers+4+3)

				r.srv.SetFaults(nil)
				assert.Equal(t, outbox.Counts{Accepted: 150}, r.Settled(t))
				r.assertAllBut(all)
			})
		})
	}
}

func TestOutage_OfSomeEntriesDoesNotStopTheirLane(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server(), outbox.WithWorkers(4), outbox.WithBackoff(time.Second, time.Minute))
		r.srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return map[bool]birdtest.Fault{true: birdtest.StatusBefore(500)}[strings.HasPrefix(r.Key, "cursed")]
		})
		for i := range 10 {
			r.enqueue(fmt.Sprint("cursed/", i))
		}
		r.enqueueSingly(emails(20))
		r.Start(t)
		dbtest.Until(t, "the others have gone", func() bool { return r.Count(t).Accepted == 20 })
		assert.Len(t, r.srv.Emails(), 20)
	})
}

func TestOutage_InABulkSendCostsFewReads(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		srv := db.Server(birdtest.WithQuota("email_batch", 5, time.Second), birdtest.WithQuota("list", 20, time.Second))
		r, all := newRig(t, db, srv, outbox.WithListLag(500*time.Millisecond), outbox.WithBackoff(100*time.Millisecond, time.Second)), emails(1500)
		r.enqueueAll(all[:500])
		r.Start(t)
		r.Settled(t)
		srv.SetFaults(always(birdtest.StatusBefore(502)))
		r.enqueueAll(all[500:])
		dbtest.Until(t, "the outage has been met", func() bool { return len(r.posts()) >= 10 })
		time.Sleep(2 * time.Second)
		srv.SetFaults(nil)

		assert.Equal(t, outbox.Counts{Accepted: 1500}, r.Settled(t))
		assert.Equal(t, 1500, len(srv.Emails()))
		assert.Less(t, len(srv.Requests())-len(r.posts()), 150)
	})
}

func TestListLag_IsWaitedOutOnTheWeakReading(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		srv := db.Server(birdtest.WithWeakIdempotency(), birdtest.WithListLag(2*time.Second),
			birdtest.WithRandomFaults(1, 0.3, birdtest.StatusAfter(500), birdtest.StatusBefore(500)))
		r, all := newRig(t, db, srv, outbox.WithListLag(2500*time.Millisecond)), emails(100)
		r.enqueueSingly(all)
		assert.Equal(t, outbox.Counts{Accepted: 100}, r.Settle(t))
		r.assertAllBut(all)
	})
}

func TestOutage_DoesNotOutlastItselfForUrgentMessages(t *testing.T) {
	testkit.Long(t)
	for name, down := range map[string]func(birdtest.Request) birdtest.Fault{
		"everything fails": always(birdtest.StatusBefore(500)), "only sends fail": on(http.MethodPost, birdtest.StatusBefore(500)),
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetFaults(down)
				r.add(newsletter(40, 0)...)
				r.usual(r.client, outbox.WithWorkers(4)).Start(t)
				time.Sleep(20 * time.Minute)
				assert.Less(t, r.emailLane().InDoubt, 20)
				codes := make([]outbox.Message, 40)
				for i := range codes {
					codes[i] = outbox.Message{Key: fmt.Sprint("code/", i), Params: email("a"), Priority: outbox.PriorityUrgent, ExpiresAt: time.Now().Add(5 * time.Minute), Group: "codes"}
				}
				r.add(codes...)
				time.Sleep(time.Second)

				r.srv.SetFaults(nil)
				time.Sleep(time.Minute)
				counts, err := r.GroupCounts(t.Context(), "codes")
				require.NoError(t, err)
				assert.Equal(t, outbox.Counts{Accepted: 40}, counts)
				time.Sleep(2 * time.Minute)
				assert.Equal(t, outbox.Counts{Accepted: 80}, r.Count(t))
				assert.Len(t, r.srv.Emails(), 80)
			})
		})
	}
}

func TestOutage_EndsForEveryMessageOnceReadsSucceed(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(always(birdtest.StatusBefore(502)))
		for range 5 {
			r.usual(r.srv.Client(), outbox.WithWorkers(2)).Start(t)
		}
		r.add(newsletter(100, 0)...)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, outbox.HoldOutage, r.emailLane().Held)
		assert.Less(t, r.emailLane().InDoubt, 50, "up to 6 of each worker, and the probes that they share")

		r.srv.SetFaults(nil)
		time.Sleep(10 * time.Second)
		assert.Greater(t, r.Count(t).Accepted, 60)
		assert.Equal(t, outbox.Counts{Accepted: 100}, r.Settled(t))
		assert.Len(t, r.srv.Emails(), 100)
	})
}
