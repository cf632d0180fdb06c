package testkit

import (
	"math/rand/v2"
	"time"

	"github.com/oncebird/bird/birdtest"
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
