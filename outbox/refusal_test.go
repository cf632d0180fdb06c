package outbox_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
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

func TestRefusal_OfTheMessageRejectsItAndKeepsTheError(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.EnqueueEmail(t.Context(), "a", email("not an address"))
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Rejected: 1}, r.Settle(t))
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
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		require.Len(t, r.srv.Requests(), 6)
		assert.Equal(t, "a", r.srv.Emails()[0].Key)
	})
}

func TestRefusal_ThatIsNotBirdsKeepsTheEntryPending(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("/proxy/", http.NotFoundHandler())
		r.enqueue("a")
		stop := r.db.Open(r.srv.Client(option.WithBaseURL(r.srv.URL+"/proxy")), outbox.WithBackoff(time.Hour, time.Hour), outbox.WithLogger(slog.New(slog.DiscardHandler))).Start(t)
		dbtest.Until(t, "it has failed", func() bool { return r.Entry(t, "a").Failure != nil })
		stop()
		entry := r.Entry(t, "a")
		assert.Equal(t, outbox.StatePending, entry.State)
		assert.Equal(t, http.StatusNotFound, entry.Failure.StatusCode)

		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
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
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		posts := r.posts()
		require.Len(t, posts, 3)
		assert.True(t, posts[1].Replayed)
		assert.NotEqual(t, "a", posts[2].Key)
		assert.Equal(t, posts[2].Key, r.Entry(t, "a").WireKey)
		assert.Equal(t, posts[0].Body, posts[2].Body)
	})
}

func TestRefusal_ThatIsStoredKeepsTheKeyUntilTheListClearsTheDoubt(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.DropBefore(), birdtest.StoredRefusal(http.StatusPaymentRequired))
		r.srv.SetFaults(on(http.MethodGet, birdtest.StatusBefore(500)))
		_, err := r.Enqueue(t.Context(), r.call("call"))
		require.NoError(t, err)
		stop := r.usual(r.client).Start(t)
		time.Sleep(10 * time.Minute)
		stop()
		require.Len(t, r.posts(), 3)
		for _, post := range r.posts() {
			assert.Equal(t, "call", post.Key)
		}
		assert.Empty(t, r.srv.Calls())

		r.srv.SetFaults(nil)
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Len(t, r.srv.Calls(), 1)
	})
}

func TestRefusal_AKeyConflictIsUnresolved(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.client.Email.Send(t.Context(), email("earlier"), option.WithIdempotencyKey("a"))
		require.NoError(t, err)
		r.enqueue("a")
		assert.Equal(t, outbox.Counts{Unresolved: 1}, r.Settle(t))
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
		assert.LessOrEqual(t, len(r.srv.Requests()), 10+1, "nothing is refused")
		assert.Zero(t, r.db.Count("@bird_outbox_requests WHERE doubt_since > 0"))
	}, birdtest.WithQuota("email_send", 10, 5*time.Minute))
}

func TestQuota_EverythingGoesOutAsItRefills(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		for i := range 30 {
			r.enqueue(strconv.Itoa(i))
		}
		assert.Equal(t, outbox.Counts{Accepted: 30}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 30)
	}, birdtest.WithQuota("email_send", 10, 3*time.Second))
}

func TestQuota_OfOneLaneHoldsUpNoOther(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("POST /v1/things", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("RateLimit", `"things";r=0;t=500`)
			w.WriteHeader(http.StatusNoContent)
		}))
		large := email("large")
		large.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, 1<<20)}}
		r.Start(t)
		for round := range 2 { // the first spends two quotas
			op, err := r.client.Prepare(http.MethodPost, "/v1/things", nil)
			require.NoError(t, err)
			_, err = r.Enqueue(t.Context(), op)
			require.NoError(t, err)
			r.enqueueAll([]outbox.Email{{Key: fmt.Sprint("news/", round), Params: large}})
			dbtest.Until(t, "the first have gone", func() bool { return r.Count(t).Accepted == 2 })
		}
		_, err := r.EnqueueEmail(t.Context(), "invoice", large)
		require.NoError(t, err)
		_, err = r.Enqueue(t.Context(), r.call("call"))
		require.NoError(t, err)
		dbtest.Until(t, "the invoice and the call have gone", func() bool { return r.Count(t).Accepted == 4 })
		assert.Len(t, r.posts(), 4)
	}, birdtest.WithQuota("email_batch", 1, 9*time.Minute))
}

func TestRefusal_OfABatchForOneMessageSplitsIt(t *testing.T) {
	for name, refuse := range map[string]func(body string) int{
		"too large for a proxy": func(body string) int { return map[bool]int{true: 413}[len(body) > 2000] },
		"one forbidden message": func(body string) int { return map[bool]int{true: 403}[strings.Contains(body, "notice/017")] },
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
				srv := db.Server()
				r := newRig(t, db, srv)
				proxy := r.through(func(request *http.Request) *http.Response {
					if request.Body == nil {
						return nil
					}
					body, _ := io.ReadAll(request.Body)
					if request.Body = io.NopCloser(bytes.NewReader(body)); refuse(string(body)) == 0 {
						return nil
					}
					return &http.Response{StatusCode: refuse(string(body)), Body: http.NoBody, Request: request}
				})
				r.enqueueAll(emails(100))
				db.Open(proxy, outbox.WithBackoff(time.Millisecond, 200*time.Millisecond)).Start(t)
				dbtest.Until(t, "the rest have gone", func() bool { return r.Count(t).Accepted >= 99 })
				assert.Len(t, slices.Compact(slices.Sorted(slices.Values(r.references()))), len(r.references()))
				assert.Zero(t, r.Count(t).Rejected)
			})
		})
	}
}

func TestRefusal_OfTheKeyShredsNoBatches(t *testing.T) {
	for status, extra := range map[int]int{401: 0, 403: 12} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.srv.SetFaults(always(birdtest.StatusBefore(status)))
				r.enqueueAll(emails(800))
				stop := r.Start(t)
				dbtest.Until(t, "the lane has been probed", func() bool { return len(r.posts()) >= 11 })
				time.Sleep(2 * time.Second)
				stop()
				refused := len(r.posts())
				assert.Less(t, refused, 40)
				r.srv.SetFaults(nil)
				assert.Equal(t, outbox.Counts{Accepted: 800}, r.Settle(t))
				assert.LessOrEqual(t, len(r.posts())-refused, 8+extra)
			})
		})
	}
}

func TestRefusal_OfASecondRunDoesNotReject(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		scheduled := email("a")
		scheduled.ScheduledAt = time.Now().Add(30 * time.Minute)
		_, err := r.EnqueueEmail(t.Context(), "a", scheduled)
		require.NoError(t, err)
		r.spoilOnce(birdtest.StatusAfter(500))
		r.pass(90 * time.Minute)
		byKeyAlone := r.usual(r.srv.Client(option.WithoutLookup()), outbox.WithBackoff(time.Millisecond, time.Millisecond))
		stop := byKeyAlone.Start(t)
		dbtest.Until(t, "the 422 was replayed", func() bool { return len(r.posts()) > 3 })
		stop()
		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Unresolved: 1}, byKeyAlone.Settle(t))
		assert.Len(t, r.srv.Emails(), 1)
	}, birdtest.WithWeakIdempotency())
}

func TestQuota_IsSharedByWorkersThatStartTogether(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueueSingly(emails(200))
		for range 10 {
			r.usual(r.srv.Client()).Start(t)
		}
		assert.Equal(t, outbox.Counts{Accepted: 200}, r.Settled(t))
		assert.LessOrEqual(t, len(r.posts()), 205)
		assert.Less(t, r.posts()[len(r.posts())-1].Time.Sub(r.posts()[0].Time), 18*time.Second, "no window goes unused")
	}, birdtest.WithQuota("email_send", 50, 5*time.Second))
}
