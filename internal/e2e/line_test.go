package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestLine_ThatNeverMovesIsLeftAtTheTimeLimit(t *testing.T) {
	spent := []string{"RateLimit", `"email_send";r=0;t=60`, "RateLimit-Policy", `"email_send";q=10;w=60`}
	for name, answers := range map[string][]answer{
		"always 429":              {{202, acceptedBody, nil}, coded(429, "E01003", "Retry-After", "60")},
		"always 429, with quota":  {{202, acceptedBody, spent}, coded(429, "E01003", append(spent, "Retry-After", "60")...)},
		"r=0, and then an outage": {{202, acceptedBody, spent}, {}},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: answers}
			client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
				time.Sleep(5 * time.Second)
				return s.RoundTrip(r)
			}))
			testkit.Send(t, client, testkit.Welcome())
			start := time.Now()
			assert.NotContains(t, sendMany(t.Context(), client, 1000, 1000), nil)
			assert.LessOrEqual(t, time.Since(start), 2*time.Minute+20*time.Second, name) // with a last attempt, and a last look
		})
	}
}

func TestLine_SharesAQuotaWithOtherClients(t *testing.T) {
	const clients, sends = 4, 5000
	// Each client starts later than the one before, and is further from Bird.
	for _, row := range []struct {
		goroutines       int
		later, distanced time.Duration
	}{{1, 300 * time.Millisecond, 0}, {50, 300 * time.Millisecond, 0}, {1250, 0, 20 * time.Millisecond}} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			start := time.Now()
			var machines sync.WaitGroup
			for i := range clients {
				client := newClient(t, srv.URL, transportFunc(func(r *http.Request) (*http.Response, error) {
					oneWay, recorder := time.Duration(i)*row.distanced, httptest.NewRecorder()
					time.Sleep(oneWay)
					srv.ServeHTTP(recorder, r)
					time.Sleep(oneWay)
					return recorder.Result(), nil
				}))
				machines.Go(func() {
					errs := sendMany(t.Context(), client, sends/clients, row.goroutines)
					assert.Zero(t, len(slices.DeleteFunc(errs, func(err error) bool { return err == nil })), "%v", row)
				})
				time.Sleep(row.later)
			}
			machines.Wait()
			assert.Equal(t, sends, len(srv.Emails()))
			assert.Less(t, time.Since(start), 4*time.Minute+10*time.Second)
		}, birdtest.WithQuota("email_send", 1000, time.Minute))
	}
}

func TestLine_IsNotHeldUpByCallsUnderAnotherCap(t *testing.T) {
	left := []string{"RateLimit", `"email_send";r=5;t=60`}
	for _, capHeader := range [][]string{left, nil} {
		synctest.Test(t, func(t *testing.T) {
			capped := &script{answers: []answer{coded(429, "E09999", append(capHeader, "Retry-After", "50")...)}}
			healthy := &script{answers: []answer{{202, acceptedBody, left}}}
			client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
				if strings.HasPrefix(r.Header.Get("Idempotency-Key"), "capped") {
					return capped.RoundTrip(r)
				}
				return healthy.RoundTrip(r)
			}))
			testkit.Send(t, client, testkit.Welcome())
			var calls sync.WaitGroup
			for range 20 {
				calls.Go(func() {
					_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("capped"))
					assert.ErrorIs(t, err, bird.ErrRateLimited)
				})
				synctest.Wait()
			}
			start := time.Now()
			testkit.Send(t, client, testkit.Welcome())
			assert.Zero(t, time.Since(start))
			calls.Wait()
		})
	}
}

func TestRetryAfter_SpreadsTheRetriesAboveIt(t *testing.T) {
	for _, status := range []int{503, 429} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: append(slices.Repeat([]answer{coded(status, "E01033", "Retry-After", "10")}, 500), answer{202, acceptedBody, nil})}
			client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
				defer time.Sleep(time.Duration(s.count()+1) * time.Microsecond)
				return s.RoundTrip(r)
			}))
			assert.Equal(t, make([]error, 500), sendMany(t.Context(), client, 500, 500))
			perTenth := map[time.Duration]int{}
			for _, at := range s.times[500:] {
				assert.WithinRange(t, at, s.times[0].Add(10*time.Second), s.times[0].Add(13*time.Second))
				tenth := at.Sub(s.times[0]).Truncate(100 * time.Millisecond)
				perTenth[tenth]++
				assert.Less(t, perTenth[tenth], 100)
			}
		})
	}
}
