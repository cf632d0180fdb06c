package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

const backlog = 3000

// outboxes compares the outbox with bare River, on a server that accepts everything.
func outboxes() {
	atOnce, in10 := answering(0), answering(10*time.Millisecond)
	defer atOnce.Close()
	defer in10.Close()
	plain := setup{url: atOnce.URL}
	guarded := plain.with(anyAddress)
	riverBacklog := func(s store) time.Duration { return newBareRiver(s, atOnce.URL).sendBacklog(s) }
	streaming := func(callers int) func(string) string {
		return against(setup{url: in10.URL},
			func(s store) time.Duration { return s.stream(callers) },
			func(s store) time.Duration { return newBareRiver(s, in10.URL).stream(s, callers) })
	}
	storeTable("Messages a second, and the factor against River",
		measure{"A backlog of 3,000, sent one by one", against(plain, store.sendSingly, riverBacklog)},
		measure{"The same with a guard", against(guarded, store.sendSingly, riverBacklog)},
		measure{"A backlog of 3,000, sent in batches", against(plain, store.sendInBatches, riverBacklog)},
		measure{"The same with a guard", against(guarded, store.sendInBatches, riverBacklog)},
		measure{"One caller adds 3,000 beside a running worker, and Bird takes 10 ms", streaming(1)},
		measure{"The same with 16 callers", streaming(16)},
	)
	storeTable("Peak memory of a process",
		measure{"Adding and sending a 15 MiB attachment", func(name string) string { return peakMemory("attachment", name, atOnce.URL) }},
		measure{"Working on a backlog of 100,000", func(name string) string {
			s := stores[name](plain.client())
			defer s.close()
			s.addTenants(0, 100_000)
			return peakMemory("work", name, atOnce.URL, s.place)
		}},
	)
}

var anyAddress = option.WithGuard(guard.OnlyTo("@"))

// against compares within each round, as the machine's speed drifts. Each run gets a new store.
func against(with setup, ours, rivers func(store) time.Duration) func(name string) string {
	return func(name string) string {
		seconds := func(run func(store) time.Duration) float64 {
			s := stores[name](with.client())
			defer s.close()
			return run(s).Seconds()
		}
		var rates, factors []float64
		for range 3 {
			took := seconds(ours)
			rates, factors = append(rates, backlog/took), append(factors, seconds(rivers)/took)
		}
		return fmt.Sprintf("%.0f, %s", median(rates), times(median(factors)))
	}
}

func keyOf(i int) string { return "receipt/" + strconv.Itoa(i) }

func (s store) add(i int) {
	must(s.box.Add(context.Background(), outbox.Message{Key: keyOf(i), Params: small(i)}))
}

func (s store) sendSingly() time.Duration {
	share(backlog, 16, s.add)
	return s.sendAll(backlog)
}

func (s store) sendInBatches() time.Duration {
	must(s.box.EnqueueEmails(context.Background(), several(backlog, func(i int) outbox.Email { return outbox.Email{Key: keyOf(i), Params: small(i)} })))
	return s.sendAll(backlog)
}

func (s store) stream(callers int) time.Duration {
	s.start()
	return timed(func() {
		share(backlog, callers, s.add)
		s.awaitNo("bird_outbox_requests")
	})
}

func (s store) start() { go func() { check(s.box.Run(context.Background())) }() }

// sendAll runs the outbox until n messages are accepted.
func (s store) sendAll(n int) time.Duration {
	took := timed(func() {
		s.start()
		s.awaitNo("bird_outbox_requests")
	})
	if counts := must(s.box.Counts(context.Background())); counts != (outbox.Counts{Accepted: n}) {
		check(fmt.Errorf("of %d messages: %+v", n, counts))
	}
	return took
}

func (s store) awaitNo(rows string) {
	for s.has(rows) {
		time.Sleep(10 * time.Millisecond)
	}
}
