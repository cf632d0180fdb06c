package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

// minute is the window of Bird's rate limits, shortened.
const minute = 2 * time.Second

func withBaseLimits() *birdtest.Server {
	return must(birdtest.Start(
		birdtest.WithQuota("email_send", 10, minute), birdtest.WithQuota("email_batch", 5, minute),
		birdtest.WithQuota("list", 150, minute), birdtest.WithQuota("read", 500, minute),
	))
}

func limits() {
	storeTable("Under Bird's base limits",
		measure{"Emails a minute, by River jobs that each send one", func(name string) string {
			return emailsAMinute(name, func(s store, url string) (stop func()) {
				jobs := newBareRiver(s, url)
				jobs.insertAll(100)
				return jobs.start()
			})
		}},
		measure{"Emails a minute, added to the outbox one by one", func(name string) string {
			return emailsAMinute(name, func(s store, _ string) (stop func()) {
				share(backlog, 16, s.add)
				s.start()
				return func() {}
			})
		}},
		measure{"The slowest of 10 urgent emails, beside a newsletter of 20,000", urgentBesideBulk},
		measure{"429s when 50 workers start at once on 1,000 emails", refusalsOfFiftyWorkers},
	)
	pacing()
}

// emailsAMinute counts those of the first three windows.
func emailsAMinute(name string, start func(s store, url string) (stop func())) string {
	const windows = 3
	srv := withBaseLimits()
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	defer start(s, srv.URL)()
	time.Sleep(windows * minute)
	sent := srv.Emails()
	end := sent[0].CreatedAt.Add(windows * minute)
	sent = slices.DeleteFunc(sent, func(email birdtest.Email) bool { return !email.CreatedAt.Before(end) })
	return fmt.Sprint(len(sent) / windows)
}

func urgentBesideBulk(name string) string {
	const newsletter = 20_000
	ctx, srv := context.Background(), withBaseLimits()
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	s.addTenants(0, newsletter)
	s.start()
	var slowest time.Duration
	for i := range 10 {
		time.Sleep(450 * time.Millisecond)
		urgent := outbox.Message{Key: keyOf(newsletter + i), Params: small(i), Priority: outbox.PriorityUrgent}
		slowest = max(slowest, timed(func() {
			must(s.box.Add(ctx, urgent))
			for must(s.box.Get(ctx, urgent.Key)).State != outbox.StateAccepted {
				time.Sleep(5 * time.Millisecond)
			}
		}))
	}
	return fmt.Sprintf("%d ms", slowest.Milliseconds())
}

func refusalsOfFiftyWorkers(name string) string {
	const emails, workers = 1000, 50
	srv := withBaseLimits()
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	share(emails, 16, s.add)
	leaves := make([]func(), workers)
	share(workers, workers, func(i int) { leaves[i] = s.join(name, srv.Client(), nil) })
	defer share(workers, workers, func(i int) { leaves[i]() })
	s.awaitNo("bird_outbox_requests")
	if got := len(srv.Emails()); got != emails {
		check(fmt.Errorf("%d emails gave %d", emails, got))
	}
	refused := slices.DeleteFunc(srv.Requests(), func(r birdtest.Request) bool { return r.Status != http.StatusTooManyRequests })
	return fmt.Sprint(len(refused))
}

func pacing() {
	const sends, quota, window = 200, 40, 2 * time.Second
	shortest := (sends/quota - 1) * window
	table("200 sends by 60 goroutines, 40 allowed per 2 s", "Failed", "429s", "Time, against the shortest possible")
	for _, p := range peers[1:] {
		srv := must(birdtest.Start(birdtest.WithQuota("email_send", quota, window)))
		send := p.make(setup{url: srv.URL})
		var failed atomic.Int32
		took := share(sends, 60, func(i int) {
			if send(context.Background(), small(i)) != nil {
				failed.Add(1)
			}
		})
		srv.Close()
		row(p.name, fmt.Sprint(failed.Load()), strconv.Itoa(len(srv.Requests())-len(srv.Emails())), times(took.Seconds()/shortest.Seconds()))
	}
}
