package outbox_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

const pastTheWindow = 3*time.Hour + time.Minute

func TestDoubt_IsCommittedBeforeTheFirstByteLeaves(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		inDoubt := make(chan int, 1)
		r.srv.SetFaults(func(birdtest.Request) birdtest.Fault {
			inDoubt <- r.db.Count("@bird_outbox_requests WHERE doubt_since > 0")
			return birdtest.Fault{}
		})
		r.enqueue("a")
		r.Settle(t)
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
				assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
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
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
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
		assert.Equal(t, outbox.Counts{Accepted: 6, Unresolved: 5}, r.Settle(t))
		require.Len(t, r.posts(), 7)
		assert.Equal(t, "unsent", r.posts()[6].Key)
		for _, sent := range r.srv.Emails() {
			if sent.Reference == "order 1" {
				assert.Equal(t, []string{sent.ID}, r.Entry(t, "own reference").IDs)
			} else {
				assert.Equal(t, []string{sent.ID}, r.Entry(t, sent.Reference).IDs)
			}
		}
		lost := r.Entry(t, "lost")
		assert.Contains(t, lost.Failure.Message, "no proof")
		assert.WithinDuration(t, r.db.Now().Add(-pastTheWindow), lost.InDoubtSince, 5*time.Minute)
		assert.Contains(t, r.Entry(t, "call").Failure.Message, r.srv.Calls()[0].ID)
	})
}

func TestDoubt_PastTheWindowWaitsForAListThatIsDown(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.spoilOnce(birdtest.DropAfter())
		r.pass(pastTheWindow)
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			return map[bool]birdtest.Fault{true: birdtest.StatusBefore(http.StatusBadGateway)}[request.Number < 9]
		})
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestDoubt_InsideTheWindowWithoutProofIsResentUnchanged(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropAfter())
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		requests := r.srv.Requests()
		require.Len(t, requests, 3)
		assert.Equal(t, http.MethodGet, requests[1].Method)
		assert.Equal(t, requests[0].Body, requests[2].Body)
		assert.True(t, requests[2].Replayed)
		assert.Len(t, r.srv.Emails(), 1)
		assert.False(t, r.Entry(t, "a").PossibleDuplicate)
	}, birdtest.WithListLag(time.Hour))
}

func TestDoubt_IsLookedForAgainIfItsResendHadToWait(t *testing.T) {
	for name, row := range map[string]struct {
		faults []birdtest.Fault
		quota  int
	}{
		"for the quota": {[]birdtest.Fault{birdtest.StatusAfter(500)}, 1},
		"after a 429":   {[]birdtest.Fault{birdtest.StatusAfter(500), birdtest.RateLimited(40 * time.Second)}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.Inject(row.faults...)
				r.enqueue("a")
				assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.client).Settle(t))
				assert.Len(t, r.srv.Emails(), 1)
			}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(30*time.Second), birdtest.WithQuota("email_send", row.quota, time.Minute))
		})
	}
}

func TestDoubt_IsNotResentWhileTheListIsRefusedOrDown(t *testing.T) {
	for status, why := range map[int]string{http.StatusForbidden: "may not read", http.StatusBadGateway: "down"} {
		t.Run(why, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.enqueue("a")
				r.spoilOnce(birdtest.StatusAfter(500))
				r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(status)))
				for _, wait := range []time.Duration{time.Hour, time.Hour} {
					r.pass(wait)
					reads, stop := len(r.srv.Requests()), r.Start(t)
					dbtest.Until(t, "it was looked for again and again", func() bool { return len(r.srv.Requests()) > reads+5 || r.Count(t).Pending == 0 })
					require.Len(t, r.srv.Emails(), 1)
					assert.Equal(t, outbox.HoldList, r.emailLane().Held)
					assert.Contains(t, r.emailLane().HeldBy, why)
					stop()
				}
				r.pass(time.Hour)
				assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))
				assert.Contains(t, r.Entry(t, "a").Failure.Message, "list could not be read")
				assert.Len(t, r.posts(), 1)
			}, birdtest.WithWeakIdempotency())
		})
	}
}

// Later mail has buried the batch, so each of its messages takes a read of its own.
func TestDoubt_OfABuriedBatchIsClearedByAListThatFailsNowAndThen(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusBefore(http.StatusBadGateway), birdtest.RateLimited(0), birdtest.RateLimited(2 * time.Second)} {
		t.Run(fault.String(), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				const members = 6
				r.enqueueAll(emails(members))
				r.spoilOnce(birdtest.DropBefore())
				later := bird.EmailSendBatchParams{Messages: slices.Repeat([]bird.EmailSendParams{email("later")}, 100)}
				for range members + 1 {
					_, err := r.client.Email.SendBatch(t.Context(), later)
					require.NoError(t, err)
				}
				r.pass(time.Hour)

				r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
					return map[bool]birdtest.Fault{true: fault}[request.Method == http.MethodGet && request.Number%5 == 0]
				})
				assert.Equal(t, outbox.Counts{Accepted: members}, r.Settle(t))
				assert.Len(t, r.srv.Emails(), members+(members+1)*100)
			})
		})
	}
}

// The batch takes a read for each message, and its lane has no quota to spare when that is done.
// The resend reads the list once more when its turn comes. If one failed read cost it that turn, the backlog would take every one.
func TestDoubt_AResendKeepsItsTurnThroughOneFailedRead(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueueAll(emails(2))
		r.spoilOnce(birdtest.DropBefore())
		r.pass(time.Hour)
		r.add(newsletter(1000, outbox.PriorityBulk)...)
		var failedIn atomic.Int64
		start := time.Now()
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			minute := int64((time.Since(start) + time.Second) / time.Minute)
			switch {
			case request.Method != http.MethodGet:
				return birdtest.Fault{}
			case failedIn.Swap(minute) != minute: // the first read of each window
				return birdtest.StatusBefore(500)
			}
			return birdtest.Slow(100 * time.Millisecond) // so that the backlog is always quicker
		})
		defer r.usual(r.client).Start(t)()
		time.Sleep(4 * time.Minute)
		assert.Equal(t, outbox.StateAccepted, r.Entry(t, "notice/000").State)
		assert.NotZero(t, r.Count(t).Pending, "it has not waited for the backlog")
	}, birdtest.WithQuota("email_batch", 1, time.Minute), birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestDoubt_OfALargeBatchIsClearedOnABadDayBesideABacklog(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueueAll(emails(100))
		r.spoilOnce(birdtest.DropBefore())
		later := bird.EmailSendBatchParams{Messages: slices.Repeat([]bird.EmailSendParams{email("later")}, 100)}
		for range 30 {
			_, err := r.client.Email.SendBatch(t.Context(), later, option.WithMaxElapsed(time.Hour))
			require.NoError(t, err)
		}
		r.pass(time.Hour)
		r.add(newsletter(2000, outbox.PriorityBulk)...)
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			return map[bool]birdtest.Fault{true: birdtest.StatusBefore(500)}[request.Method == http.MethodGet && request.Number%3 == 0]
		})
		defer r.usual(r.client).Start(t)()
		time.Sleep(10 * time.Minute)
		assert.Equal(t, outbox.StateAccepted, r.Entry(t, "notice/000").State)
		assert.NotZero(t, r.Count(t).Pending, "it has not waited for the backlog")
	}, birdtest.WithQuota("list", 150, time.Minute), birdtest.WithQuota("email_batch", 1, time.Minute), birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestDoubt_IsResentByKeyAloneOnlyWithoutLookup(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropAfter())
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.srv.Client(option.WithoutLookup())).Settle(t))
		assert.Len(t, r.srv.Requests(), 2)
		assert.Len(t, r.srv.Emails(), 1)
	})
}

func TestDoubt_ACallThatRunsAndAnswers500RingsOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(on(http.MethodPost, birdtest.StatusAfter(500)))
		r.add(outbox.Message{Params: r.call("call")})
		r.Start(t)
		dbtest.Until(t, "it has settled, or rung again", func() bool { return r.Count(t).Pending == 0 || len(r.srv.Calls()) > 1 })
		require.Len(t, r.srv.Calls(), 1)
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Count(t))
		assert.Contains(t, r.Entry(t, "call").Failure.Message, r.srv.Calls()[0].ID)
	}, birdtest.WithWeakIdempotency())
}

func TestDoubt_LastsThirtySecondsAfterATimeout(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.Slow(25 * time.Second))
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.usual(r.srv.Client(option.WithTimeout(time.Second))).Settle(t))
		assert.Len(t, r.posts(), 1)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(9*time.Second))
}

func TestDoubt_WaitsForAListThatLagsMoreThanExpected(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		box := r.usual(r.client)
		box.Start(t)
		r.enqueue("witness")
		r.Settled(t)
		r.srv.Inject(birdtest.StatusAfter(500))
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settled(t))
		assert.Len(t, r.srv.Emails(), 2)
	}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(time.Minute))
}

func TestDoubt_OfAnSMSWithItsOwnReferenceIsSettledWithItsBatch(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		own := sms()
		own.Reference = "order 1"
		r.add(outbox.Message{Key: "a", Params: sms(), Priority: outbox.PriorityBulk}, outbox.Message{Key: "b", Params: own, Priority: outbox.PriorityBulk})
		r.srv.Inject(birdtest.DropAfter())
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settle(t))
		assert.Len(t, r.posts(), 1)
		assert.Equal(t, []string{r.srv.SMS()[1].ID}, r.Entry(t, "b").IDs)
	})
}

func TestDoubt_ThatWasNotClearedMakesAPossibleDuplicate(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StatusAfter(500))
		r.add(outbox.Message{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ida@harbor.dev"}}})
		r.Settle(t)
		r.srv.Inject(birdtest.DropBefore())
		r.enqueue("cleared")
		r.Settle(t)
		assert.True(t, r.Entry(t, "code").PossibleDuplicate, "Bird lists no codes")
		assert.False(t, r.Entry(t, "cleared").PossibleDuplicate)

		r.srv.Inject(birdtest.DropAfter().ForgettingKey(), birdtest.DropAfter())
		r.add(outbox.Message{Params: r.call("replayed")})
		r.Settle(t)
		assert.Len(t, r.srv.Calls(), 2)
		assert.True(t, r.Entry(t, "replayed").PossibleDuplicate, "the replay was that of its second run")
	}, birdtest.WithWeakIdempotency())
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
		assert.Equal(t, outbox.Counts{Accepted: 101}, r.Settle(t))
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
		assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 1}, r.Settle(t))
		require.Len(t, r.posts(), 1)
		assert.Equal(t, "recent", r.posts()[0].Key)
		assert.Contains(t, r.Entry(t, "old").Failure.Message, bird.ErrKeyExpired.Error())
	})
}

func TestAtMostOnce_IsNeitherResentInDoubtNorPacked(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		once := func(m outbox.Message) outbox.Message {
			m.AtMostOnce, m.Priority = true, outbox.PriorityBulk
			return m
		}
		r.add(once(message("lost")), once(text("lost text")), once(ask("lost call", ida)))
		r.spoilOnce(birdtest.DropBefore())
		r.add(once(message("proven")))
		r.spoilOnce(birdtest.DropAfter())
		r.add(once(message("untried")))
		r.spoilOnce(birdtest.Unavailable())
		r.pass(2 * time.Hour)

		assert.Equal(t, outbox.Counts{Accepted: 2, Unresolved: 3}, r.Settle(t))
		assert.Contains(t, r.Entry(t, "lost").Failure.Message, "at most once")
		assert.Len(t, r.posts(), 6)
		for _, post := range r.posts() {
			assert.NotContains(t, post.Path, "batches")
		}
	})
}
