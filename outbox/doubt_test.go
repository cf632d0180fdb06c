package outbox_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

const pastTheWindow = 3*time.Hour + time.Minute

func TestDoubt_IsCommittedBeforeTheFirstByteLeaves(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		inDoubt := make(chan int, 1)
		r.srv.SetFaults(func(birdtest.Request) birdtest.Fault {
			inDoubt <- r.db.Count("@bird_outbox_requests WHERE in_doubt_since > 0")
			return birdtest.Fault{}
		})
		r.enqueue("a")
		r.Drain(t)
		assert.Equal(t, 1, <-inDoubt)
		assert.Zero(t, r.Entry(t, "a").InDoubtSince)
	})
}

func TestDoubt_IsTakenBackByAnAttemptThatDidNothing(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.Unavailable(), birdtest.RateLimited(0), birdtest.StatusBefore(http.StatusUnauthorized)} {
		t.Run(fault.String(), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.enqueue("a")
				r.spoilOnce(fault)
				assert.Zero(t, r.Entry(t, "a").InDoubtSince)
				r.pass(30 * 24 * time.Hour)
				assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
				assert.Equal(t, []string{"a"}, r.references())
			})
		})
	}
}

func TestDoubt_OutlastsLaterAttemptsThatDidNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.Enqueue(t.Context(), r.call("call"))
		require.NoError(t, err)
		r.spoilOnce(birdtest.DropAfter())
		r.pass(time.Hour)
		since := r.Entry(t, "call").InDoubtSince
		require.NotZero(t, since)

		r.db.Exec("UPDATE @bird_outbox_requests SET failure = 'null'")
		r.spoilOnce(birdtest.Unavailable())
		assert.Equal(t, since, r.Entry(t, "call").InDoubtSince)

		r.pass(time.Hour)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		assert.Len(t, r.srv.Calls(), 1)
		assert.True(t, r.posts()[2].Replayed)
	})
}

func TestDoubt_PastTheWindowIsSettledByProofOrLeftUnresolved(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		batch := emails(6)
		ownReference := email("own")
		ownReference.Reference = "order 1"
		r.enqueue("went")
		r.enqueueAll(batch[:3])
		_, err := r.EnqueueEmail(ctx, "own reference", ownReference)
		require.NoError(t, err)
		_, err = r.Enqueue(ctx, r.call("call"))
		require.NoError(t, err)
		r.spoilOnce(birdtest.DropAfter())
		r.enqueue("lost")
		r.enqueueAll(batch[3:])
		r.spoilOnce(birdtest.DropBefore())
		r.enqueue("unsent")

		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 5, Unresolved: 6}, r.Drain(t))
		require.Len(t, r.posts(), 7)
		assert.Equal(t, "unsent", r.posts()[6].Key)
		for _, sent := range r.srv.Emails() {
			if sent.Reference == "order 1" {
				assert.Contains(t, r.Entry(t, "own reference").Failure.Message, sent.ID)
			} else {
				assert.Equal(t, []string{sent.ID}, r.Entry(t, sent.Reference).IDs)
			}
		}
		lost := r.Entry(t, "lost")
		assert.Contains(t, lost.Failure.Message, "no proof")
		assert.WithinDuration(t, time.Now().Add(-pastTheWindow), lost.InDoubtSince, 5*time.Minute)
		assert.Contains(t, r.Entry(t, "call").Failure.Message, r.srv.Calls()[0].ID)
	})
}

func TestDoubt_PastTheWindowWaitsForAListThatIsDown(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.spoilOnce(birdtest.DropAfter())
		r.pass(pastTheWindow)
		for range 7 {
			r.srv.Inject(birdtest.StatusBefore(http.StatusBadGateway))
		}
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestDoubt_InsideTheWindowWithoutProofIsResentUnchanged(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropAfter())
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		requests := r.srv.Requests()
		require.Len(t, requests, 3)
		assert.Equal(t, http.MethodGet, requests[1].Method)
		assert.Equal(t, requests[0].Body, requests[2].Body)
		assert.True(t, requests[2].Replayed)
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithListLag(time.Hour))
}

func TestDoubt_AKeyThatMayNotListIsStillResent(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropAfter())
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			if request.Method == http.MethodGet {
				return birdtest.StatusBefore(http.StatusForbidden)
			}
			return birdtest.Fault{}
		})
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Drain(t))
		assert.Len(t, r.posts(), 2)
		assert.Len(t, r.srv.Emails(), 1)
	})
}

func TestDoubt_OnTheWeakReadingWhatIsListedIsNotSentAgain(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			switch {
			case request.Method == http.MethodPost:
				return birdtest.StatusAfter(http.StatusInternalServerError)
			case request.Number < 12: // the list fails too, at first
				return birdtest.StatusBefore(http.StatusBadGateway)
			}
			return birdtest.Fault{}
		})
		r.enqueue("a")
		r.enqueueAll(emails(100))
		assert.Equal(t, outbox.Counts{Accepted: 101}, r.Drain(t))
		assert.Len(t, r.posts(), 2)
		for _, sent := range r.srv.Emails() {
			assert.Equal(t, []string{sent.ID}, r.Entry(t, sent.Reference).IDs)
		}
	}, birdtest.WithWeakIdempotency())
}

func TestDoubt_IsInheritedFromAnOperation(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for key, age := range map[string]time.Duration{"recent": time.Hour, "old": pastTheWindow} {
			op, err := r.client.Email.PrepareSend(email(key), option.WithIdempotencyKey(key), option.WithInDoubtSince(time.Now().Add(-age)))
			require.NoError(t, err)
			entry, err := r.Enqueue(t.Context(), op)
			require.NoError(t, err)
			assert.WithinDuration(t, op.InDoubtSince, entry.InDoubtSince, time.Minute)
		}
		assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 1}, r.Drain(t))
		require.Len(t, r.posts(), 1)
		assert.Equal(t, "recent", r.posts()[0].Key)
		assert.Contains(t, r.Entry(t, "old").Failure.Message, bird.ErrKeyExpired.Error())
	})
}
