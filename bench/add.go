package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/webhook"
)

const group = "news"

func adding() {
	storeTable("Under Bird's base quotas",
		measure{"2,000 emails added one by one, which need 4 windows", windowsForSingles},
		measure{"The slowest of 10 urgent emails and SMS beside a 20,000-message bulk newsletter", urgentBesideBulk},
		measure{"The emails of a 4,000-message newsletter that go before a later one of 20 is done", smallBehindLarge},
	)
}

func windowsForSingles(name string) string {
	const emails = 2000
	srv := must(birdtest.Start(baseQuotas...))
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	s.start()
	for i := range emails {
		must(s.box.Add(context.Background(), outbox.Message{Key: keyOf(i), Params: small(i)}))
	}
	s.awaitNo("bird_outbox_requests")
	expectOnce(srv, emails)
	sent := srv.Emails()
	return fmt.Sprint(int(sent[emails-1].CreatedAt.Sub(sent[0].CreatedAt)/minute)+1, " windows")
}

func (s store) addNewsletter(n int) {
	messages := make([]outbox.Message, n)
	for i := range messages {
		messages[i] = outbox.Message{Key: keyOf(i), Params: small(i), Priority: outbox.PriorityBulk, Group: group}
	}
	for chunk := range slices.Chunk(messages, 10_000) {
		must(s.box.Add(context.Background(), chunk...))
	}
}

func urgentBesideBulk(name string) string {
	ctx, srv := context.Background(), must(birdtest.Start(baseQuotas...))
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	s.addNewsletter(20_000)
	s.start()
	var slowest time.Duration
	for i := range 10 {
		time.Sleep(450 * time.Millisecond)
		m := outbox.Message{Key: fmt.Sprint("urgent/", i), Params: small(i), Priority: outbox.PriorityUrgent}
		if i%2 == 1 {
			m.Params = bird.SMSSendParams{From: "+12025550143", To: "+12025550178", Text: "123456", Category: bird.CategoryAuthentication}
		}
		start := time.Now()
		must(s.box.Add(ctx, m))
		for must(s.box.Get(ctx, m.Key)).State != outbox.StateAccepted {
			time.Sleep(5 * time.Millisecond)
		}
		slowest = max(slowest, time.Since(start))
	}
	return fmt.Sprintf("%d ms", slowest.Milliseconds())
}

func smallBehindLarge(name string) string {
	const large, few = 4000, 20
	ctx, srv := context.Background(), must(birdtest.Start(baseQuotas...))
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	s.addNewsletter(large)
	for i := large; i < large+few; i++ {
		must(s.box.Add(ctx, outbox.Message{Key: keyOf(i), Params: small(i), Priority: outbox.PriorityBulk, Group: "other"}))
	}
	check(s.box.Drain(ctx))
	expectOnce(srv, large+few)
	last := 0
	for place, sent := range srv.Emails() {
		if must(s.box.Get(ctx, sent.Reference)).Group != group {
			last = place + 1
		}
	}
	return strconv.Itoa(last - few)
}

func groups() {
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	var measures []measure
	for _, task := range [][2]string{{"cancel", "Canceling a group of"}, {"record", "Recording events:"}} {
		for _, n := range []int{largeBacklog / 10, largeBacklog} {
			measures = append(measures, measure{fmt.Sprintf("%s %d,000", task[1], n/1000), func(name string) string {
				s := stores[name](setup{url: srv.URL}.client())
				defer s.close()
				s.addNewsletter(n)
				return s.besideEnqueues(func() string { return peakMemory(task[0], name, srv.URL, s.place, strconv.Itoa(n)) })
			}})
		}
	}
	storeTable("Time; peak memory; the longest wait of another process's enqueue", measures...)
}

// besideEnqueues times a task, and the enqueues that are made meanwhile.
func (s store) besideEnqueues(task func() (memory string)) string {
	ctx, stop := context.WithCancel(context.Background())
	var (
		enqueuer sync.WaitGroup
		longest  time.Duration
	)
	enqueuer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			start := time.Now()
			must(s.box.EnqueueEmail(context.Background(), fmt.Sprint("other/", i), small(i)))
			longest = max(longest, time.Since(start))
			time.Sleep(100 * time.Millisecond)
		}
	})
	start := time.Now()
	memory := task()
	took := time.Since(start)
	stop()
	enqueuer.Wait()
	return fmt.Sprintf("%.1f s; %s; %d ms", took.Seconds(), memory, longest.Milliseconds())
}

// recordAll records a delivery of each of n messages, from some goroutines.
func recordAll(box *outbox.Box, n, goroutines int) time.Duration {
	return share(n, goroutines, func(i int) {
		check(box.Record(context.Background(), &webhook.Event{Type: webhook.EmailDelivered, Timestamp: time.Now(), Email: &webhook.EmailData{
			EmailID: fmt.Sprint("em_", i), Reference: keyOf(i), RecipientID: fmt.Sprint("er_", i), Recipient: small(i).To[0],
		}}))
	})
}
