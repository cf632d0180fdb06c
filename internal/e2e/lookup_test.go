package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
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

const lag = 1500 * time.Millisecond

var (
	lookFirst   = option.WithLookupBeforeResend(lag)
	weakReading = []birdtest.Option{birdtest.WithWeakIdempotency(), birdtest.WithListLag(time.Second)}
)

// spoilSends gives the faults to the next POSTs, and leaves reads alone.
func spoilSends(srv *birdtest.Server, faults ...birdtest.Fault) {
	var mu sync.Mutex
	srv.SetFaults(func(r birdtest.Request) (fault birdtest.Fault) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost && len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
}

func reads(srv *birdtest.Server) int { return len(srv.Requests()) - len(posts(srv)) }

func TestLookup_FindsWhatBirdRanAndForgot(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(lookFirst)
		spoilSends(srv, birdtest.StatusAfter(500), birdtest.StatusAfter(500), birdtest.StatusAfter(500), birdtest.StatusAfter(500))
		var resp bird.Response
		msg, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithResponseInto(&resp))
		require.NoError(t, err)
		assert.Equal(t, []bool{true, false}, []bool{resp.Reconciled, resp.PossibleDuplicate})
		assert.Equal(t, resp.IdempotencyKey, msg.Reference)
		assert.Equal(t, 1, resp.Attempts)

		batch, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(3))
		require.NoError(t, err)
		var raw struct{ ID string }
		require.NoError(t, client.Submit(t.Context(), prepare(t, client, testkit.Welcome()), &raw))
		last, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(0))
		require.NoError(t, err, "a look-up uses no retries")
		got := []string{msg.ID, batch.Data[0].ID, batch.Data[1].ID, batch.Data[2].ID, raw.ID, last.ID}
		assert.Equal(t, emailIDs(srv), got)
		assert.Len(t, posts(srv), 4)

		before := reads(srv)
		testkit.Send(t, client, testkit.Welcome())
		assert.Equal(t, before, reads(srv), "a send that succeeds at once reads nothing")
	}, weakReading...)
}

func TestLookup_ResendsOnlyAfterTheLag(t *testing.T) {
	for fault, want := range map[birdtest.Fault]time.Duration{
		birdtest.DropBefore(): lag, birdtest.StatusBefore(500): lag,
		birdtest.StallBefore(): 30*time.Second + lag, birdtest.StatusBefore(504): 30*time.Second + lag,
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			spoilSends(srv, fault)
			var resp bird.Response
			testkit.Send(t, srv.Client(lookFirst, option.WithTimeout(time.Second)), testkit.Welcome(), option.WithResponseInto(&resp))
			requests := srv.Requests()
			look, resend := requests[len(requests)-2], requests[len(requests)-1]
			assert.Equal(t, http.MethodGet, look.Method)
			assert.Equal(t, want, look.Time.Sub(requests[0].Time), fault.String())
			assert.Equal(t, requests[0].Key, resend.Key)
			assert.Len(t, posts(srv), 2)
			assert.Equal(t, []bool{false, false}, []bool{resp.Reconciled, resp.PossibleDuplicate})
		}, weakReading...)
	}
}

func TestLookup_WaitsOutARunThatIsStillGoing(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		op := prepare(t, srv.Client(lookFirst), testkit.Welcome())
		spoilSends(srv, birdtest.Slow(25*time.Second))
		require.Error(t, srv.Client(option.WithTimeout(time.Second), option.WithMaxRetries(0)).Submit(t.Context(), op, nil))

		start := time.Now()
		require.NoError(t, srv.Client(lookFirst).Submit(t.Context(), reloaded(t, op), nil))
		require.Len(t, posts(srv), 2, "E01004 is not polled without a look-up")
		assert.Equal(t, http.StatusConflict, posts(srv)[1].Status)
		assert.Equal(t, lag, posts(srv)[1].Time.Sub(start), "another process's doubt counts from now")
		assert.Len(t, srv.Emails(), 1)
	}, weakReading...)
}

func TestLookup_ResendsNothingIfTheListCannotBeRead(t *testing.T) {
	for status, atMost := range map[int]time.Duration{403: time.Second, 502: 2*time.Minute + 2*time.Second} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.DropAfter())
			srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.StatusBefore(status) })
			start := time.Now()
			_, err := srv.Client(lookFirst).Email.Send(t.Context(), testkit.Welcome())
			assert.Equal(t, unknown, bird.OutcomeOf(err))
			assert.ErrorContains(t, err, fmt.Sprint("list could not be read: ", status))
			assert.NotContains(t, err.Error(), "not_executed")
			assert.Len(t, posts(srv), 1)
			assert.LessOrEqual(t, time.Since(start), atMost)
		})
	}
}

func TestLookup_ResendsNothingOfABatchThatIsPartlyListed(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		batch := testkit.BatchOf(3)
		batch.Messages[1].Reference = "news/1"
		testkit.Send(t, srv.Client(), batch.Messages[1])
		spoilSends(srv, birdtest.DropBefore())
		_, err := srv.Client(lookFirst).Email.SendBatch(t.Context(), batch, option.WithIdempotencyKey("news/1"))
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "do not prove all of it")
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestLookup_LeavesToTheKeyWhatItCannotProve(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, own := srv.Client(lookFirst), testkit.Welcome()
		own.Reference = "order 1"
		spoilSends(srv, birdtest.DropAfter(), birdtest.Fault{}, birdtest.StatusAfter(500))
		var call, email bird.Response
		_, err := client.Voice.Calls.Create(t.Context(), testkit.Reminder(), option.WithResponseInto(&call))
		require.NoError(t, err)
		testkit.Send(t, client, own, option.WithResponseInto(&email))
		assert.Zero(t, reads(srv))
		assert.False(t, call.PossibleDuplicate, "it was replayed")
		assert.True(t, email.PossibleDuplicate)
		assert.Len(t, srv.Emails(), 2)
	}, weakReading...)
}

func TestLookup_ManyAtOnceShareTheirPages(t *testing.T) {
	const sends = 600
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			if r.Method == http.MethodPost {
				return birdtest.StatusAfter(500)
			}
			return birdtest.Slow(50 * time.Millisecond)
		})
		errs := sendMany(t.Context(), srv.Client(lookFirst), sends, sends)
		assert.Equal(t, make([]error, sends), errs)
		assert.Len(t, posts(srv), sends)
		assert.Less(t, reads(srv), 60)
	}, append(weakReading, birdtest.WithQuota("list", 20, time.Minute))...)
}

func recipient(i int) string { return fmt.Sprintf("user%d@acme.dev", i) }

// sendMany sends one email to each of n recipients, and returns the errors.
func sendMany(ctx context.Context, client *bird.Client, n, goroutines int) []error {
	errs := make([]error, n)
	var senders sync.WaitGroup
	for first := range goroutines {
		senders.Go(func() {
			for i := first; i < n; i += goroutines {
				_, errs[i] = client.Email.Send(ctx, testkit.WelcomeTo(recipient(i)))
			}
		})
	}
	senders.Wait()
	return errs
}

func TestLookup_1500SendsOnTheWeakReading(t *testing.T) {
	for seed, goroutines := range []int{20, 150, 1500} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			errs := sendMany(t.Context(), srv.Client(lookFirst, option.WithTimeout(time.Second)), 1500, goroutines)
			acceptances, failures := map[string]int{}, 0
			for _, email := range srv.Emails() {
				acceptances[email.To[0]]++
			}
			for i, err := range errs {
				assert.True(t, truthful(bird.OutcomeOf(err), acceptances[recipient(i)]), "%d acceptances, but %v", acceptances[recipient(i)], err)
				if err != nil {
					failures++
				}
			}
			t.Logf("%d goroutines: %d failures, %d reads", goroutines, failures, reads(srv))
			assert.LessOrEqual(t, failures, 7)
		}, append(weakReading, birdtest.WithRandomFaults(uint64(seed), 0.3))...)
	}
}

func TestLookup_AnswersThroughRoundTripper(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		spoilSends(srv, birdtest.StatusAfter(500))
		body := `{"from":"a@acme.dev","to":["b@acme.dev"],"subject":"Hi","text":"Hi","reference":"k"}`
		status, answer, err := through(t, srv.Client(lookFirst), srv.URL+"/v1/email/messages", http.Header{"Idempotency-Key": {"k"}}, strings.NewReader(body))
		require.NoError(t, err)
		assert.Equal(t, http.StatusAccepted, status)
		require.Len(t, srv.Emails(), 1)
		assert.Contains(t, answer, srv.Emails()[0].ID)
	}, weakReading...)
}

func TestWithoutResend_StopsAtTheFirstDoubt(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithoutResend(), lookFirst)
		srv.Inject(birdtest.Unavailable(), birdtest.RateLimited(0), birdtest.StatusAfter(500))
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "WithoutResend")
		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), testkit.Failure(t, err).Operation(), nil)))
		require.Len(t, srv.Requests(), 3)
		assert.NotEmpty(t, srv.Requests()[2].Key)

		srv.Inject(birdtest.DropBefore())
		_, err = client.Email.ListPage(t.Context(), bird.EmailListParams{})
		assert.NoError(t, err, "reads are still retried")
	}, weakReading...)
}

func TestWithoutResend_StopsNetHTTPsOwnResend(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client(option.WithoutResend())
	for round := 1; round <= 20; round++ {
		together(t, srv, client, 2)
		srv.Inject(birdtest.DropAfter())
		assert.Equal(t, unknown, bird.OutcomeOf(client.Email.Cancel(t.Context(), "em_1")))
		require.Len(t, posts(srv), 3*round)
	}
}

func TestStoredRefusal_SettlesDoubtAfterAClearLookup(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(lookFirst)
		spoilSends(srv, birdtest.DropBefore(), birdtest.StoredRefusal(402))
		op := prepare(t, client, testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), op, nil)))
		assert.Equal(t, rejected, bird.OutcomeOf(client.Submit(t.Context(), op, nil)))
		assert.Empty(t, srv.Emails())
	}, weakReading...)
}

func TestLookup_ResendsNothingAfterAScanThatDidNotReachTheDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sends, pages := &script{answers: []answer{coded(500, "E09999")}}, 0
		client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost {
				return sends.RoundTrip(r)
			}
			pages++
			recorder := httptest.NewRecorder()
			fmt.Fprintf(recorder, `{"data":[{"id":"em_%d","reference":"other","created_at":%q}],"next_cursor":"%[1]d"}`, pages, time.Now().Format(time.RFC3339))
			return recorder.Result(), nil
		}), lookFirst)
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "recent messages")
		assert.Equal(t, 1, sends.count())
	})
}

func TestLookup_SharesNoPageBetweenWorkspaces(t *testing.T) {
	const each = 8
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			if r.Method == http.MethodPost {
				return birdtest.StatusAfter(500)
			}
			return birdtest.Slow(200 * time.Millisecond) // so that the look-ups overlap
		})
		client := srv.Client(lookFirst)
		var senders sync.WaitGroup
		for i := range 3 * each {
			key := fmt.Sprint("k", i)
			header := []http.Header{
				{"Authorization": {"Bearer bk_us1_other"}},
				{"Authorization": {"Bearer bm_us1_master"}, "X-Workspace-Id": {"ws_a"}},
				{"Authorization": {"Bearer bm_us1_master"}, "X-Workspace-Id": {"ws_b"}},
			}[i%3]
			header.Set("Idempotency-Key", key)
			senders.Go(func() {
				body := `{"from":"a@acme.dev","to":["b@acme.dev"],"subject":"Hi","text":"Hi","reference":"` + key + `"}`
				status, _, err := through(t, client, srv.URL+"/v1/email/messages", header, strings.NewReader(body))
				assert.NoError(t, err)
				assert.Equal(t, http.StatusAccepted, status)
			})
		}
		senders.Wait()
		assert.Len(t, srv.Emails(), 3*each)
	}, weakReading...)
}
