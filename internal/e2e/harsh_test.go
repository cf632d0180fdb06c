package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

// The harsh day is the worst that the stand-in can do at once. docs/performance.md describes it.

// harshFault picks one of 16 kinds, each as likely as the next.
func harshFault(random *rand.Rand) birdtest.Fault {
	longRun := birdtest.Slow(time.Duration(random.Int64N(int64(29 * time.Second))))
	faults := []birdtest.Fault{
		// Nothing ran.
		birdtest.DropBefore(), birdtest.StallBefore(), birdtest.StatusBefore(500), birdtest.StatusBefore(502), birdtest.StatusBefore(504),
		birdtest.Unavailable(), birdtest.RateLimited(0),
		// It ran, and Bird has its answer.
		birdtest.DropAfter(), birdtest.CutBody(), birdtest.StallAfter(), longRun,
		// It ran, and Bird has forgotten its key.
		birdtest.StatusAfter(500).ForgettingKey(), birdtest.StatusAfter(504).ForgettingKey(),
		birdtest.DropAfter().ForgettingKey(), birdtest.StallAfter().ForgettingKey(), longRun.ForgettingKey(),
	}
	return faults[random.IntN(len(faults))]
}

var (
	harshLags      = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}
	harshRates     = []int{1, 20}
	harshDeadlines = []time.Duration{0, 30 * time.Second, 10 * time.Second, 3 * time.Second}
)

// harshRound has four new clients with no options send emails, at random times.
func harshRound(t *testing.T, seed uint64, lag time.Duration, perSecond, sends int, sum *tally) {
	t.Helper()
	offset := []time.Duration{7 * time.Minute, -7 * time.Minute}[seed%2]
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			random := rand.New(rand.NewPCG(seed, uint64(r.Number)<<32))
			if random.Float64() < 0.3 {
				return harshFault(random)
			}
			return birdtest.Fault{}
		})
		clients := []*bird.Client{srv.Client(), srv.Client(), srv.Client(), srv.Client()}
		random := rand.New(rand.NewPCG(seed, 1))
		errs := make([]error, sends)
		var senders sync.WaitGroup
		for i := range sends {
			time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second) / float64(perSecond)))
			client := clients[random.IntN(len(clients))]
			ctx := context.Background()
			if deadline := harshDeadlines[i%len(harshDeadlines)]; deadline > 0 {
				ctx = within(t, deadline)
			}
			senders.Go(func() { errs[i] = ways[0].send(ctx, client, i) })
		}
		senders.Wait()
		time.Sleep(time.Minute) // a slow request may yet run
		sum.add(srv, errs)
	}, birdtest.WithRandomListLag(seed, lag, 1), birdtest.WithClockOffset(offset), birdtest.WithQuota("list", 150, time.Minute))
}

func TestDefault_HarshDay(t *testing.T) {
	rounds, sends := uint64(1), 1500
	// The backoff's jitter has no seed, so a small day needs room for chance.
	mostTwice, mostUnknown := 0.2, 11.0
	if *printRows {
		rounds, sends = 10, 5000
		mostTwice, mostUnknown = 0.08, 10.0
	}
	report := func(what string, sum tally) {
		row(what, "%.3f%% sent twice, %.1f%% `unknown`, %d false outcomes", sum.percent(sum.duplicates), sum.percent(sum.unknown), sum.untrue)
	}
	var day tally
	for i, lag := range harshLags {
		for _, perSecond := range harshRates {
			var part tally
			for round := range rounds {
				harshRound(t, uint64(1000*perSecond+101*i)+round, lag, perSecond, sends, &part)
			}
			report(fmt.Sprintf("The harsh day, at %d a second and a median lag of %v", perSecond, lag), part)
			day = day.plus(part)
		}
	}
	report(fmt.Sprintf("The harsh day, all %d emails", day.sends), day)
	assert.Zero(t, day.untrue)
	assert.LessOrEqual(t, day.percent(day.duplicates), mostTwice)
	assert.LessOrEqual(t, day.percent(day.unknown), mostUnknown)
}
