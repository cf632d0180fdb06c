package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

var anyAddress = option.WithGuard(guard.OnlyTo("@"))

func guards() {
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	sending := func(n int, fill func(store, int) phases) func(string) string {
		return func(name string) string {
			var plain, asked []phases
			for range 3 {
				plain = append(plain, fill(stores[name](setup{url: srv.URL}.client()), n))
				asked = append(asked, fill(stores[name](setup{url: srv.URL, option: anyAddress}.client()), n))
			}
			drain := func(p phases) float64 { return p.drain }
			return fmt.Sprintf("%.0f/s; %.0f/s", rate(n, plain, drain), rate(n, asked, drain))
		}
	}
	storeTable("Outbox",
		measure{"Sending a backlog of 3,000 singly: without a guard; with one", sending(backlog, oneByOne)},
		measure{"The same for 30,000 in batches", sending(10*backlog, allAtOnce)},
		measure{"Of 30,000 that are pending: `PauseAll`; `Health`; `CountAdded`; `ResumeAll`; `CancelAdded`", func(name string) string {
			s := stores[name](setup{url: srv.URL}.client())
			defer s.close()
			ctx, all := context.Background(), outbox.Added{Since: time.Now()}
			s.addNewsletter(10 * backlog)
			return timeEach(
				func() { check(s.box.PauseAll(ctx)) }, func() { must(s.box.Health(ctx)) }, func() { must(s.box.CountAdded(ctx, all)) },
				func() { check(s.box.ResumeAll(ctx)) }, func() { must(s.box.CancelAdded(ctx, all)) },
			)
		}},
	)
}

func timeEach(steps ...func()) string {
	var took []string
	for _, step := range steps {
		start := time.Now()
		step()
		took = append(took, fmt.Sprintf("%.2f s", time.Since(start).Seconds()))
	}
	return strings.Join(took, "; ")
}
