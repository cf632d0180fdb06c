package e2e_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// truthful judges an outcome by how often the server accepted the operation.
func truthful(outcome bird.Outcome, acceptances int) bool {
	switch outcome {
	case accepted:
		return acceptances == 1
	case unknown:
		return acceptances <= 1
	default:
		return acceptances == 0
	}
}

func TestProperty_NoDuplicateAndNoFalseOutcome(t *testing.T) {
	faults := []birdtest.Fault{
		birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StallBefore(), birdtest.StallAfter(),
		birdtest.StatusBefore(500), birdtest.StatusAfter(500), birdtest.StatusAfter(504), birdtest.StatusAfter(200),
		birdtest.StatusAfter(408), birdtest.StatusAfter(499), birdtest.StatusAfter(302), birdtest.StatusBefore(200),
		birdtest.StatusBefore(401), birdtest.StatusBefore(403), birdtest.StoredRefusal(402), birdtest.Unavailable(),
		birdtest.RateLimited(0), birdtest.RateLimited(3 * time.Second), birdtest.Outage(2 * time.Second),
		birdtest.Slow(10 * time.Second), birdtest.Slow(29 * time.Second),
	}
	for name, prepare := range provableSends {
		t.Run(name+", strong reading", func(t *testing.T) {
			checkOutcomes(t, prepare, reading{faults: append(faults, birdtest.Slow(45*time.Second))})
		})
		t.Run(name+", weak reading with the look-up", func(t *testing.T) {
			checkOutcomes(t, prepare, reading{faults: faults, server: weakReading, client: lookFirst})
		})
	}
	for name, prepare := range otherSends {
		t.Run(name+", strong reading", func(t *testing.T) {
			checkOutcomes(t, prepare, reading{faults: append(faults, birdtest.Slow(45*time.Second))})
		})
		t.Run(name+", weak reading", func(t *testing.T) {
			checkOutcomes(t, prepare, reading{faults: faults, server: weakReading, client: lookFirst, duplicates: true})
		})
	}
}

type preparer func(*bird.Client) (*bird.Operation, error)

var (
	provableSends = map[string]preparer{
		"email":    func(c *bird.Client) (*bird.Operation, error) { return c.Email.PrepareSend(testkit.Welcome()) },
		"sms":      func(c *bird.Client) (*bird.Operation, error) { return c.SMS.PrepareSend(testkit.Pickup()) },
		"whatsapp": func(c *bird.Client) (*bird.Operation, error) { return c.WhatsApp.PrepareSend(testkit.Shipped()) },
	}
	otherSends = map[string]preparer{
		"call": func(c *bird.Client) (*bird.Operation, error) { return c.Voice.Calls.PrepareCreate(testkit.Reminder()) },
		"verify": func(c *bird.Client) (*bird.Operation, error) {
			return c.Verify.PrepareCreate(bird.VerifyCreateParams{To: testkit.Ida})
		},
	}
)

// reading is how Bird behaves, and what the client does about it.
type reading struct {
	faults []birdtest.Fault
	server []birdtest.Option
	client option.RequestOption
	// duplicates is set where nothing can prevent them. Outcomes must still be true.
	duplicates bool
}

func executions(srv *birdtest.Server) (n int) {
	for _, r := range srv.Requests() {
		if r.Executed {
			n++
		}
	}
	return n
}

func checkOutcomes(t *testing.T, prepare preparer, r reading) {
	t.Parallel()
	seen := map[bird.Outcome]int{}
	for seed := range uint64(300) {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			random := rand.New(rand.NewPCG(seed, 1))
			client := srv.Client(option.WithTimeout(5*time.Second), option.WithMaxRetries(random.IntN(6)), r.client)
			op, err := prepare(client)
			require.NoError(t, err)

			for range 3 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(60_000))*time.Millisecond)
				err := client.Submit(ctx, op, nil)
				cancel()
				time.Sleep(time.Minute) // a slow request may yet run
				outcome, acceptances := bird.OutcomeOf(err), executions(srv)
				if r.duplicates {
					acceptances = min(acceptances, 1)
				}
				require.True(t, truthful(outcome, acceptances), "seed %d: %d acceptances, but %v", seed, acceptances, err)
				require.NotEqual(t, conflict, outcome)
				if seen[outcome]++; outcome == accepted || outcome == rejected {
					return
				}
			}
		}, append(slices.Clip(r.server), birdtest.WithRandomFaults(seed, 0.75, r.faults...))...)
	}
	for _, outcome := range []bird.Outcome{accepted, rejected, notExecuted, unknown} {
		assert.Greater(t, seen[outcome], 5, "the test has to reach %v", outcome)
	}
}

func TestSend_5000ThroughAFailingNetwork(t *testing.T) {
	const senders, each = 500, 10
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithTimeout(time.Second))
		errs := sendMany(t.Context(), client, senders*each, senders)
		acceptances, failures, spoiled := map[string]int{}, 0, 0
		for _, email := range srv.Emails() {
			acceptances[email.To[0]]++
		}
		for i, err := range errs {
			assert.True(t, truthful(bird.OutcomeOf(err), acceptances[recipient(i)]), "%v", err)
			if err != nil {
				failures++
			}
		}
		requests := srv.Requests()
		for _, r := range requests {
			if r.Fault != (birdtest.Fault{}) {
				spoiled++
			}
		}
		assert.InDelta(t, 0.3, float64(spoiled)/float64(len(requests)), 0.02)
		t.Logf("%d failures in %d attempts", failures, len(requests))
		assert.LessOrEqual(t, failures, 10)
	}, birdtest.WithRandomFaults(1, 0.3))
}

func TestCancelledCalls_LeaveNothingBehind(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithQuota("email_send", 51, time.Minute))
	quiet := goleak.IgnoreCurrent()
	client := srv.Client()
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	require.NoError(t, err)

	var stalled, sends sync.WaitGroup
	stalled.Add(50)
	srv.SetFaults(func(birdtest.Request) birdtest.Fault {
		stalled.Done()
		return birdtest.StallAfter()
	})
	ctx, cancel := context.WithCancel(t.Context())
	for range 100 { // half of them wait in line
		sends.Go(func() {
			_, err := client.Email.Send(ctx, testkit.Welcome())
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
	stalled.Wait()
	cancel()
	sends.Wait()
	goleak.VerifyNone(t, quiet) // an open connection has goroutines at both ends
}
