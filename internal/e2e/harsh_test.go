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

// harshRound has four new clients with no options send emails.
func harshRound(t *testing.T, seed uint64, lag time.Duration, perSecond, sends int, sum *tally) {
	t.Helper()
	testkit.Bubble(t, func(_ *testing.T, srv *birdtest.Server) {
		sum.add(srv, testkit.SendAllDay(srv, seed, perSecond, sends, func() testkit.Sender {
			client := srv.Client()
			return func(ctx context.Context, i int) error { return ways[0].send(ctx, client, i) }
		}))
	}, testkit.HarshOptions(seed, lag)...)
}

func TestDefault_HarshDay(t *testing.T) {
	testkit.Long(t)
	rounds, sends := uint64(1), 1500
	// The backoff's jitter has no seed, so a small day needs room for chance.
	mostTwice, mostUnknown := 0.2, 11.0
	if *soak {
		rounds, sends = 10, 5000
		mostTwice, mostUnknown = 0.08, 10.0
	}
	var day tally
	for i, lag := range testkit.HarshLags {
		for _, perSecond := range testkit.HarshRates {
			for round := range rounds {
				harshRound(t, uint64(1000*perSecond+101*i)+round, lag, perSecond, sends, &day)
			}
		}
	}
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
					worker, timeout := &workers[random.IntN(len(workers))], cmp.Or(testkit.HarshDeadline(i), time.Hour)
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
	testkit.Long(t)
	rounds, jobs := uint64(1), 600
	if *soak {
		rounds, jobs = 4, 5000
	}
	for _, lag := range testkit.HarshLags {
		var sum tally
		for round := range rounds {
			harshJobs(t, round, lag, jobs, &sum)
		}
		assert.Zero(t, sum.untrue)
		assert.Zero(t, sum.failed)
		if lag == 0 { // with any other, a few rows come later than the wait
			assert.Zero(t, sum.duplicates)
		}
		assert.LessOrEqual(t, sum.percent(sum.duplicates), 0.5)
	}
}
