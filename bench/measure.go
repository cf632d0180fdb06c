package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// sample is the cost of one call.
type sample struct{ seconds, bytes float64 }

// compare gives each function short turns in a shuffled order, so that a noisy
// moment hits all alike, and returns the fastest turn of each. Medians of the
// large workloads differed twofold for identical code.
func compare(functions ...func()) []sample {
	const (
		rounds, turn, leastCalls = 31, 15 * time.Millisecond, 3
		// Slow functions get fewer rounds.
		fewestRounds, patience = 7, 3 * time.Second
	)
	began := time.Now()
	turns, order := make([][]sample, len(functions)), rand.New(rand.NewPCG(1, 1))
	for round := range rounds {
		if round >= fewestRounds && time.Since(began) > patience {
			break
		}
		for _, i := range order.Perm(len(functions)) {
			functions[i]() // refills the pools that the collector has emptied
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			calls, start := 0.0, time.Now()
			for ; time.Since(start) < turn || calls < leastCalls; calls++ {
				functions[i]()
			}
			took := time.Since(start).Seconds()
			runtime.ReadMemStats(&after)
			turns[i] = append(turns[i], sample{took / calls, float64(after.TotalAlloc-before.TotalAlloc) / calls})
		}
	}
	best := make([]sample, len(functions))
	for i, samples := range turns {
		best[i] = slices.MinFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	}
	return best
}

// share has some goroutines make n calls between them, and returns how long it took.
func share(n, goroutines int, call func(i int)) time.Duration {
	var (
		next atomic.Int64
		all  sync.WaitGroup
	)
	start := time.Now()
	for range goroutines {
		all.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				call(i - 1)
			}
		})
	}
	all.Wait()
	return time.Since(start)
}

func (s sample) time() string {
	if s.seconds < 1e-3 {
		return fmt.Sprintf("%.1f µs", s.seconds*1e6)
	}
	return fmt.Sprintf("%.1f ms", s.seconds*1e3)
}

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }
