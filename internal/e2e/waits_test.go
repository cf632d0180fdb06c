package e2e_test

import (
	"context"
	"net/http"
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

func TestBackoff_DoublesWithJitterUpToItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, coded(500, "E09999"))
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(12))
		require.Error(t, err)
		require.Len(t, s.times, 13)
		distinct := map[time.Duration]bool{}
		for i := range 12 {
			wait, nominal := s.times[i+1].Sub(s.times[i]), min(250*time.Millisecond<<i, 6400*time.Millisecond)
			assert.InEpsilon(t, nominal, wait, 0.251)
			assert.LessOrEqual(t, wait, 8*time.Second)
			distinct[wait] = true
		}
		assert.Len(t, distinct, 12)
	})
}

func TestRetry_StartsNoAttemptPastItsLimits(t *testing.T) {
	for name, row := range map[string]struct {
		deadline, limit time.Duration
		opts            []option.RequestOption
		expired         bool
	}{
		"two minutes":    {24 * time.Hour, 2 * time.Minute, nil, false},
		"the deadline":   {10 * time.Second, 10 * time.Second, nil, false},
		"the key's life": {24 * time.Hour, 175 * time.Minute, []option.RequestOption{option.WithMaxElapsed(0)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), row.deadline)
				defer cancel()
				client, s := mocked(t, coded(500, "E09999"))
				_, err := client.Email.Send(ctx, testkit.Welcome(), append(row.opts, option.WithMaxRetries(1e6))...)
				assert.Equal(t, unknown, bird.OutcomeOf(err))
				assert.Equal(t, row.expired, isExpired(err))
				require.NoError(t, ctx.Err())
				last := s.times[len(s.times)-1]
				assert.WithinRange(t, last, s.times[0].Add(row.limit-8*time.Second), s.times[0].Add(row.limit))
				assert.WithinDuration(t, last, time.Now(), 250*time.Millisecond, "it returns after one last look")
			})
		})
	}
}

func TestRetryAfter_IsObeyedIgnoredOrReturnedAtOnce(t *testing.T) {
	const backoff, returned = 0, -1
	epoch := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) // of a bubble
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, " 7 ": 7 * time.Second, "1.5": 1500 * time.Millisecond,
		epoch.Add(20 * time.Second).Format(http.TimeFormat): 20 * time.Second,
		epoch.Add(-time.Hour).Format(http.TimeFormat):       backoff,
		"0": backoff, "-5": backoff, "soon": backoff, "NaN": backoff, "1e9": backoff, "..": backoff,
		"121": returned, "86400": returned, "99999999999999999999999": returned,
		"Fri, 31 Dec 9999 23:59:59 GMT": returned,
	} {
		for _, status := range []int{429, 503} {
			synctest.Test(t, func(t *testing.T) {
				client, s := mocked(t, coded(status, "E01033", "Retry-After", value), answer{202, acceptedBody, nil})
				_, err := client.Email.Send(t.Context(), testkit.Welcome())
				switch waited := time.Since(epoch); want {
				case returned:
					assert.Equal(t, notExecuted, bird.OutcomeOf(err), value)
					assert.Zero(t, waited, value)
					assert.True(t, testkit.Failure(t, err).RetryAt.After(epoch.Add(2*time.Minute)), value)
					assert.Equal(t, 1, s.count())
				case backoff:
					require.NoError(t, err, value)
					assert.InEpsilon(t, 250*time.Millisecond, waited, 0.251, value)
				default:
					require.NoError(t, err, value)
					assert.WithinRange(t, epoch.Add(waited), epoch.Add(want), epoch.Add(want*5/4), value)
				}
			})
		}
	}
}

func TestInProgress_IsPolledWithoutUsingRetries(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.Slow(25 * time.Second))
		_, err := srv.Client().Email.Send(t.Context(), testkit.Welcome(), option.WithTimeout(time.Second), option.WithMaxRetries(1))
		require.NoError(t, err)
		requests := srv.Requests()
		assert.Greater(t, len(requests), 12)
		for i := 2; i < len(requests); i++ {
			assert.LessOrEqual(t, requests[i].Time.Sub(requests[i-1].Time), 2*time.Second)
		}
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestInProgress_EndsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, coded(409, "E01004"))
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(0))
		require.ErrorIs(t, err, bird.ErrRequestInProgress)
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.Equal(t, 1, s.count(), "no retries means no polling")

		start := time.Now()
		_, err = client.Email.Send(t.Context(), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.InDelta(t, 2*time.Minute, time.Since(start), float64(2*time.Second))
	})
}

func TestRetry_CancellationKeepsTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(10*time.Millisecond, cancel)
		client, s := mocked(t, coded(503, "E01033"))
		_, err := client.Email.Send(ctx, testkit.Welcome())
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, bird.ErrIdempotencyUnavailable)
		assert.Equal(t, notExecuted, bird.OutcomeOf(err))
		assert.Equal(t, 10*time.Millisecond, time.Since(s.times[0]))
	})
}
