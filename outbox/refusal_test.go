package outbox_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestRefusal_OfTheMessageRejectsItAndKeepsTheError(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.EnqueueEmail(t.Context(), "a", email("not an address"))
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Rejected: 1}, r.Drain(t))
		failure := r.Entry(t, "a").Failure
		assert.Equal(t, http.StatusUnprocessableEntity, failure.StatusCode)
		assert.NotEmpty(t, failure.Code)
		assert.NotEmpty(t, failure.RequestID)
		assert.Equal(t, "to[0]", failure.Details[0].Param)
		assert.Len(t, r.srv.Requests(), 1)
	})
}

func TestRefusal_OfTheAccountKeepsTheEntryPending(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for _, status := range []int{401, 402, 403, 421, 429} {
			r.srv.Inject(birdtest.StatusBefore(status))
		}
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		require.Len(t, r.srv.Requests(), 6)
		assert.Equal(t, "a", r.srv.Emails()[0].Key)
	})
}

func TestRefusal_ThatIsNotBirdsKeepsTheEntryPending(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("/proxy/", http.NotFoundHandler())
		r.enqueue("a")
		stop := r.db.Open(r.srv.Client(option.WithBaseURL(r.srv.URL+"/proxy")), outbox.WithBackoff(time.Hour, time.Hour)).Start(t)
		dbtest.Until(t, "it has failed", func() bool { return r.Entry(t, "a").Failure != nil })
		stop()
		entry := r.Entry(t, "a")
		assert.Equal(t, outbox.StatePending, entry.State)
		assert.Equal(t, http.StatusNotFound, entry.Failure.StatusCode)

		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		assert.Len(t, r.srv.Emails(), 1)
	})
}

func TestRefusal_WaitsAsToldUpToADay(t *testing.T) {
	for told, want := range map[time.Duration]time.Duration{5 * time.Hour: 5 * time.Hour, 1000 * time.Hour: 24 * time.Hour} {
		t.Run(told.String(), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.enqueue("a")
				r.spoilOnce(birdtest.RateLimited(told))
				assert.WithinDuration(t, time.Now().Add(want), r.Entry(t, "a").DueAt, 5*time.Minute)
				assert.Len(t, r.srv.Requests(), 1)
			})
		})
	}
}

func TestRefusal_ThatIsStoredMovesToANewWireKey(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StoredRefusal(http.StatusPaymentRequired))
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		posts := r.posts()
		require.Len(t, posts, 3)
		assert.True(t, posts[1].Replayed)
		assert.NotEqual(t, "a", posts[2].Key)
		assert.Equal(t, posts[2].Key, r.Entry(t, "a").WireKey)
		assert.Equal(t, posts[0].Body, posts[2].Body)
	})
}

func TestRefusal_ThatIsStoredKeepsTheKeyOfAnEntryInDoubt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropBefore(), birdtest.StoredRefusal(http.StatusPaymentRequired))
		_, err := r.Enqueue(t.Context(), r.call("call"))
		require.NoError(t, err)
		stop := r.Start(t)
		dbtest.Until(t, "the refusal was replayed", func() bool { return len(r.posts()) >= 5 })
		stop()
		for _, post := range r.posts() {
			assert.Equal(t, "call", post.Key)
		}
		assert.Empty(t, r.srv.Calls())
	})
}

func TestRefusal_AKeyConflictIsUnresolved(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.client.Email.Send(t.Context(), email("earlier"), option.WithIdempotencyKey("a"))
		require.NoError(t, err)
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Drain(t))
		assert.Equal(t, "E01005", r.Entry(t, "a").Failure.Code)
		assert.Len(t, r.srv.Emails(), 1)
	})
}

func TestQuota_IsWaitedOutWithoutHoldingUpOtherKinds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for i := range 100 {
			r.enqueue(strconv.Itoa(i))
		}
		stop := r.Start(t)
		dbtest.Until(t, "the quota is spent", func() bool { return len(r.srv.Emails()) == 10 })
		r.enqueueAll(emails(5))
		dbtest.Until(t, "the batch has gone", func() bool { return r.Count(t).Accepted == 15 })
		stop()
		assert.LessOrEqual(t, len(r.srv.Requests()), 64+1, "only the first burst can be refused")
		assert.Zero(t, r.db.Count("@bird_outbox_requests WHERE in_doubt_since > 0"))
	}, birdtest.WithQuota("email_send", 10, 5*time.Minute))
}

func TestQuota_EverythingGoesOutAsItRefills(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for i := range 30 {
			r.enqueue(strconv.Itoa(i))
		}
		assert.Equal(t, outbox.Counts{Accepted: 30}, r.Drain(t))
		assert.Len(t, r.srv.Emails(), 30)
	}, birdtest.WithQuota("email_send", 10, 3*time.Second))
}
