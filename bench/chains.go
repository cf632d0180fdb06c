package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

const (
	waitingChains = 10_000
	// absent is a number whose WhatsApp messages never arrive.
	absent = "+12025550178"
)

func chains() {
	const what = ": the slowest of 30 urgent emails; the latest of 30 fallbacks; 429s"
	storeTable("With 10,000 chains waiting",
		measure{"Under Bird's base quota for reads" + what, func(name string) string {
			return besideChains(name, birdtest.WithQuota("read", 500, time.Minute))
		}},
		measure{"With no quota" + what, func(name string) string { return besideChains(name) }},
		measure{"All of them coming due as fast as they were accepted, with no quota: in what time; the latest", allChainsDue},
	)
}

func chainOf(name string, after time.Duration) []outbox.Message {
	return []outbox.Message{
		{Key: "chat/" + name, Params: bird.WhatsAppSendParams{To: absent, Template: "bird_hello"}},
		{
			Key: "text/" + name, Params: bird.SMSSendParams{From: "+12025550143", To: absent, Text: "Hello.", Category: bird.CategoryTransactional},
			Fallback: outbox.Fallback{For: "chat/" + name, After: after},
		},
	}
}

// startChains returns once the first message of each is accepted.
func startChains(name string, after time.Duration, opts ...birdtest.Option) (*birdtest.Server, store) {
	srv := must(birdtest.Start(opts...))
	srv.SetWhatsAppFate(absent, bird.WhatsAppStatusSent)
	s := stores[name](srv.Client())
	var messages []outbox.Message
	for i := range waitingChains {
		messages = append(messages, chainOf(fmt.Sprint(i), after)...)
	}
	must(s.box.Add(context.Background(), messages...))
	s.start()
	s.awaitNo("bird_outbox_requests WHERE lane = 'POST /v1/whatsapp/messages'")
	return srv, s
}

// lateness returns how long after their times the fallbacks of some chains went, and when those times were.
func lateness(srv *birdtest.Server, s store, after time.Duration) (late []time.Duration, due []time.Time) {
	for _, text := range srv.SMS() {
		entry := must(s.box.Get(context.Background(), "chat/"+text.Reference[len("text/"):]))
		at := entry.ChangedAt.Add(after)
		if text.CreatedAt.Before(at) {
			check(fmt.Errorf("%s went early", text.Reference))
		}
		late, due = append(late, text.CreatedAt.Sub(at)), append(due, at)
	}
	return late, due
}

func besideChains(name string, opts ...birdtest.Option) string {
	const probes, after = 30, 3 * time.Second
	srv, s := startChains(name, time.Hour, opts...)
	defer srv.Close()
	defer s.close()
	addedAt := map[string]time.Time{}
	for i := range probes {
		addedAt[keyOf(i)] = time.Now()
		must(s.box.Add(context.Background(), outbox.Message{Key: keyOf(i), Params: small(i), Priority: outbox.PriorityUrgent}))
		must(s.box.Add(context.Background(), chainOf(fmt.Sprint("probe/", i), after)...))
		time.Sleep(time.Second)
	}
	for len(srv.SMS()) < probes {
		time.Sleep(100 * time.Millisecond)
	}

	expectOnce(srv, probes)
	var slowest time.Duration
	for _, mail := range srv.Emails() {
		slowest = max(slowest, mail.CreatedAt.Sub(addedAt[mail.Key]))
	}
	late, _ := lateness(srv, s, after)
	refused := slices.DeleteFunc(srv.Requests(), func(r birdtest.Request) bool { return r.Status != http.StatusTooManyRequests })
	return fmt.Sprintf("%d ms; %.1f s; %d", slowest.Milliseconds(), slices.Max(late).Seconds(), len(refused))
}

func allChainsDue(name string) string {
	const after = 30 * time.Second
	srv, s := startChains(name, after)
	defer srv.Close()
	defer s.close()
	s.awaitNo("bird_outbox_requests")
	late, due := lateness(srv, s, after)
	if len(late) != waitingChains {
		check(fmt.Errorf("%d chains gave %d fallbacks", waitingChains, len(late)))
	}
	return fmt.Sprintf("%.0f s; %.1f s", slices.MaxFunc(due, time.Time.Compare).Sub(slices.MinFunc(due, time.Time.Compare)).Seconds(), slices.Max(late).Seconds())
}
