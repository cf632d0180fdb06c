package e2e_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jarcoal/httpmock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// These tests are of a client with no options, where Bird forgets keys. They run in virtual time.

var soak = flag.Bool("soak", false, "run TestDefault_* at their full size")

// forgetful runs test against a stand-in that forgets keys, and whose list lags.
func forgetful(t *testing.T, lag time.Duration, test func(*testing.T, *birdtest.Server), opts ...birdtest.Option) {
	t.Helper()
	testkit.Bubble(t, test, append(opts, birdtest.WithWeakIdempotency(), birdtest.WithListLag(lag))...)
}

func within(t *testing.T, d time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func number(i int) string { return fmt.Sprint("+1303", 5550000+i) }

// way is a way to send to the i-th person.
type way struct {
	name string
	send func(ctx context.Context, c *bird.Client, i int) error
}

func errorOf[T any](_ T, err error) error { return err }

var ways = []way{
	{"emails", func(ctx context.Context, c *bird.Client, i int) error {
		return errorOf(c.Email.Send(ctx, testkit.WelcomeTo(testkit.Recipient(i))))
	}},
	{"SMS", func(ctx context.Context, c *bird.Client, i int) error {
		sms := testkit.Pickup()
		sms.To, sms.Category = number(i), bird.CategoryAuthentication // whose text is masked
		return errorOf(c.SMS.Send(ctx, sms))
	}},
	{"WhatsApp messages", func(ctx context.Context, c *bird.Client, i int) error {
		message := testkit.Shipped()
		message.To = number(i)
		return errorOf(c.WhatsApp.Send(ctx, message))
	}},
	{"batches", func(ctx context.Context, c *bird.Client, i int) error {
		batch := bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{testkit.WelcomeTo("copy@acme.dev"), testkit.WelcomeTo(testkit.Recipient(i))}}
		return errorOf(c.Email.SendBatch(ctx, batch))
	}},
	{"stored operations", func(ctx context.Context, c *bird.Client, i int) error {
		op, err := c.Email.PrepareSend(testkit.WelcomeTo(testkit.Recipient(i)), option.WithIdempotencyKey(fmt.Sprint("receipt/", i)))
		if err != nil {
			return err
		}
		data, err := json.Marshal(op)
		if op = new(bird.Operation); err != nil || json.Unmarshal(data, op) != nil {
			panic("the operation was not stored")
		}
		return c.Submit(ctx, op, nil)
	}},
	{"emails with one `Reference`", func(ctx context.Context, c *bird.Client, i int) error {
		email := testkit.WelcomeTo(testkit.Recipient(i))
		email.Reference = "newsletter"
		return errorOf(c.Email.Send(ctx, email))
	}},
}

// tally judges sends by the server's record.
type tally struct{ sends, duplicates, untrue, failed, unknown int }

func (sum *tally) percent(count int) float64 { return 100 * float64(count) / float64(sum.sends) }

func (sum *tally) add(srv *birdtest.Server, errs []error) {
	copies := map[string]int{}
	for _, email := range srv.Emails() {
		copies[email.To[0]]++
	}
	for _, text := range append(srv.SMS(), srv.WhatsApp()...) {
		copies[text.To]++
	}
	for i, err := range errs {
		n := copies[testkit.Recipient(i)] + copies[number(i)]
		sum.sends, sum.duplicates = sum.sends+1, sum.duplicates+max(n-1, 0)
		if !truthful(bird.OutcomeOf(err), min(n, 1)) {
			sum.untrue++
		}
		if err != nil {
			sum.failed++
		}
		if bird.OutcomeOf(err) == unknown {
			sum.unknown++
		}
	}
}

func (sum *tally) check(t *testing.T, what string) {
	t.Helper()
	assert.Zero(t, sum.duplicates, what)
	assert.Zero(t, sum.untrue, what)
}

func onABadDay(t *testing.T, w way, seed uint64, sends, goroutines int, sum *tally) {
	t.Helper()
	forgetful(t, 2*time.Second, func(t *testing.T, srv *birdtest.Server) {
		client, errs := srv.Client(), make([]error, sends)
		var senders sync.WaitGroup
		for first := range goroutines {
			senders.Go(func() {
				time.Sleep(time.Duration(first) * 20 * time.Millisecond)
				for i := first; i < sends; i += goroutines {
					errs[i] = w.send(t.Context(), client, i)
				}
			})
		}
		senders.Wait()
		sum.add(srv, errs)
	}, birdtest.WithRandomFaults(seed, 0.3))
}

func TestDefault_1500SendsOnABadDay(t *testing.T) {
	testkit.Long(t)
	failed := 0
	for i, w := range ways {
		var sum tally
		onABadDay(t, w, uint64(i), 1500, 500, &sum)
		sum.check(t, "1,500 "+w.name)
		failed += sum.failed
	}
	assert.LessOrEqual(t, failed, len(ways)*1500/200) // of all together, since the backoff's jitter has no seed
}

func TestDefault_100000SendsOnABadDay(t *testing.T) {
	if !*soak {
		t.Skip("skipped: it is part of make soak")
	}
	var sum tally
	for round := range 100 {
		onABadDay(t, ways[round%len(ways)], uint64(100+round), 1000, []int{1, 10, 50, 200, 1000}[round%5], &sum)
	}
	sum.check(t, "100,000 sends of those kinds")
	assert.LessOrEqual(t, sum.failed, sum.sends/200)
}

func TestDefault_AnyOneFaultWithinADeadline(t *testing.T) {
	faults := []birdtest.Fault{
		birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StatusBefore(500), birdtest.StatusAfter(500),
		birdtest.StatusBefore(504), birdtest.StatusAfter(504), birdtest.StatusBefore(408), birdtest.StatusAfter(499), birdtest.StatusAfter(200),
		birdtest.Unavailable(), birdtest.RateLimited(0), birdtest.RateLimited(time.Second), birdtest.Slow(2 * time.Second), birdtest.Outage(time.Second),
	}
	stalls := []birdtest.Fault{birdtest.StallBefore(), birdtest.StallAfter(), birdtest.Slow(6 * time.Second), birdtest.Slow(8 * time.Second)}
	for _, limit := range []struct {
		deadline time.Duration
		faults   []birdtest.Fault
	}{{10 * time.Second, append(stalls, faults...)}, {3 * time.Second, faults}} {
		for _, fault := range limit.faults {
			// An earlier send makes a witness, whose age matters.
			for _, earlier := range []time.Duration{-1, 0, 300 * time.Millisecond, 700 * time.Millisecond, time.Minute} {
				forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
					client := srv.Client()
					if earlier >= 0 {
						testkit.Send(t, client, testkit.Welcome())
						time.Sleep(earlier)
					}
					before := len(srv.Emails())
					srv.Inject(fault)
					_, err := client.Email.Send(within(t, limit.deadline), testkit.Welcome())
					time.Sleep(time.Minute)
					assert.NoError(t, err, "%v %v %v", limit.deadline, fault, earlier)
					assert.Len(t, srv.Emails(), before+1, fault.String())
				})
			}
		}
	}
}

// spoilReads gives one fault to every read. Inject still spoils the sends.
func spoilReads(srv *birdtest.Server, fault birdtest.Fault) {
	srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
		if r.Method == http.MethodGet {
			return fault
		}
		return birdtest.Fault{}
	})
}

func TestDefault_ShortDeadlineAndAListThatFails(t *testing.T) {
	for _, reads := range []birdtest.Fault{birdtest.StatusBefore(500), birdtest.DropBefore()} {
		forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
			spoilReads(srv, reads)
			srv.Inject(birdtest.DropBefore())
			var resp bird.Response
			_, err := srv.Client().Email.Send(within(t, 3*time.Second), testkit.Welcome(), option.WithResponseInto(&resp))
			require.NoError(t, err, reads.String())
			assert.True(t, resp.PossibleDuplicate)
			assert.Len(t, srv.Emails(), 1)
		})
	}
	forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
		spoilReads(srv, birdtest.StallBefore())
		srv.Inject(birdtest.DropBefore())
		_, err := srv.Client().Email.Send(within(t, 3*time.Second), testkit.Welcome())
		assert.Equal(t, unknown, bird.OutcomeOf(err), "one silent read says nothing of the list")
		assert.Len(t, posts(srv), 1)
	})
}

func TestDefault_FindsWhatRanAndAnswered500(t *testing.T) {
	forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusAfter(500))
		start := time.Now()
		var resp bird.Response
		msg := testkit.Send(t, srv.Client(), testkit.Welcome(), option.WithResponseInto(&resp))
		assert.Equal(t, []string{msg.ID}, emailIDs(srv))
		assert.True(t, resp.Reconciled)
		assert.Less(t, time.Since(start), 3*time.Second)
	})
}

func TestDefault_WaitsForAListThatIsSeenToLag(t *testing.T) {
	const lag = 40 * time.Second
	forgetful(t, lag, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		testkit.Send(t, client, testkit.Welcome())
		time.Sleep(10 * time.Second)
		srv.Inject(birdtest.StatusAfter(500), birdtest.StatusAfter(500))
		testkit.Send(t, client, testkit.Welcome())
		require.Len(t, srv.Emails(), 2)

		testkit.Send(t, client, testkit.Welcome())
		assert.Len(t, srv.Emails(), 3, "its witness is listed by now, but the lag is remembered")
	})
	for _, w := range ways[:4] {
		forgetful(t, lag, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			require.NoError(t, w.send(t.Context(), client, 0))
			srv.Inject(birdtest.DropBefore())
			require.NoError(t, w.send(t.Context(), client, 1))
			sends := posts(srv)
			assert.InDelta(t, 1.5*lag.Seconds(), sends[2].Time.Sub(sends[1].Time).Seconds(), 2, w.name)

			srv.Inject(birdtest.StatusAfter(500))
			err := w.send(within(t, 10*time.Second), client, 2)
			assert.Equal(t, unknown, bird.OutcomeOf(err), "a deadline does not cut that wait short")
			assert.ErrorContains(t, err, "list is behind")
			assert.Len(t, posts(srv), 4)
		})
	}
}

func TestDefault_500CallsInDoubtShareTheListsQuota(t *testing.T) {
	const calls = 500
	for _, mix := range [][]birdtest.Fault{
		{birdtest.StatusAfter(500)}, {birdtest.DropBefore()}, {birdtest.StatusAfter(500), birdtest.StatusBefore(500)},
	} {
		forgetful(t, 2*time.Second, func(t *testing.T, srv *birdtest.Server) {
			var tried sync.Map
			srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
				if _, again := tried.LoadOrStore(r.Key, true); again || r.Method != http.MethodPost {
					return birdtest.Slow(30 * time.Millisecond)
				}
				return mix[r.Number%len(mix)]
			})
			client, errs, took := srv.Client(), make([]error, calls), make([]time.Duration, calls)
			var senders sync.WaitGroup
			for i := range calls {
				senders.Go(func() {
					time.Sleep(time.Duration(i) * 20 * time.Millisecond)
					start := time.Now()
					errs[i], took[i] = ways[0].send(t.Context(), client, i), time.Since(start)
				})
			}
			senders.Wait()
			var sum tally
			sum.add(srv, errs)
			assert.Equal(t, tally{sends: calls}, sum)
			assert.Less(t, slices.Max(took), 15*time.Second)
			assert.LessOrEqual(t, reads(srv), 75)
		}, birdtest.WithQuota("list", 150, time.Minute))
	}
}

const plainEmail = `{"from":"a@acme.dev","to":["b@acme.dev"],"subject":"Hi","text":"Hi"}`

// unmarkedSends carry no key that the list could show.
var unmarkedSends = map[string]func(*testing.T, *birdtest.Server, *bird.Client) error{
	"call": func(t *testing.T, _ *birdtest.Server, c *bird.Client) error {
		return errorOf(c.Voice.Calls.Create(t.Context(), testkit.Reminder()))
	},
	"Post": func(t *testing.T, _ *birdtest.Server, c *bird.Client) error {
		return c.Post(t.Context(), "/v1/email/messages", []byte(plainEmail), nil)
	},
	"RoundTripper": func(t *testing.T, srv *birdtest.Server, c *bird.Client) error {
		status, _, err := through(t, c, srv.URL+"/v1/email/messages", http.Header{"User-Agent": {"sdk"}}, strings.NewReader(plainEmail))
		if err == nil && status != http.StatusAccepted {
			err = fmt.Errorf("status %d", status)
		}
		return err
	},
}

func TestDefault_WhatHasNoMarkIsNotResentBesideItsLookAlike(t *testing.T) {
	runs := 0
	for name, send := range unmarkedSends {
		forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.StatusAfter(500))
			client := srv.Client()
			err := send(t, srv, client)
			assert.Equal(t, unknown, bird.OutcomeOf(err), name)
			if runs += executions(srv); name == "call" {
				assert.ErrorContains(t, err, srv.Calls()[0].ID)
			}
			if name != "RoundTripper" { // which hands on the 500
				assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), reloaded(t, testkit.Failure(t, err).Operation()), nil)))
			}
			assert.Len(t, posts(srv), 1, name)
		})
	}
	assert.Equal(t, len(unmarkedSends), runs)
}

func TestDefault_ReadsASharedReferenceOnlyBackToTheDoubt(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusAfter(500), birdtest.DropBefore()} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			batch := testkit.BatchOf(100)
			for i := range batch.Messages {
				batch.Messages[i].Reference = "newsletter"
			}
			for range 11 {
				require.NoError(t, errorOf(srv.Client().Email.SendBatch(t.Context(), batch)))
			}
			time.Sleep(10 * time.Second)
			srv.Inject(fault)
			testkit.Send(t, srv.Client(), batch.Messages[0])
			assert.Len(t, srv.Emails(), 1101)
			for _, r := range srv.Requests() {
				assert.NotContains(t, r.Path, "starting_after")
			}
		})
	}
}

func TestDefault_GoesByTheKeyIfThereIsNoList(t *testing.T) {
	var slowest time.Duration
	check := func(t *testing.T, client *bird.Client, sends func() int) {
		t.Helper()
		start := time.Now()
		assert.Equal(t, unknown, bird.OutcomeOf(errorOf(client.Email.Send(t.Context(), testkit.Welcome()))))
		assert.Equal(t, 6, sends())
		slowest = max(slowest, time.Since(start))
	}
	for _, status := range []int{403, 500, 200, 404, 302} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			spoilReads(srv, birdtest.StatusBefore(status))
			srv.Inject(slices.Repeat([]birdtest.Fault{birdtest.StatusBefore(500)}, 10)...)
			check(t, srv.Client(), func() int { return len(posts(srv)) })
			for i, r := range srv.Requests()[1:] {
				if r.Method == http.MethodPost {
					assert.Equal(t, http.MethodGet, srv.Requests()[i].Method, "each resend has a look before it")
				}
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		mock := httpmock.NewMockTransport()
		mock.RegisterResponder(http.MethodPost, "/v1/email/messages", httpmock.NewStringResponder(500, ""))
		check(t, newClient(t, "http://127.0.0.1:1", mock), mock.GetTotalCallCount)
	})
	assert.Less(t, slowest, 30*time.Second)
}

func TestDefault_AnOlderMessageUnderTheKeyIsNoProof(t *testing.T) {
	for name, aMinutePasses := range map[string]func(*birdtest.Server){
		"for both":                  func(*birdtest.Server) { time.Sleep(time.Minute) },
		"on Bird's clock, not ours": func(srv *birdtest.Server) { srv.Advance(time.Minute) },
	} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client, sms, key := srv.Client(), testkit.Pickup(), option.WithIdempotencyKey("order/1")
			require.NoError(t, errorOf(client.SMS.Send(t.Context(), sms, key)))
			aMinutePasses(srv)
			sms.Text = "Your order is canceled."
			srv.Inject(birdtest.DropBefore())
			_, err := client.SMS.Send(t.Context(), sms, key)
			assert.Equal(t, conflict, bird.OutcomeOf(err), name)
			again := client.Submit(t.Context(), reloaded(t, testkit.Failure(t, err).Operation()), nil)
			assert.Equal(t, conflict, bird.OutcomeOf(again), name)
			assert.Len(t, srv.SMS(), 1)
		})
	}
}

func TestDefault_SubmitGoesOnAsTheCallWouldHave(t *testing.T) {
	for _, stored := range []bool{false, true} {
		forgetful(t, 2*time.Second, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.StatusAfter(500))
			_, err := srv.Client().Email.Send(within(t, 100*time.Millisecond), testkit.Welcome(), option.WithIdempotencyKey("k"))
			require.Equal(t, unknown, bird.OutcomeOf(err))
			op := testkit.Failure(t, err).Operation()
			if stored {
				op = reloaded(t, op)
			}
			var msg bird.EmailMessage
			require.NoError(t, srv.Client().Submit(t.Context(), op, &msg))
			assert.Equal(t, []string{msg.ID}, emailIDs(srv))
		})
	}
}

func TestDefault_ReconcileThatGivesUpIsAnError(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client, batch := srv.Client(), testkit.BatchOf(100)
		for i := range batch.Messages {
			batch.Messages[i].Reference = "newsletter"
		}
		op := prepare(t, client, batch.Messages[0])
		lose(t, srv, op, birdtest.StatusAfter(500))
		for range 11 {
			require.NoError(t, errorOf(client.Email.SendBatch(t.Context(), batch)))
		}
		_, err := client.Reconcile(t.Context(), op)
		require.ErrorContains(t, err, "cannot tell")

		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(within(t, 6*time.Second), op, nil)), "nor is it resent")
		assert.Len(t, srv.Emails(), 1101)
	})
}
