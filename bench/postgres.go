package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
)

// costsOnPostgres measures what an outbox asks of a shared server.
func costsOnPostgres() {
	if !slices.Contains(storeNames(), "PostgreSQL") {
		return
	}
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	client := setup{url: srv.URL}.client()
	table("On PostgreSQL with pgx", "Result")
	row("Round trips of `AddTx` for one message", tripsOfAddTx(client))
	row("Round trips of an idle worker in a second", tripsOfAnIdleWorker(client))
	row("Until another process's worker has sent a new message: the median of 40, and the slowest", untilAnotherHasSent())
	row("Connections of 30 running outboxes on one pool of 10", connectionsOfThirty(client))
}

// wireMeter counts the round trips and the connections of a pool, on the wire.
type wireMeter struct{ trips, open atomic.Int64 }

func (m *wireMeter) tune(config *pgxpool.Config) {
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		m.open.Add(1)
		return &meteredConn{Conn: conn, meter: m}, nil
	}
}

type meteredConn struct {
	net.Conn
	meter              *wireMeter
	isAsking, isClosed atomic.Bool
}

// Write counts a round trip unless it follows another write.
func (c *meteredConn) Write(p []byte) (int, error) {
	if !c.isAsking.Swap(true) {
		c.meter.trips.Add(1)
	}
	return c.Conn.Write(p)
}

func (c *meteredConn) Read(p []byte) (int, error) {
	defer c.isAsking.Store(false)
	return c.Conn.Read(p)
}

func (c *meteredConn) Close() error {
	if !c.isClosed.Swap(true) {
		c.meter.open.Add(-1)
	}
	return c.Conn.Close()
}

func (m *wireMeter) pool(size int32) *pgxpool.Pool {
	config := must(pgxpool.ParseConfig(os.Getenv(postgresVariable)))
	config.MaxConns = size
	m.tune(config)
	return must(pgxpool.NewWithConfig(context.Background(), config))
}

// tripsOfAddTx is the median, since a connection first has to prepare the statements.
func tripsOfAddTx(client *bird.Client) string {
	ctx, meter, s := context.Background(), new(wireMeter), openPostgres(client)
	defer s.close()
	pool := meter.pool(1)
	defer pool.Close()
	box := must(postgres.OpenSchema(ctx, pool, s.place, client))
	defer box.Close()
	var trips []int64
	for i := range 101 {
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			before := meter.trips.Load()
			_, err := box.AddTx(ctx, tx, outbox.Message{Key: keyOf(i), Params: small(i)})
			trips = append(trips, meter.trips.Load()-before)
			return err
		}))
	}
	return fmt.Sprint(median(trips))
}

// tripsOfAnIdleWorker counts those of a second, once the worker has settled.
func tripsOfAnIdleWorker(client *bird.Client) string {
	const idle = 15 * time.Second
	meter, s := new(wireMeter), openPostgres(client)
	defer s.close()
	defer s.join("PostgreSQL", client, meter.tune)()
	time.Sleep(2 * time.Second)
	settled := meter.trips.Load()
	time.Sleep(idle)
	return fmt.Sprintf("%.1f", float64(meter.trips.Load()-settled)/idle.Seconds())
}

// untilAnotherHasSent adds entries up to 400 ms apart, so that some come while their process may send no notice.
func untilAnotherHasSent() string {
	arrived, random := make(chan time.Time, 1), rand.New(rand.NewPCG(1, 1))
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			arrived <- time.Now()
		}
		acceptAll(w, req)
	}))
	defer srv.Close()
	client := setup{url: srv.URL}.client()
	s := openPostgres(client)
	defer s.close()
	defer s.join("PostgreSQL", client, nil)()
	time.Sleep(time.Second)
	var waits []time.Duration
	for i := range 40 {
		start := time.Now()
		must(s.box.Add(context.Background(), outbox.Message{Key: keyOf(i), Params: small(i)}))
		waits = append(waits, (<-arrived).Sub(start))
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
	}
	return fmt.Sprintf("%d ms; %d ms", median(waits).Milliseconds(), slices.Max(waits).Milliseconds())
}

func connectionsOfThirty(client *bird.Client) string {
	const outboxes, emails = 30, 100
	ctx, meter := context.Background(), new(wireMeter)
	pool := meter.pool(10)
	defer pool.Close()
	boxes := make([]store, outboxes)
	for i := range boxes {
		schema := newSchema()
		defer func() { must(pool.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE")) }()
		boxes[i].box = must(postgres.OpenSchema(ctx, pool, schema, client)).Box
		defer boxes[i].box.Close()
		boxes[i].start()
	}
	var most int64
	share(outboxes*emails, outboxes, func(i int) {
		must(boxes[i%outboxes].box.Add(ctx, outbox.Message{Key: keyOf(i), Params: small(i)}))
	})
	for range 20 {
		most = max(most, meter.open.Load())
		time.Sleep(100 * time.Millisecond)
	}
	return fmt.Sprint(most)
}

func median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func newSchema() string { return fmt.Sprintf("bench_%x", rand.Uint64()) }
