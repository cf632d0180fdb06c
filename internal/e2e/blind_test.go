package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// These tests are of the one rule: what may have gone is resent only straight after a reading
// of the list that lacks it.

// hasSent returns a client that has had an acceptance, too long ago for a witness.
func hasSent(t *testing.T, srv *birdtest.Server) *bird.Client {
	t.Helper()
	client := srv.Client()
	require.NoError(t, ways[0].send(t.Context(), client, -1))
	time.Sleep(5 * time.Minute)
	return client
}

// copies counts the messages that the i-th person got.
func copies(srv *birdtest.Server, i int) (n int) {
	for _, email := range srv.Emails() {
		if email.To[0] == testkit.Recipient(i) {
			n++
		}
	}
	for _, text := range append(srv.SMS(), srv.WhatsApp()...) {
		if text.To == number(i) {
			n++
		}
	}
	return n
}

func TestRule_AListThatIsDownIsNoReasonToResend(t *testing.T) {
	for _, w := range ways {
		for _, reads := range []birdtest.Fault{birdtest.StatusBefore(500), birdtest.DropBefore(), birdtest.StallBefore(), birdtest.CutBody(), birdtest.RateLimited(0)} {
			forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
				client := hasSent(t, srv)
				mended := time.Now().Add(time.Minute)
				srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
					switch {
					case r.Time.After(mended):
						return birdtest.Fault{}
					case r.Method == http.MethodGet:
						return reads
					}
					return birdtest.StatusAfter(500)
				})
				assert.NoError(t, w.send(t.Context(), client, 0), "%s, %v", w.name, reads)
				assert.Equal(t, 1, copies(srv, 0), "%s, %v", w.name, reads)
			})
		}
	}
}

func TestRule_GivesUpOnAListThatStaysDown(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client := hasSent(t, srv)
		spoilReads(srv, birdtest.StatusBefore(503))
		srv.Inject(birdtest.DropBefore())
		start := time.Now()
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxElapsed(time.Hour), option.WithBackoff(time.Second, 2*time.Second))
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.ErrorContains(t, err, "list could not be read: 503")
		assert.InDelta(t, 30, time.Since(start).Seconds(), 2)
		assert.Len(t, posts(srv), 2)
		assert.Less(t, reads(srv), 40)
	})
}

func TestRule_AListThatHasAnsweredStaysAList(t *testing.T) {
	for _, status := range []int{200, 401, 403, 404, 405} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			srv.Inject(birdtest.StatusAfter(500), birdtest.StatusAfter(500))
			require.NoError(t, ways[0].send(t.Context(), client, 0))
			spoilReads(srv, birdtest.StatusBefore(status))
			assert.Equal(t, unknown, bird.OutcomeOf(ways[0].send(t.Context(), client, 1)), status)
			assert.Equal(t, 1, copies(srv, 1), status)
		})
	}
}

func TestRule_OneBadReadOrASlowListMakesNoDuplicate(t *testing.T) {
	for name, row := range map[string]struct {
		first, rest birdtest.Fault
		deadline    time.Duration
	}{
		"one silent read":    {first: birdtest.StallBefore(), deadline: 3 * time.Second},
		"one page cut short": {first: birdtest.CutBody(), deadline: 3 * time.Second},
		"3.5 s a page":       {birdtest.Slow(3500 * time.Millisecond), birdtest.Slow(3500 * time.Millisecond), time.Minute},
		"20 s a page":        {birdtest.Slow(20 * time.Second), birdtest.Slow(20 * time.Second), time.Hour},
	} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := hasSent(t, srv)
			srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
				if r.Number == 3 {
					return row.first
				}
				return row.rest
			})
			srv.Inject(birdtest.StatusAfter(500))
			assert.NoError(t, ways[0].send(within(t, row.deadline), client, 0), name)
			time.Sleep(time.Minute)
			assert.Equal(t, 1, copies(srv, 0), name)
		})
	}
}

func TestRule_APageThatAProxyCutShortIsAFailedRead(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		var once sync.Once
		client := rewriting(t, srv, func(_ http.Header, page string) string {
			once.Do(func() { page = page[:len(page)/2] })
			return page
		})
		srv.Inject(birdtest.StatusAfter(500))
		require.NoError(t, ways[0].send(t.Context(), client, 0))
		assert.Equal(t, 1, copies(srv, 0))
	})
}

func TestRule_NoCallGoesByAnothersOptions(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client := hasSent(t, srv)
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			if r.Method == http.MethodGet {
				assert.Empty(t, r.Header.Get("X-Job"))
				return birdtest.Slow(400 * time.Millisecond)
			}
			return birdtest.StatusAfter(500)
		})
		var senders sync.WaitGroup
		for i := range 20 {
			ctx, opts := within(t, 3*time.Second), []option.RequestOption(nil)
			if i%2 == 0 {
				opts = append(opts, option.WithTimeout(100*time.Millisecond), option.WithHeader("X-Job", "hasty"))
			}
			senders.Go(func() {
				assert.NoError(t, errorOf(client.Email.Send(ctx, testkit.WelcomeTo(testkit.Recipient(i)), opts...)))
				assert.Equal(t, 1, copies(srv, i))
			})
		}
		senders.Wait()
	})
}

func TestRule_AResendThatHadToWaitLooksAgain(t *testing.T) {
	t.Run("for the quota", func(t *testing.T) {
		forgetful(t, 20*time.Second, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.StatusAfter(500))
			require.NoError(t, ways[0].send(t.Context(), srv.Client(), 0))
			assert.Len(t, posts(srv), 1)
		}, birdtest.WithQuota("email_send", 1, time.Minute))
	})
	t.Run("after a 429", func(t *testing.T) {
		forgetful(t, 20*time.Second, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.StatusAfter(500), birdtest.RateLimited(40*time.Second))
			require.NoError(t, ways[0].send(t.Context(), srv.Client(), 0))
			assert.Equal(t, 1, copies(srv, 0))
		})
	})
	t.Run("and keeps its turn if the list still lacks it", func(t *testing.T) {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			require.NoError(t, ways[0].send(t.Context(), client, 0))
			var senders sync.WaitGroup
			srv.Inject(birdtest.DropBefore())
			for i := 1; i <= 3; i++ {
				senders.Go(func() { assert.NoError(t, ways[0].send(t.Context(), client, i)) })
				time.Sleep(10 * time.Millisecond)
			}
			senders.Wait()
			requests := srv.Requests()
			for i, r := range requests {
				if r.Executed && strings.Contains(string(r.Body), testkit.Recipient(1)) {
					assert.Equal(t, http.MethodGet, requests[i-1].Method)
					assert.Equal(t, r.Time, requests[i-1].Time)
				}
			}
			assert.Len(t, srv.Emails(), 4)
		}, birdtest.WithQuota("email_send", 2, time.Minute))
	})
}

func job(ctx context.Context, client *bird.Client, i int, opts ...option.RequestOption) error {
	opts = append(opts, option.WithIdempotencyKey(fmt.Sprint("job/", i)))
	return errorOf(client.Email.Send(ctx, testkit.WelcomeTo(testkit.Recipient(i)), opts...))
}

func TestRule_JobsThatRunAgainAreEachLookedFor(t *testing.T) {
	const jobs = 200
	for _, together := range []bool{false, true} {
		forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
			since := option.WithInDoubtSince(time.Now())
			for i := range jobs {
				srv.Inject(birdtest.StatusAfter(500))
				require.Error(t, job(within(t, time.Millisecond), srv.Client(), i))
			}
			time.Sleep(time.Minute)
			spoilReads(srv, birdtest.Slow(20*time.Millisecond)) // in which those that come together gather
			client := srv.Client()
			var again sync.WaitGroup
			for i := range jobs {
				again.Go(func() { assert.NoError(t, job(t.Context(), client, i, since)) })
				if !together {
					again.Wait()
				}
			}
			again.Wait()
			assert.Len(t, posts(srv), jobs)
			if together {
				assert.Less(t, reads(srv), 25)
			}
		}, birdtest.WithQuota("list", 150, time.Minute))
	}
}

func TestRule_AJobThatIsBackAtOnceWaitsForTheList(t *testing.T) {
	forgetful(t, 2*time.Second, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		srv.Inject(birdtest.StatusAfter(500), birdtest.StatusAfter(500))
		require.Error(t, job(within(t, 100*time.Millisecond), client, 0))
		require.Error(t, job(within(t, 100*time.Millisecond), client, 1))

		var again sync.WaitGroup
		again.Go(func() { assert.NoError(t, job(t.Context(), srv.Client(), 0, option.WithInDoubtSince(start))) })
		again.Go(func() { assert.NoError(t, job(t.Context(), client, 1), "its client remembers the doubt") })
		again.Wait()
		assert.NoError(t, job(t.Context(), client, 1), "and that only the list knows of it")
		assert.Len(t, posts(srv), 2)
	})
}

func TestRule_AStoredCopyWaitsForAReading(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client, start := hasSent(t, srv), time.Now()
		for range 300 {
			require.NoError(t, client.Submit(t.Context(), reloaded(t, prepare(t, client, testkit.Welcome())), nil))
		}
		assert.Equal(t, 300, reads(srv))
		assert.InDelta(t, 110, time.Since(start).Seconds(), 20, "a backlog goes at the list's quota")

		spoilReads(srv, birdtest.StatusBefore(500))
		op := reloaded(t, prepare(t, client, testkit.Welcome()))
		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), op, nil)))
		require.Len(t, srv.Emails(), 301)
		op.InDoubtSince = time.Time{}
		assert.NoError(t, client.Submit(t.Context(), op, nil))
	}, birdtest.WithQuota("list", 150, time.Minute))
}

func TestRule_LookupsAndTheApplicationShareTheListsQuota(t *testing.T) {
	for _, processes := range []int{1, 10} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			ctx := within(t, 3*time.Minute)
			var workers sync.WaitGroup
			for range processes {
				workers.Go(func() {
					for client := srv.Client(); ctx.Err() == nil; {
						_ = client.Submit(ctx, reloaded(t, prepare(t, client, testkit.Welcome())), nil)
					}
				})
			}
			refused := 0
			for app := srv.Client(option.WithMaxRetries(0), option.WithoutPacing()); ctx.Err() == nil; time.Sleep(5 * time.Second) {
				if errors.Is(errorOf(app.Email.ListPage(t.Context(), bird.EmailListParams{})), bird.ErrRateLimited) {
					refused++
				}
			}
			workers.Wait()
			assert.LessOrEqual(t, refused, 3, "of 36 reads, beside %d processes", processes)
			assert.Greater(t, len(srv.Emails()), 300)
		}, birdtest.WithQuota("list", 150, time.Minute))
	}

	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client := hasSent(t, srv)
		ctx, stop := context.WithCancel(t.Context())
		var app sync.WaitGroup
		app.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, _ = client.Email.ListPage(ctx, bird.EmailListParams{})
			}
		})
		time.Sleep(10 * time.Second)
		var first sync.Once
		srv.SetFaults(func(r birdtest.Request) (fault birdtest.Fault) {
			if r.Method == http.MethodPost {
				first.Do(func() { fault = birdtest.DropBefore() })
			}
			return fault
		})
		assert.NoError(t, ways[0].send(t.Context(), client, 0), "beside an application that spends every window")
		stop()
		app.Wait()
	}, birdtest.WithQuota("list", 150, time.Minute))
}

func TestPossibleDuplicate_OutlastsTheReplayOfASecondRun(t *testing.T) {
	for _, stored := range []bool{false, true} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client(option.WithoutLookup())
			op := prepare(t, client, testkit.Welcome())
			srv.Inject(birdtest.StatusAfter(500), birdtest.DropAfter())
			if stored {
				require.Error(t, client.Submit(t.Context(), op, nil, option.WithMaxRetries(1)))
				op = reloaded(t, op)
			}
			var resp bird.Response
			require.NoError(t, client.Submit(t.Context(), op, nil, option.WithResponseInto(&resp)))
			require.Len(t, srv.Emails(), 2)
			assert.True(t, resp.Replayed)
			assert.True(t, resp.PossibleDuplicate)
		})
	}
}

func TestSubmit_StillLooksForAnExpiredKey(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		went, lost := prepare(t, client, testkit.Welcome()), prepare(t, client, testkit.Welcome())
		lose(t, srv, went, birdtest.StatusAfter(500))
		lose(t, srv, lost, birdtest.DropBefore())
		time.Sleep(4 * time.Hour)

		var msg bird.EmailMessage
		require.NoError(t, client.Submit(t.Context(), reloaded(t, went), &msg))
		assert.Equal(t, []string{msg.ID}, emailIDs(srv))
		err := client.Submit(t.Context(), reloaded(t, lost), nil)
		assert.ErrorIs(t, err, bird.ErrKeyExpired)
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.Len(t, posts(srv), 2)
	})
}

func TestVerify_SendsOneCode(t *testing.T) {
	both := bird.VerifyRecipient{PhoneNumber: testkit.Contact, Email: "ida@harbor.dev"}
	for _, fault := range []birdtest.Fault{birdtest.StatusAfter(500), birdtest.DropAfter().ForgettingKey(), birdtest.StallAfter().ForgettingKey()} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			srv.Inject(fault)
			require.NoError(t, errorOf(client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: both})))
			require.Len(t, srv.Codes(), 1, fault.String())

			srv.Inject(fault)
			_, err := client.Verify.NextChannel(t.Context(), bird.VerifyNextChannelParams{To: both})
			assert.ErrorIs(t, err, bird.ErrUnsafeToResend)
			assert.Equal(t, unknown, bird.OutcomeOf(err))
			assert.Len(t, srv.Codes(), 2, fault.String())
		})
	}

	for _, next := range []birdtest.Fault{birdtest.StallBefore(), birdtest.RateLimited(time.Minute)} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			srv.Inject(birdtest.StatusAfter(500), next, next, next)
			_, err := client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: testkit.Ida})
			require.ErrorIs(t, err, bird.ErrUnsafeToResend)
			time.Sleep(time.Minute)
			assert.ErrorIs(t, client.Submit(t.Context(), reloaded(t, testkit.Failure(t, err).Operation()), nil), bird.ErrUnsafeToResend)
			assert.Len(t, srv.Codes(), 1)
		})
	}

	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		op, err := srv.Client().Verify.PrepareCreate(bird.VerifyCreateParams{To: testkit.Ida})
		require.NoError(t, err)
		time.Sleep(5 * time.Minute)
		assert.NoError(t, srv.Client().Submit(t.Context(), reloaded(t, op), nil), "a copy that was stored before it was sent")
	})
}
