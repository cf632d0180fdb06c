package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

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
		check(send(context.Background(), email))
		runs = append(runs, func() { share(sends, 64, func(int) { check(send(context.Background(), email)) }) })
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
		share(64, 64, func(i int) { check(send(context.Background(), small(i))) })
	}
	return int(opened.Load())
}
