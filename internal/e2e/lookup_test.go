package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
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

func reads(srv *birdtest.Server) int { return len(srv.Requests()) - len(posts(srv)) }

func TestLookup_FindsWhatBirdRanAndForgot(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		srv.Inject(birdtest.StatusAfter(500), birdtest.StatusAfter(500), birdtest.StatusAfter(500), birdtest.StatusAfter(500))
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

func TestStrict_ResendsOnlyAfterTheLag(t *testing.T) {
	for fault, want := range map[birdtest.Fault]time.Duration{
		birdtest.DropBefore(): lag, birdtest.StatusBefore(500): lag,
		birdtest.StallBefore(): 30*time.Second + lag, birdtest.StatusBefore(504): 30*time.Second + lag,
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(fault)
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

func TestStrict_WaitsOutARunThatIsStillGoing(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		op := prepare(t, srv.Client(lookFirst), testkit.Welcome())
		storedBefore := reloaded(t, op)
		srv.Inject(birdtest.Slow(25 * time.Second))
		require.Error(t, srv.Client(option.WithTimeout(time.Second), option.WithMaxRetries(0), option.WithoutLookup()).Submit(t.Context(), op, nil))

		start := time.Now()
		require.NoError(t, srv.Client(lookFirst).Submit(t.Context(), storedBefore, nil))
		require.Len(t, posts(srv), 2, "E01004 is not polled without a look-up")
		assert.Equal(t, http.StatusConflict, posts(srv)[1].Status)
		assert.Equal(t, lag, posts(srv)[1].Time.Sub(start), "another process's doubt counts from now")
		assert.Len(t, srv.Emails(), 1)
	}, weakReading...)
}

func TestStrict_ResendsNothingIfTheListCannotBeRead(t *testing.T) {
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
		testkit.Send(t, srv.Client(), batch.Messages[1], option.WithoutLookup())
		srv.Inject(birdtest.DropBefore())
		_, err := srv.Client().Email.SendBatch(t.Context(), batch, option.WithIdempotencyKey("news/1"))
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "no proof of all of it")
		assert.Len(t, srv.Emails(), 1)
	})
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
		errs := sendMany(t.Context(), srv.Client(), sends, sends)
		assert.Equal(t, make([]error, sends), errs)
		assert.Len(t, posts(srv), sends)
		assert.Less(t, reads(srv), 60)
	}, append(weakReading, birdtest.WithQuota("list", 20, time.Minute))...)
}

// sendMany sends one email to each of n recipients, and returns the errors.
func sendMany(ctx context.Context, client *bird.Client, n, goroutines int) []error {
	errs := make([]error, n)
	var senders sync.WaitGroup
	for first := range goroutines {
		senders.Go(func() {
			for i := first; i < n; i += goroutines {
				_, errs[i] = client.Email.Send(ctx, testkit.WelcomeTo(testkit.Recipient(i)))
			}
		})
	}
	senders.Wait()
	return errs
}

func TestLookup_AnswersThroughRoundTripper(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusAfter(500))
		body := `{"from":"a@acme.dev","to":["b@acme.dev"],"subject":"Hi","text":"Hi","reference":"k"}`
		status, answer, err := through(t, srv.Client(), srv.URL+"/v1/email/messages", http.Header{"Idempotency-Key": {"k"}}, strings.NewReader(body))
		require.NoError(t, err)
		assert.Equal(t, http.StatusAccepted, status)
		require.Len(t, srv.Emails(), 1)
		assert.Contains(t, answer, srv.Emails()[0].ID)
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
		client := srv.Client()
		srv.Inject(birdtest.DropBefore(), birdtest.StoredRefusal(402))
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
		}))
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "recent messages")
		assert.Equal(t, 1, sends.count())
	})
}

// Each workspace has a stand-in of its own. A page of one that is taken for another's clears a message that went.
func TestLookup_SharesNoPageBetweenWorkspaces(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, own *birdtest.Server) {
		tenants := []http.Header{
			{"Authorization": {"Bearer bk_us1_other"}},
			{"Authorization": {"Bearer bm_us1_master"}, "X-Workspace-Id": {"ws_a"}},
			{"Authorization": {"Bearer bm_us1_master"}, "X-Workspace-Id": {"ws_b"}},
		}
		nameOf := func(h http.Header) string { return h.Get("Authorization") + h.Get("X-Workspace-Id") }
		servers := map[string]*birdtest.Server{}
		for _, header := range tenants {
			servers[nameOf(header)] = birdtest.New(t, append(weakReading, birdtest.InMemory())...)
		}
		client := newClient(t, own.URL, transportFunc(func(r *http.Request) (*http.Response, error) {
			return cmp.Or(servers[nameOf(r.Header)], own).HTTPClient().Transport.RoundTrip(r)
		}))

		var senders sync.WaitGroup
		own.Inject(birdtest.DropBefore())
		senders.Go(func() { assert.NoError(t, errorOf(client.Email.Send(t.Context(), testkit.Welcome()))) })
		for _, header := range tenants {
			servers[nameOf(header)].Inject(birdtest.StatusAfter(500))
			header.Set("Idempotency-Key", "k")
			senders.Go(func() {
				body := `{"from":"a@acme.dev","to":["b@acme.dev"],"subject":"Hi","text":"Hi","reference":"k"}`
				_, answer, err := through(t, client, own.URL+"/v1/email/messages", header, strings.NewReader(body))
				assert.NoError(t, err)
				assert.Contains(t, answer, servers[nameOf(header)].Emails()[0].ID)
			})
		}
		senders.Wait()
		for name, srv := range servers {
			assert.Len(t, posts(srv), 1, name)
			assert.NotZero(t, reads(srv), name)
		}
	})
}

func TestWithoutResend_NeverResendsButCanFindProof(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithoutResend())
		srv.Inject(birdtest.Unavailable(), birdtest.RateLimited(0), birdtest.DropBefore())
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "WithoutResend")
		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), testkit.Failure(t, err).Operation(), nil)))
		require.Len(t, posts(srv), 3)

		srv.Inject(birdtest.StatusAfter(500))
		assert.Equal(t, []string{testkit.Send(t, client, testkit.Welcome()).ID}, emailIDs(srv))

		srv.Inject(birdtest.DropBefore())
		_, err = client.Email.ListPage(t.Context(), bird.EmailListParams{})
		assert.NoError(t, err, "reads are still retried")
	}, weakReading...)
}

func TestLookup_WaitsFiveSecondsOrUntilTheLastTenthOfItsTime(t *testing.T) {
	const s = time.Second
	for _, row := range []struct {
		fault              birdtest.Fault
		deadline, resentAt time.Duration
		possibleDuplicate  bool
	}{
		{birdtest.DropBefore(), time.Hour, 5 * s, false}, {birdtest.StatusBefore(500), 10 * s, 5 * s, false},
		{birdtest.StatusBefore(504), time.Hour, 35 * s, false}, {birdtest.StallBefore(), time.Hour, 65 * s, false},
		{birdtest.DropBefore(), 4 * s, 3 * s, true}, {birdtest.StallBefore(), 20 * s, 18 * s, true}, {birdtest.StallBefore(), 5 * s, 4 * s, true},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(row.fault)
			var resp bird.Response
			require.NoError(t, errorOf(srv.Client().Email.Send(within(t, row.deadline), testkit.Welcome(), option.WithResponseInto(&resp))))
			sends := posts(srv)
			assert.Equal(t, row.resentAt, sends[1].Time.Sub(sends[0].Time), "%+v", row)
			assert.Equal(t, row.possibleDuplicate, resp.PossibleDuplicate, "%+v", row)
		}, weakReading...)
	}
}

func TestAttempt_GetsAllOfADeadlineIfItCannotBeRetried(t *testing.T) {
	for i, opt := range []option.RequestOption{option.WithTimeout(time.Minute), option.WithMaxRetries(0), option.WithoutResend(), option.WithoutIdempotencyKey()} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.Slow(9 * time.Second))
			assert.NoError(t, errorOf(srv.Client().Email.Send(within(t, 10*time.Second), testkit.Welcome(), opt)), i)
			assert.Len(t, srv.Requests(), 1, i)
		})
	}
}

func TestAttempt_ASlowUploadIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{answers: []answer{{202, acceptedBody, nil}}}
		client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
			trace := httptrace.ContextClientTrace(r.Context())
			trace.GotConn(httptrace.GotConnInfo{})
			time.Sleep(12 * time.Second)
			trace.WroteRequest(httptrace.WroteRequestInfo{})
			time.Sleep(3900 * time.Millisecond)
			if err := r.Context().Err(); err != nil {
				return nil, err
			}
			return s.RoundTrip(r)
		}))
		assert.NoError(t, errorOf(client.Email.Send(within(t, 20*time.Second), testkit.Welcome())))
	})
}

func TestUnmarked_IsResentByKeyWhileAReplayCanSettleIt(t *testing.T) {
	for name, send := range unmarkedSends {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client(option.WithTimeout(time.Second))
			srv.Inject(birdtest.DropAfter())
			require.NoError(t, send(t, srv, client), name)
			srv.Inject(birdtest.Slow(25 * time.Second))
			require.NoError(t, send(t, srv, client), name)
			assert.Zero(t, reads(srv), name)

			time.Sleep(10 * time.Second)
			srv.Inject(birdtest.StatusBefore(502))
			require.NoError(t, send(t, srv, client), "%s: those before are too old to be look-alikes", name)

			time.Sleep(10 * time.Second)
			srv.Inject(birdtest.Slow(32 * time.Second)) // which outlasts its lock
			assert.Equal(t, unknown, bird.OutcomeOf(send(t, srv, client)), name)
			time.Sleep(time.Minute)
			assert.Equal(t, 4, executions(srv), name)
		}, weakReading...)
	}
}

func TestLookup_TakesARowWithoutMetadataForTheMarkShortOfProof(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := rewriting(t, srv, func(_ http.Header, page string) string { return strings.ReplaceAll(page, `"metadata"`, `"not_here"`) })
		email := testkit.Welcome()
		email.Reference = "order 1"
		srv.Inject(birdtest.StatusAfter(500))
		_, err := client.Email.Send(t.Context(), email)
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		require.Len(t, srv.Emails(), 1)
		assert.ErrorContains(t, err, srv.Emails()[0].ID)
	}, weakReading...)
}

func TestLookup_NeverResendsWhatTheListHasShown(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		op := prepare(t, srv.Client(), testkit.Welcome())
		srv.Inject(birdtest.StatusAfter(500))
		require.NoError(t, srv.Client().Submit(t.Context(), op, nil))
		for _, status := range []int{403, 500} {
			spoilReads(srv, birdtest.StatusBefore(status))
			assert.Equal(t, unknown, bird.OutcomeOf(srv.Client().Submit(t.Context(), reloaded(t, op), nil)))
		}
		assert.Len(t, posts(srv), 1)
	}, weakReading...)
}

func TestLookup_ResendsNothingWhileTheListIsOutOfQuota(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		require.NoError(t, errorOf(srv.Client().Email.ListPage(t.Context(), bird.EmailListParams{})))
		client, start := srv.Client(), time.Now()
		srv.Inject(birdtest.StatusAfter(500), birdtest.StatusAfter(500))
		_, err := client.Email.Send(within(t, 10*time.Second), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		testkit.Send(t, client, testkit.Welcome())
		assert.InDelta(t, 60, time.Since(start).Seconds(), 2)
		assert.Len(t, posts(srv), 2)
	}, append(weakReading, birdtest.WithQuota("list", 1, time.Minute))...)
}

func TestLookup_FindsWhatWentAfterItsCopyWasStored(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		// A process that dies after the attempt leaves only the copy that it stored before.
		op := prepare(t, client, testkit.Welcome(), option.WithIdempotencyKey("receipt/1"))
		stored := reloaded(t, op)
		lose(t, srv, op, birdtest.StatusAfter(500))
		time.Sleep(10 * time.Second)
		require.NoError(t, client.Submit(t.Context(), stored, nil))
		assert.Len(t, srv.Emails(), 1)
	}, weakReading...)
}

func TestLookup_UsesFiltersDuringABroadcast(t *testing.T) {
	const calls = 10
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, errs := srv.Client(), make([]error, calls)
		srv.Inject(slices.Repeat([]birdtest.Fault{birdtest.StatusAfter(500), birdtest.DropBefore()}, calls/2)...)
		var senders sync.WaitGroup
		for i := range errs {
			senders.Go(func() {
				errs[i] = errorOf(client.Email.Send(t.Context(), testkit.WelcomeTo(testkit.Recipient(1000+i))))
			})
		}
		time.Sleep(time.Millisecond)
		for range 30 {
			require.NoError(t, errorOf(srv.Client().Email.SendBatch(t.Context(), testkit.BatchOf(100))))
		}
		senders.Wait()
		assert.Equal(t, make([]error, calls), errs)
		assert.Len(t, srv.Emails(), 3000+calls)
		assert.Less(t, reads(srv), 5*calls)
	}, append(weakReading, birdtest.WithQuota("list", 150, time.Minute))...)
}

func TestLookup_TwoWorkersWithOneKeySendOnce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.Slow(20 * time.Second))
		var workers sync.WaitGroup
		for i := range 2 {
			workers.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Second)
				assert.NoError(t, errorOf(srv.Client().Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("k"))))
			})
		}
		workers.Wait()
		assert.Len(t, posts(srv), 2)
		assert.Len(t, srv.Emails(), 1)
	}, weakReading...)
}
