package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

func network() {
	table("Over loopback", "By hand", "go-retryablehttp", "bird")
	cells := []string{"Connections for 40 bursts of 64 sends, HTTP/1.1"}
	for _, p := range peers {
		cells = append(cells, strconv.Itoa(connections(p)))
	}
	row(cells...)

	const sends = 1000
	srv := httptest.NewUnstartedServer(http.HandlerFunc(acceptAll))
	srv.EnableHTTP2 = true
	srv.StartTLS()
	defer srv.Close()
	var runs []func()
	for _, p := range peers {
		h2 := transport.NewHTTPTransport()
		h2.TLSClientConfig = srv.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		send, email := p.make(setup{url: srv.URL, transport: h2}), small(0)
		check(send(email))
		runs = append(runs, func() { share(sends, 64, func(int) { check(send(email)) }) })
	}
	cells = []string{"Sends a second by 64 goroutines, TLS and HTTP/2"}
	for _, s := range compare(runs...) {
		cells = append(cells, fmt.Sprintf("%.0f", sends/s.seconds))
	}
	row(cells...)
}

// connections counts them with the peer's default transport.
func connections(p peer) int {
	var opened atomic.Int32
	srv := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(20 * time.Millisecond) // so that the sends of a burst overlap
		acceptAll(w, req)
	}))
	srv.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	srv.Start()
	defer srv.Close()
	send := p.make(setup{url: srv.URL})
	for range 40 {
		share(64, 64, func(i int) { check(send(small(i))) })
	}
	return int(opened.Load())
}

func faults() {
	faultTable("5,000 sends by 500 goroutines, if Bird keeps keys", 5000, peers)
	faultTable("1,500 sends by 500 goroutines, if Bird forgets keys after a 5xx", 1500, append(peers[1:3:3], peer{"bird, `WithoutLookup`", byKeyAlone}),
		birdtest.WithWeakIdempotency(), birdtest.WithListLag(time.Second))
}

func byKeyAlone(s setup) sender { return withBird(s.with(option.WithoutLookup())) }

func faultTable(title string, sends int, peers []peer, opts ...birdtest.Option) {
	table(title, "Failed", "Of those, accepted", "Reported as not sent, but accepted", "Duplicates")
	for _, p := range peers {
		srv := must(birdtest.Start(append(opts, birdtest.WithRandomFaults(1, 0.3))...))
		send, errs := p.make(setup{url: srv.URL, timeout: time.Second}), make([]error, sends)
		share(sends, 500, func(i int) { errs[i] = send(small(i)) })
		srv.Close()

		copies := map[string]int{}
		for _, email := range srv.Emails() {
			copies[email.To[0]]++
		}
		var failed, went, misreported, duplicates int
		for i, err := range errs {
			n := copies[small(i).To[0]]
			duplicates += max(n-1, 0)
			if err != nil {
				failed, went = failed+1, went+min(n, 1)
				if bird.OutcomeOf(err) != bird.OutcomeUnknown {
					misreported += min(n, 1)
				}
			}
		}
		told := "(no outcomes)"
		if strings.HasPrefix(p.name, "bird") {
			told = strconv.Itoa(misreported)
		}
		row(p.name, strconv.Itoa(failed), strconv.Itoa(went), told, strconv.Itoa(duplicates))
	}
}

func pacing() {
	const sends, quota, window = 400, 40, 2 * time.Second
	shortest := (sends/quota - 1) * window
	table("400 sends by 60 goroutines, 40 allowed per 2 s", "Failed", "Refusals", "Time, against the shortest possible")
	for _, p := range peers[1:] {
		srv := must(birdtest.Start(birdtest.WithQuota("email_send", quota, window)))
		send := p.make(setup{url: srv.URL})
		var failed atomic.Int32
		took := share(sends, 60, func(i int) {
			if send(small(i)) != nil {
				failed.Add(1)
			}
		})
		srv.Close()
		row(p.name, fmt.Sprint(failed.Load()), strconv.Itoa(len(srv.Requests())-len(srv.Emails())), times(took.Seconds()/shortest.Seconds()))
	}
}
