package e2e_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

var tenAMinute = birdtest.WithQuota("email_send", 10, time.Minute)

func refusals(srv *birdtest.Server) (n int) {
	for _, r := range srv.Requests() {
		if r.Status == 429 {
			n++
		}
	}
	return n
}

// spend uses up the ten sends of a minute.
func spend(t *testing.T, client *bird.Client) {
	t.Helper()
	for range 10 {
		testkit.Send(t, client, testkit.Welcome())
	}
}

// flood makes n sends, from several goroutines on each client.
func flood(t *testing.T, n int32, goroutines int, clients ...*bird.Client) {
	t.Helper()
	var started atomic.Int32
	var senders sync.WaitGroup
	for i := range goroutines {
		senders.Go(func() {
			for started.Add(1) <= n {
				_, err := clients[i%len(clients)].Email.Send(t.Context(), testkit.Welcome())
				assert.NoError(t, err)
			}
		})
	}
	senders.Wait()
}

func TestPacing_RefusesOnlyTheFirstBurst(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return birdtest.Slow(time.Duration(5+r.Number*7%30) * time.Millisecond)
		})
		start := time.Now()
		flood(t, 400, 60, srv.Client())
		assert.Len(t, srv.Emails(), 400)
		assert.LessOrEqual(t, refusals(srv), 20)
		assert.Less(t, time.Since(start), 19*time.Second)
	}, birdtest.WithQuota("email_send", 40, 2*time.Second))
}

func TestPacing_SharesAQuotaWithOtherMachines(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		start, patient := time.Now(), option.WithMaxRetries(20)
		flood(t, 400, 30, srv.Client(patient), srv.Client(patient), srv.Client(patient))
		assert.Len(t, srv.Emails(), 400)
		assert.Less(t, time.Since(start), 22*time.Second)
	}, birdtest.WithQuota("email_send", 40, 2*time.Second))
}

func TestPacing_IsFirstComeFirstServedAndUsesNoRetries(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithMaxRetries(0))
		var senders sync.WaitGroup
		for i := range 8 {
			senders.Go(func() {
				_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey(fmt.Sprint(i)))
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		senders.Wait()
		require.Len(t, srv.Requests(), 8)
		for i, r := range srv.Requests() {
			assert.Equal(t, fmt.Sprint(i), r.Key)
			assert.Equal(t, time.Duration(i)*time.Minute, r.Time.Sub(srv.Requests()[0].Time))
		}
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestPacing_ARefusedCallKeepsItsPlace(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		testkit.Send(t, srv.Client(), testkit.Welcome()) // another machine
		client := srv.Client()
		var senders sync.WaitGroup
		for _, key := range []string{"refused", "later"} {
			senders.Go(func() {
				_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey(key))
				assert.NoError(t, err)
			})
			time.Sleep(time.Second)
		}
		senders.Wait()
		assert.Equal(t, "refused", srv.Emails()[1].Key)
		assert.Equal(t, 1, refusals(srv))
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestPacing_TurnPastTheDeadlineReturnsAtOnce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		spend(t, client)
		var senders sync.WaitGroup
		senders.Go(func() { flood(t, 10, 10, client) }) // these take the next minute
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		for want, doubt := range map[bird.Outcome]time.Time{notExecuted: {}, unknown: start.Add(-time.Minute)} {
			_, err := client.Email.Send(ctx, testkit.Welcome(), option.WithIdempotencyKey(want.String()), option.WithInDoubtSince(doubt))
			require.ErrorIs(t, err, bird.ErrRateLimited)
			require.NotErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorContains(t, err, "come back at 2000-01-01 00:02:00 UTC")
			assert.Equal(t, want, bird.OutcomeOf(err))
			assert.Equal(t, start.Add(2*time.Minute), testkit.Failure(t, err).RetryAt)
		}
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxElapsed(time.Second))
		require.ErrorIs(t, err, bird.ErrRateLimited)
		assert.Equal(t, start, time.Now())
		senders.Wait()
		assert.Len(t, posts(srv), 20)
	}, tenAMinute)
}

func TestPacing_WaitEndsWithTheContext(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		spend(t, client)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := client.Email.Send(ctx, testkit.Welcome())
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, notExecuted, bird.OutcomeOf(err))
		assert.Equal(t, time.Second, time.Since(start))

		spend(t, client)
		assert.Equal(t, time.Minute+2*time.Second, time.Since(start), "it took nobody's turn")
	}, tenAMinute)
}

func TestPacing_HoldsUpNoOtherPolicyAndCanBeTurnedOff(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(option.WithMaxRetries(0)), time.Now()
		spend(t, client)
		assert.Len(t, testkit.Collect(t, client.Email.List(t.Context(), bird.EmailListParams{})), 10)
		_, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(2))
		require.NoError(t, err)
		_, err = client.Email.Send(t.Context(), testkit.Welcome(), option.WithoutPacing())
		assert.Equal(t, 429, testkit.APIError(t, err).StatusCode)
		assert.Equal(t, start, time.Now())
	}, tenAMinute, birdtest.WithQuota("list", 150, time.Minute))
}

func TestPacing_SharesAPolicyAcrossIDsAndEndpoints(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		for i := range 6 {
			_, err := client.Email.Get(t.Context(), fmt.Sprint("em_", i))
			assert.Equal(t, 404, testkit.APIError(t, err).StatusCode)
			_, err = client.Voice.Legs.Get(t.Context(), fmt.Sprint("vcl_", i))
			assert.Equal(t, 404, testkit.APIError(t, err).StatusCode)
		}
		assert.Zero(t, refusals(srv))
	}, birdtest.WithQuota("read", 3, time.Minute))
}

func TestPacing_FollowsTheNewestAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left := func(state string) answer {
			return answer{202, acceptedBody, []string{"RateLimit", `"email_send";` + state}}
		}
		client, s := mocked(t, left("r=9;t=60"), left("r=0;t=30"), left("r=1;t=60"), left("r=50;t=60"), left("r=0;t=5"), answer{202, acceptedBody, nil})
		for range 8 {
			testkit.Send(t, client, testkit.Welcome())
		}
		for i, want := range []float64{0, 0, 30, 30, 30, 35, 35, 35} {
			assert.InDelta(t, want, s.times[i].Sub(s.times[0]).Seconds(), 0, "send %d", i)
		}
	})
}

func TestPacing_SharesRetryAfterUnlessQuotaIsLeft(t *testing.T) {
	for state, want := range map[string]time.Duration{"": 20 * time.Second, `"email_send";r=5;t=9`: 0} {
		synctest.Test(t, func(t *testing.T) {
			client, s := mocked(t, coded(429, "E01003", "Retry-After", "20", "RateLimit", state), answer{202, acceptedBody, nil})
			_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(0))
			require.ErrorIs(t, err, bird.ErrRateLimited)
			testkit.Send(t, client, testkit.Welcome())
			assert.Equal(t, want, s.times[1].Sub(s.times[0]))
		})
	}
}
