package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

var (
	harshLags      = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}
	harshRates     = []int{1, 20}
	harshDeadlines = []time.Duration{0, 30 * time.Second, 10 * time.Second, 3 * time.Second}
)

// harshRound has four new clients with no options send emails, at random times.
func harshRound(t *testing.T, seed uint64, lag time.Duration, perSecond, sends int, sum *tally) {
	t.Helper()
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(testkit.HarshFaults(seed))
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
	}, testkit.HarshOptions(seed, lag)...)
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

// harshJobs runs each email as a job, on three workers. One run in ten is killed within a second, and its worker starts anew.
func harshJobs(t *testing.T, seed uint64, lag time.Duration, jobs int, sum *tally) {
	t.Helper()
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(testkit.HarshFaults(seed))
		var workers [3]atomic.Pointer[bird.Client]
		for i := range workers {
			workers[i].Store(srv.Client())
		}
		errs := make([]error, jobs)
		var running sync.WaitGroup
		for i := range jobs {
			time.Sleep(50 * time.Millisecond)
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			op, err := srv.Client().Email.PrepareSend(testkit.WelcomeTo(testkit.Recipient(i)), option.WithIdempotencyKey(fmt.Sprint("receipt/", i)))
			q := queued(t, op, err)
			running.Go(func() {
				for {
					worker, timeout := &workers[random.IntN(len(workers))], cmp.Or(harshDeadlines[i%len(harshDeadlines)], time.Hour)
					if random.IntN(10) == 0 {
						q.die(within(t, time.Duration(random.Int64N(int64(time.Second)))), worker.Load())
						worker.Store(srv.Client())
						continue
					}
					result := q.run(within(t, timeout), worker.Load())
					if errs[i] = result.Err; result.Next == bird.JobDone || result.Next == bird.JobFailed {
						return
					}
					time.Sleep(max(result.Wait, time.Second))
				}
			})
		}
		running.Wait()
		time.Sleep(time.Minute)
		sum.add(srv, errs)
	}, testkit.HarshOptions(seed, lag)...)
}

func TestDefault_HarshDayOfJobs(t *testing.T) {
	rounds, jobs := uint64(1), 600
	if *printRows {
		rounds, jobs = 4, 5000
	}
	for _, lag := range harshLags {
		var sum tally
		for round := range rounds {
			harshJobs(t, round, lag, jobs, &sum)
		}
		row(fmt.Sprintf("%d jobs on the harsh day, with a median lag of %v", sum.sends, lag), "%d sent twice, %d failed, %d false outcomes", sum.duplicates, sum.failed, sum.untrue)
		assert.Zero(t, sum.untrue)
		assert.Zero(t, sum.failed)
		if lag == 0 { // with any other, a few rows come later than the wait
			assert.Zero(t, sum.duplicates)
		}
		assert.LessOrEqual(t, sum.percent(sum.duplicates), 0.5)
	}
}
