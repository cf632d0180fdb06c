package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

// minute is Bird's rate-limit window, shortened.
const minute = 2 * time.Second

var baseQuotas = []birdtest.Option{
	birdtest.WithQuota("email_send", 10, minute), birdtest.WithQuota("email_batch", 5, minute),
	birdtest.WithQuota("list", 150, minute), birdtest.WithQuota("read", 500, minute),
}

func outages() {
	storeTable("Outages",
		measure{"15 s of 500s with 2,000 pending: in doubt at its end; all sent after", doubtInAnOutage},
		measure{"Two windows of 502s half way through 8,000 emails that need 16: reads; windows taken", readsInAnOutage},
	)
}

func failFor(srv *birdtest.Server, status int, d time.Duration) {
	srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.StatusBefore(status) })
	time.Sleep(d)
}

func expectOnce(srv *birdtest.Server, emails int) {
	if got := len(srv.Emails()); got != emails {
		check(fmt.Errorf("%d emails gave %d", emails, got))
	}
}

func doubtInAnOutage(name string) string {
	const pending = 2000
	srv := must(birdtest.Start())
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	for i := range pending {
		must(s.box.EnqueueEmail(context.Background(), keyOf(i), small(i)))
	}
	failFor(srv, http.StatusInternalServerError, 0)
	s.start()
	time.Sleep(15 * time.Second)
	inDoubt, ended := s.count("bird_outbox_requests WHERE doubt_since > 0"), time.Now()
	srv.SetFaults(nil)
	s.awaitNo("bird_outbox_requests")
	expectOnce(srv, pending)
	return fmt.Sprintf("%d; %.0f s", inDoubt, time.Since(ended).Seconds())
}

func readsInAnOutage(name string) string {
	const emails = 8000
	srv := must(birdtest.Start(baseQuotas...))
	defer srv.Close()
	s := stores[name](srv.Client(), outbox.WithListLag(minute/6))
	defer s.close()
	s.enqueueAll(emails)
	start := time.Now()
	s.start()
	for len(srv.Emails()) < emails/2 {
		time.Sleep(50 * time.Millisecond)
	}
	failFor(srv, http.StatusBadGateway, 2*minute)
	srv.SetFaults(nil)
	s.awaitNo("bird_outbox_requests")
	expectOnce(srv, emails)
	reads := 0
	for _, r := range srv.Requests() {
		if r.Method == http.MethodGet {
			reads++
		}
	}
	return fmt.Sprintf("%d; %.0f", reads, float64(time.Since(start))/float64(minute)+1)
}
