package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

func manyWorkers() {
	storeTable("Many workers",
		measure{"429s when 50 workers start on the base quotas, for 2,000 emails", refusalsOfFiftyWorkers},
		measure{"`Record` from 16 goroutines, of events that match an entry; of those that do not", recordsASecond},
		measure{"After a worker is killed: until what is due goes; until what it was sending has a result", onPostgres(afterAKill)},
	)
}

func onPostgres(cell func() string) func(string) string {
	return func(name string) string {
		if name == "SQLite" {
			return "–"
		}
		return cell()
	}
}

// join starts another worker on a store, with connections of its own. tune can be nil.
func (s store) join(name string, client *bird.Client, tune func(*pgxpool.Config)) (leave func()) {
	ctx := context.Background()
	if name == "SQLite" {
		box := must(sqlite.Open(ctx, s.place, client, outbox.WithLogger(quiet)))
		store{box: box.Box}.start()
		return func() { check(box.Close()) }
	}
	config := must(pgxpool.ParseConfig(os.Getenv(postgresVariable)))
	if config.MaxConns = 2; tune != nil {
		tune(config)
	}
	pool := must(pgxpool.NewWithConfig(ctx, config))
	box := must(postgres.OpenSchema(ctx, pool, s.place, client, outbox.WithLogger(quiet), outbox.WithShutdownGrace(0)))
	store{box: box.Box}.start()
	return func() {
		check(box.Close())
		pool.Close()
	}
}

// crowd starts n workers at once.
func (s store) crowd(name string, n int, srv *birdtest.Server, tune func(*pgxpool.Config)) (leave func()) {
	leaves := make([]func(), n)
	share(n, n, func(i int) { leaves[i] = s.join(name, srv.Client(), tune) })
	return func() { share(n, n, func(i int) { leaves[i]() }) }
}

func refusalsOfFiftyWorkers(name string) string {
	const emails = 2000
	srv := must(birdtest.Start(baseQuotas...))
	defer srv.Close()
	s := stores[name](srv.Client())
	defer s.close()
	messages := make([]outbox.Message, emails)
	for i := range messages {
		messages[i] = outbox.Message{Key: keyOf(i), Params: small(i)}
	}
	must(s.box.Add(context.Background(), messages...))
	defer s.crowd(name, 50, srv, nil)()
	s.awaitNo("bird_outbox_requests")
	expectOnce(srv, emails)
	refused := 0
	for _, r := range srv.Requests() {
		if r.Status == http.StatusTooManyRequests {
			refused++
		}
	}
	return fmt.Sprint(refused)
}

func recordsASecond(name string) string {
	const events = 20_000
	srv := httptest.NewServer(http.HandlerFunc(acceptByNumber))
	defer srv.Close()
	rate := func(accepted bool) float64 {
		s := stores[name](setup{url: srv.URL}.client())
		defer s.close()
		s.enqueueAll(events)
		if accepted {
			check(s.box.Drain(context.Background()))
		}
		return events / recordAll(s.box, events, 16).Seconds()
	}
	var matched, unmatched []float64
	for range 5 {
		matched, unmatched = append(matched, rate(true)), append(unmatched, rate(false))
	}
	return fmt.Sprintf("%.0f/s; %.0f/s", median(matched), median(unmatched))
}

// cable carries a worker's connections. Cutting it is that worker's death, as the others see it.
type cable struct {
	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func (c *cable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut {
		return nil, errors.New("the cable is cut")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = true
	for _, conn := range c.conns {
		conn.Close()
	}
}

func afterAKill() string {
	ctx, srv, link := context.Background(), must(birdtest.Start()), new(cable)
	defer srv.Close()
	s := stores["PostgreSQL"](srv.Client())
	defer s.close()
	check(s.box.Pause(ctx, group))
	s.addNewsletter(100)
	srv.Inject(birdtest.StallAfter())
	must(s.box.EnqueueEmail(ctx, "in flight", small(0)))
	defer s.join("PostgreSQL", srv.Client(), func(config *pgxpool.Config) { config.ConnConfig.DialFunc = link.dial })()
	for len(srv.Emails()) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	defer s.crowd("PostgreSQL", 3, srv, nil)()
	time.Sleep(5 * time.Second)

	link.cut()
	killed := time.Now()
	check(s.box.Resume(ctx, group))
	s.awaitNo("bird_outbox_entries WHERE state = 'pending' AND group_name <> ''")
	due := time.Since(killed)
	s.awaitNo("bird_outbox_requests")
	expectOnce(srv, 101)
	return fmt.Sprintf("%.0f s; %.0f s", due.Seconds(), time.Since(killed).Seconds())
}
