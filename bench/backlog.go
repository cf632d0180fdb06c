package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/oncebird/bird/outbox"
)

const largeBacklog = 200_000

func backlogs() {
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	storeTable("A large backlog",
		measure{"`List` of 200,000 just after enqueueing them; peak memory of a worker on them", func(name string) string {
			s := stores[name](setup{url: srv.URL}.client())
			defer s.close()
			s.enqueueAll(largeBacklog)
			start := time.Now()
			for _, err := range s.box.List(context.Background(), outbox.StatePending) {
				check(err)
			}
			return fmt.Sprintf("%.1f s; %s", time.Since(start).Seconds(), peakMemory("work", name, srv.URL, s.place))
		}},
	)
}
