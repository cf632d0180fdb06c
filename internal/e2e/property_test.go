package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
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

// sendFaults are all that can go wrong with a send. A 5xx after it ran makes the weak reading forget its key.
var sendFaults = []birdtest.Fault{
	birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StallBefore(), birdtest.StallAfter(),
	birdtest.StatusBefore(500), birdtest.StatusAfter(500), birdtest.StatusAfter(504), birdtest.StatusAfter(200),
	birdtest.StatusAfter(408), birdtest.StatusAfter(499), birdtest.StatusAfter(302), birdtest.StatusBefore(200),
	birdtest.StatusBefore(401), birdtest.StatusBefore(403), birdtest.StatusBefore(422), birdtest.StoredRefusal(402), birdtest.Unavailable(),
	birdtest.RateLimited(0), birdtest.RateLimited(3 * time.Second), birdtest.Outage(2 * time.Second),
	birdtest.Slow(10 * time.Second), birdtest.Slow(29 * time.Second),
}

// world is how Bird behaves, and how much time the calls get.
type world struct {
	lag time.Duration
	// listFails is the share of reads that meet any of the faults.
	listFails float64
	// shortest is the shortest deadline.
	shortest time.Duration
}

// On the weak reading, the first world is within the limits that the docs give, so nothing
// that Bird lists may go twice. In the others a duplicate has to be owned up to.
var worlds = map[string]world{
	"a list that keeps up":  {lag: time.Second, shortest: 2 * time.Minute},
	"short deadlines":       {lag: time.Second, shortest: time.Millisecond},
	"a list that fails":     {lag: 2 * time.Second, listFails: 0.6, shortest: time.Millisecond},
	"a list that is behind": {lag: 40 * time.Second, listFails: 0.1, shortest: time.Second},
}

var preparers = map[string]func(*bird.Client) (*bird.Operation, error){
	"email":    func(c *bird.Client) (*bird.Operation, error) { return c.Email.PrepareSend(testkit.Welcome()) },
	"sms":      func(c *bird.Client) (*bird.Operation, error) { return c.SMS.PrepareSend(testkit.Pickup()) },
	"whatsapp": func(c *bird.Client) (*bird.Operation, error) { return c.WhatsApp.PrepareSend(testkit.Shipped()) },
	"batch":    func(c *bird.Client) (*bird.Operation, error) { return c.Email.PrepareSendBatch(testkit.BatchOf(3)) },
	"own reference": func(c *bird.Client) (*bird.Operation, error) {
		email := testkit.Welcome()
		email.Reference = "order 1"
		return c.Email.PrepareSend(email, option.WithIdempotencyKey("receipt/1"))
	},
	"call": func(c *bird.Client) (*bird.Operation, error) { return c.Voice.Calls.PrepareCreate(testkit.Reminder()) },
	"verify": func(c *bird.Client) (*bird.Operation, error) {
		return c.Verify.PrepareCreate(bird.VerifyCreateParams{To: testkit.Ida})
	},
}

func TestProperty_NoDuplicateAndNoFalseOutcome(t *testing.T) {
	testkit.Long(t)
	kinds := slices.Sorted(maps.Keys(preparers))
	for name, w := range worlds {
		for _, weak := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", weak ", weak), func(t *testing.T) {
				t.Parallel()
				seen := map[bird.Outcome]int{}
				for seed := range uint64(420) {
					seen[w.send(t, weak, seed, kinds[int(seed)%len(kinds)])]++
				}
				for _, outcome := range []bird.Outcome{accepted, rejected, notExecuted, unknown} {
					assert.Positive(t, seen[outcome], "the test has to reach %v", outcome)
				}
			})
		}
	}
}

// send submits an operation up to three times on a client with no options, judges each
// outcome by the server's record, and returns the first.
func (w world) send(t *testing.T, weak bool, seed uint64, kind string) (first bird.Outcome) {
	server, faults := []birdtest.Option{birdtest.WithListLag(w.lag)}, append(slices.Clip(sendFaults), birdtest.Slow(45*time.Second))
	if weak {
		server, faults = append(server, birdtest.WithWeakIdempotency()), sendFaults
	}
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, random := srv.Client(), rand.New(rand.NewPCG(seed, 1))
		if w.lag > 5*time.Second { // a lag that long is only safe if it can be seen
			witness, err := preparers[strings.Replace(kind, "own reference", "email", 1)](client)
			require.NoError(t, err)
			require.NoError(t, client.Submit(t.Context(), witness, nil))
		}
		op, err := preparers[kind](client)
		require.NoError(t, err)
		before := executions(srv)
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			random, share := rand.New(rand.NewPCG(seed, uint64(r.Number)<<32)), 0.75
			if r.Method == http.MethodGet {
				share = w.listFails
			}
			if random.Float64() >= share {
				return birdtest.Fault{}
			}
			return faults[random.IntN(len(faults))]
		})

		for submits := range 3 {
			var resp bird.Response
			ctx := within(t, w.shortest+time.Duration(random.IntN(60_000))*time.Millisecond)
			err := client.Submit(ctx, op, nil, option.WithResponseInto(&resp))
			outcome := bird.OutcomeOf(err)
			if submits == 0 {
				first = outcome
			}
			if outcome != unknown || random.IntN(2) == 0 {
				time.Sleep(time.Minute) // a slow request may yet run
			}
			runs := executions(srv) - before
			if withinLimits := w.shortest >= 2*time.Minute && kind != "verify"; weak && !withinLimits {
				require.False(t, runs > 1 && w.ownsUp(kind) && len(posts(srv))-before == 2 && outcome == accepted && !resp.Reconciled && !resp.PossibleDuplicate,
					"seed %d, %s: a duplicate that is not owned up to", seed, kind)
				runs = min(runs, 1)
			}
			require.True(t, truthful(outcome, runs), "seed %d, %s: %d runs, but %v", seed, kind, runs, err)
			require.NotEqual(t, conflict, outcome)
			if outcome == accepted || outcome == rejected {
				return
			}
			if outcome == unknown && random.IntN(2) == 0 {
				op = reloaded(t, op)
			}
		}
	}, server...)
	return first
}

// ownsUp reports whether the client can know that its wait was too short. A call has no witness.
func (w world) ownsUp(kind string) bool { return kind != "call" || w.lag < 5*time.Second }

func executions(srv *birdtest.Server) (n int) {
	for _, r := range srv.Requests() {
		if r.Executed {
			n++
		}
	}
	return n
}

func TestWithoutLookup_5000SendsThroughAFailingNetwork(t *testing.T) {
	testkit.Long(t)
	const senders, each = 500, 10
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client(option.WithTimeout(time.Second), option.WithoutLookup())
		errs := sendMany(t.Context(), client, senders*each, senders)
		acceptances, failures, spoiled := map[string]int{}, 0, 0
		for _, email := range srv.Emails() {
			acceptances[email.To[0]]++
		}
		for i, err := range errs {
			assert.True(t, truthful(bird.OutcomeOf(err), acceptances[testkit.Recipient(i)]), "%v", err)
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
