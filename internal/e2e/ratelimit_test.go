package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func stating(state, policy string) answer {
	return answer{202, acceptedBody, []string{"RateLimit", state, "RateLimit-Policy", policy}}
}

func TestRateLimit_IsReadAsTheDraftSays(t *testing.T) {
	const perMinute = `"a";q=10;w=60`
	for _, row := range []struct {
		state, policy string
		wait          time.Duration
	}{
		{`"a";r=0;t=30`, perMinute, 30},
		{`"a";r=0;t=30`, "junk;;", 30},
		{`"a, b";t=30;r=0;note="r=9"`, "", 30},
		{`"a";r=9;t=30;note="a;r=0;b"`, perMinute, 0},
		{`"a";r=0`, perMinute, 60},
		{`"a";r=0;pk=:Qg==:`, `"a";q=9;w=90;pk=:QQ==:, "a";q=5;w=20;pk=:Qg==:`, 20},
		{`"a";r=0;t=10, "b";r=0;t=30`, "", 30},
		{`"a";r=0;t=10, "day";r=0;t=40000`, perMinute + `, "day";q=1000;w=86400`, 10},
		{`"a";r=0;t=10, "day";r=999999999999999;t=40000`, "", 10},

		// What is malformed is ignored whole.
		{`"a";r=0;t=30, "b`, perMinute, 0},
		{`"a";r=0;t=30,`, perMinute, 0},
		{`"a" ; r=0; t=30`, perMinute, 0},
		{`"a";r=0;t=30, "b";t=1`, perMinute, 0},
		{`"a";r=0;t="30"`, perMinute, 0},
		{`"a";r=0.0;t=30`, perMinute, 0},
		{`("a");r=0;t=30`, perMinute, 0},
		{`a;r=0;t=30`, perMinute, 0},
		{`"a";r=-1;t=9`, perMinute, 0},
		{`"a";r=0;t=-9`, perMinute, 0},
		{`"a";r=0;t=99999999999999999999`, perMinute, 0},
		{"limit=10, remaining=0, reset=9", perMinute, 0},
		// And so is what cannot be true.
		{`"a";r=0;t=1797240602`, "", 0},
		{`"a";r=0;t=300`, perMinute, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, s := mocked(t, stating(row.state, row.policy))
			for range 2 {
				testkit.Send(t, client, testkit.Welcome())
			}
			assert.Equal(t, row.wait*time.Second, s.times[1].Sub(s.times[0]), row.state) //nolint:durationcheck // The table is in seconds.
		})
	}
}

func TestRetryAfter_WinsOverRateLimit(t *testing.T) {
	for _, refusal := range []answer{coded(429, "E01003"), coded(503, "E01033")} {
		for header, want := range map[string]time.Duration{"0": 0, "2": 2 * time.Second} {
			for _, state := range []string{`"a";r=0;t=300`, `"a";r=0;t=1`} {
				synctest.Test(t, func(t *testing.T) {
					refusal.header = []string{"Retry-After", header, "RateLimit", state}
					client, s := mocked(t, refusal, answer{202, acceptedBody, nil})
					testkit.Send(t, client, testkit.Welcome())
					assert.WithinRange(t, s.times[1], s.times[0].Add(want), s.times[0].Add(want+600*time.Millisecond))
				})
			}
		}
	}
}

func TestRateLimit_WithNoResetStillPaces(t *testing.T) {
	reset := regexp.MustCompile(`;t=\d+`)
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithHTTPClient(&http.Client{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
			recorder := httptest.NewRecorder()
			srv.ServeHTTP(recorder, r)
			recorder.Header().Set("RateLimit", reset.ReplaceAllString(recorder.Header().Get("RateLimit"), ""))
			time.Sleep(4 * time.Second)
			return recorder.Result(), nil
		})}))
		start := time.Now()
		flood(t, 40, 1, client)
		assert.Zero(t, refusals(srv))
		assert.Less(t, time.Since(start), 4*time.Minute, "a window counts from its first answer, and not from its last")
	}, tenAMinute)
}

func TestRateLimit_OfOnePartitionHoldsUpNoOther(t *testing.T) {
	spent, ample := stating(`"a";r=0;t=30;pk=:QQ==:`, ""), stating(`"a";r=9;t=30;pk=:Qg==:`, "")
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, ample, spent, ample, spent)
		for _, path := range []string{"/v1/ample", "/v1/spent", "/v1/ample", "/v1/spent"} {
			require.NoError(t, client.Post(t.Context(), path, nil, nil))
		}
		assert.Equal(t, []time.Duration{0, 30 * time.Second}, []time.Duration{s.times[2].Sub(s.times[0]), s.times[3].Sub(s.times[0])})
	})

	// Where the partition goes by the recipient, say, the client cannot tell which one a call will meet.
	refused := coded(429, "E01003", append(spent.header, "Retry-After", "30")...)
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, ample, spent, refused, ample)
		for range 4 {
			_ = client.Post(t.Context(), "/v1/things", nil, nil, option.WithMaxRetries(0))
		}
		require.Equal(t, 4, s.count())
		assert.Zero(t, time.Since(s.times[0]))
	})
}

func FuzzRateLimitHeaders(f *testing.F) {
	f.Add(`"a";r=0;t=17, "b";r=3;t=1;pk=:QQ==:`, `"a";q=10;w=60;qu="requests"`)
	f.Add(`"a";r=0;t=2147483647`, `"a";q=1;w=2147483647`)
	f.Add(`%"a";r=@0`, `("a");q=?1`)
	f.Fuzz(func(t *testing.T, state, policy string) {
		synctest.Test(t, func(t *testing.T) {
			client, s := mocked(t, stating(state, policy))
			for range 2 {
				testkit.Send(t, client, testkit.Welcome(), option.WithMaxElapsed(0))
			}
			assert.LessOrEqual(t, time.Since(s.times[0]), 10*time.Minute)
		})
	})
}
