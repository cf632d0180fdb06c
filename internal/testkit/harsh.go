package testkit

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/oncebird/bird/birdtest"
)

// The harsh day is the worst that the stand-in can do at once. docs/performance.md describes it.

// The day has a round for each median lag of the list at each number of sends a second.
var (
	HarshLags  = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}
	HarshRates = []int{1, 20}
)

// HarshDeadline is that of the i-th send, and zero for none.
func HarshDeadline(i int) time.Duration {
	return []time.Duration{0, 30 * time.Second, 10 * time.Second, 3 * time.Second}[i%4]
}

// Sender sends the i-th email.
type Sender func(ctx context.Context, i int) error

// SendAllDay has four new senders send at random times through the day's faults, and returns each send's error.
func SendAllDay(srv *birdtest.Server, seed uint64, perSecond, sends int, newSender func() Sender) []error {
	srv.SetFaults(HarshFaults(seed))
	senders := []Sender{newSender(), newSender(), newSender(), newSender()}
	random := rand.New(rand.NewPCG(seed, 1))
	errs := make([]error, sends)
	var running sync.WaitGroup
	for i := range sends {
		time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second) / float64(perSecond)))
		send := senders[random.IntN(len(senders))]
		running.Go(func() {
			ctx := context.Background()
			if deadline := HarshDeadline(i); deadline > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, deadline)
				defer cancel()
			}
			errs[i] = send(ctx, i)
		})
	}
	running.Wait()
	time.Sleep(time.Minute) // a slow request may yet run
	return errs
}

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

// HarshFaults spoils 30% of requests. It is for Server.SetFaults.
func HarshFaults(seed uint64) func(birdtest.Request) birdtest.Fault {
	return func(r birdtest.Request) birdtest.Fault {
		random := rand.New(rand.NewPCG(seed, uint64(r.Number)<<32))
		if random.Float64() < 0.3 {
			return harshFault(random)
		}
		return birdtest.Fault{}
	}
}

// HarshOptions give the stand-in a wrong clock, and a list that lags and is short of quota.
func HarshOptions(seed uint64, medianLag time.Duration) []birdtest.Option {
	offset := []time.Duration{7 * time.Minute, -7 * time.Minute}[seed%2]
	return []birdtest.Option{
		birdtest.WithRandomListLag(seed, medianLag, 1), birdtest.WithClockOffset(offset), birdtest.WithQuota("list", 150, time.Minute),
	}
}
