package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox"
)

// streams measures messages that come one by one, as an application's do.
func streams() {
	in10, in20 := answering(10*time.Millisecond), answering(20*time.Millisecond)
	defer in10.Close()
	defer in20.Close()
	const adding = "Adding 3,000 beside a running worker until all are sent, at 10 ms a request: "
	storeTable("One by one",
		measure{adding + "1 caller", func(name string) string { return besideAWorker(name, in10.URL, 1) }},
		measure{adding + "16 callers", func(name string) string { return besideAWorker(name, in10.URL, 16) }},
		measure{"Sending a backlog of 3,000 at 20 ms a request, where 64 workers can reach 3200/s", func(name string) string {
			var runs []phases
			for range 5 {
				runs = append(runs, oneByOne(stores[name](setup{url: in20.URL}.client()), backlog))
			}
			return fmt.Sprintf("%.0f/s", rate(backlog, runs, func(p phases) float64 { return p.drain }))
		}},
		measure{"An `Add`; the same beside 20,000 paused groups", addBesidePauses},
		measure{"Canceling one chain among 200; among 20,000", cancelAmongChains},
	)
}

// besideAWorker compares within each round, as the machine's speed drifts.
func besideAWorker(name, url string, callers int) string {
	var ours, factors []float64
	for round := range 11 {
		s := stores[name](setup{url: url}.client())
		s.start()
		start := time.Now()
		share(backlog, callers, func(i int) { must(s.box.Add(context.Background(), outbox.Message{Key: keyOf(i), Params: small(i)})) })
		s.awaitNo("bird_outbox_requests")
		ours = append(ours, backlog/time.Since(start).Seconds())
		s.close()

		s = stores[name](setup{url: url}.client())
		jobs := newBareRiver(s, url)
		check(jobs.client.Start(context.Background()))
		start = time.Now()
		share(backlog, callers, jobs.insert)
		s.awaitNo(unfinishedJobs)
		factors = append(factors, ours[round]*time.Since(start).Seconds()/backlog)
		check(jobs.client.Stop(context.Background()))
		s.close()
	}
	return fmt.Sprintf("%.0f/s, %s bare River", median(ours), times(median(factors)))
}

// medianOf200 times so many calls, one by one.
func medianOf200(call func(i int)) string {
	took := make([]time.Duration, 200)
	for i := range took {
		start := time.Now()
		call(i)
		took[i] = time.Since(start)
	}
	return fmt.Sprintf("%.2f ms", median(took).Seconds()*1000)
}

const many = 20_000

func addBesidePauses(name string) string {
	ctx, s := context.Background(), stores[name](setup{url: "http://127.0.0.1:1"}.client())
	defer s.close()
	add := func(from int) string {
		return medianOf200(func(i int) {
			must(s.box.Add(ctx, outbox.Message{Key: keyOf(from + i), Params: small(i), Group: group}))
		})
	}
	usual := add(0)
	share(many, 4, func(i int) { check(s.box.Pause(ctx, fmt.Sprint("tenant/", i))) })
	return usual + "; " + add(many)
}

func cancelAmongChains(name string) string {
	ctx, s := context.Background(), stores[name](setup{url: "http://127.0.0.1:1"}.client())
	defer s.close()
	among := func(chains int) string {
		var messages []outbox.Message
		for i := range chains {
			messages = append(messages, chainOf(fmt.Sprint(chains, "/", i), time.Hour)...)
		}
		for chunk := range slices.Chunk(messages, 10_000) {
			must(s.box.Add(ctx, chunk...))
		}
		return medianOf200(func(i int) { must(s.box.Cancel(ctx, fmt.Sprint("chat/", chains, "/", i))) })
	}
	return among(200) + "; " + among(many)
}
