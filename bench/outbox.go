package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/transport"
)

const backlog = 3000

// phases are the seconds that it took to enqueue a backlog, and then to send it.
type phases struct{ enqueue, drain float64 }

func (p phases) total() float64 { return p.enqueue + p.drain }

func outboxes() {
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	names := storeNames()
	rows := [][]string{
		{"Sending a backlog of 3,000, bare River"}, {"Sending a backlog of 3,000, outbox"}, {"Sending a backlog of 30,000, outbox"},
		{"Enqueueing one by one and sending, bare River"}, {"Enqueueing one by one and sending, outbox"},
		{"Enqueueing 30,000 with `EnqueueEmails` and sending"}, {"Peak memory of a process that enqueues and sends a 15 MiB attachment"},
	}
	for _, name := range names {
		open := func() store { return stores[name](setup{url: srv.URL}.client()) }
		var bare, single, batched []phases
		for range 5 {
			bare, single = append(bare, riverOneByOne(open(), srv.URL)), append(single, oneByOne(open(), backlog))
			batched = append(batched, allAtOnce(open(), 10*backlog))
		}
		long := []phases{oneByOne(open(), 10*backlog)}
		drain := func(p phases) float64 { return p.drain }
		bareDrain, singleDrain := rate(backlog, bare, drain), rate(backlog, single, drain)
		bareTotal, singleTotal := rate(backlog, bare, phases.total), rate(backlog, single, phases.total)
		against := func(rate, base float64, what string) string {
			return fmt.Sprintf("%.0f/s, %s %s", rate, times(rate/base), what)
		}
		for i, cell := range []string{
			fmt.Sprintf("%.0f/s", bareDrain), against(singleDrain, bareDrain, "River"), against(rate(10*backlog, long, drain), singleDrain, "the short one"),
			fmt.Sprintf("%.0f/s", bareTotal), against(singleTotal, bareTotal, "River"),
			against(rate(10*backlog, batched, phases.total), singleTotal, "one by one"), peakMemory("attachment", name, srv.URL),
		} {
			rows[i] = append(rows[i], cell)
		}
	}
	table(append([]string{"Outbox"}, names...)...)
	for _, cells := range rows {
		row(cells...)
	}
}

// rate is the median of the runs, in messages a second.
func rate(messages int, runs []phases, seconds func(phases) float64) float64 {
	var rates []float64
	for _, run := range runs {
		rates = append(rates, float64(messages)/seconds(run))
	}
	return median(rates)
}

func keyOf(i int) string { return "receipt/" + strconv.Itoa(i) }

func oneByOne(s store, n int) phases {
	took := share(n, 1, func(i int) { must(s.box.EnqueueEmail(context.Background(), keyOf(i), small(i))) })
	return phases{took.Seconds(), s.drain(n)}
}

func allAtOnce(s store, n int) phases {
	start := time.Now()
	s.enqueueAll(n)
	return phases{time.Since(start).Seconds(), s.drain(n)}
}

func (s store) enqueueAll(n int) {
	emails := make([]outbox.Email, n)
	for i := range emails {
		emails[i] = outbox.Email{Key: keyOf(i), Params: small(i)}
	}
	must(s.box.EnqueueEmails(context.Background(), emails))
}

func (s store) start() { go func() { check(s.box.Run(context.Background())) }() }

// drain runs the outbox until n entries are accepted, and closes the store.
func (s store) drain(n int) (seconds float64) {
	defer s.close()
	start := time.Now()
	s.start()
	s.awaitNo("bird_outbox_requests")
	seconds = time.Since(start).Seconds()
	if counts := must(s.box.Counts(context.Background())); counts != (outbox.Counts{Accepted: n}) {
		check(fmt.Errorf("of %d entries: %+v", n, counts))
	}
	return seconds
}

func (s store) awaitNo(rows string) {
	for s.has(rows) {
		time.Sleep(20 * time.Millisecond)
	}
}

type post struct {
	Key  string `json:"key"`
	Body string `json:"body"`
}

func (post) Kind() string { return "post" }

// bareRiver is tuned for throughput, and has the outbox's number of workers, and no ledger.
type bareRiver struct {
	client   riverClient
	preparer *bird.Client
}

const unfinishedJobs = "river_job WHERE state IN ('available', 'running')"

func newBareRiver(s store, url string) bareRiver {
	client, workers := &http.Client{Transport: transport.NewHTTPTransport()}, river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[post]) error {
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/email/messages", strings.NewReader(job.Args.Body)))
		authorize(req.Header)
		req.Header.Set("Idempotency-Key", job.Args.Key)
		resp, err := client.Do(req)
		check(err)
		defer resp.Body.Close()
		return decode(resp, 1)
	}))
	return bareRiver{s.river(busyRiver(workers)), setup{url: url}.client()}
}

// busyRiver is set up for throughput. By default, River pauses for 100 ms between fetches.
func busyRiver(workers *river.Workers) river.Config {
	return river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 64}}, Workers: workers, Logger: quiet,
		FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
	}
}

func (r bareRiver) insert(i int) {
	email := small(i)
	email.Reference = keyOf(i)
	must(r.client.Insert(context.Background(), post{keyOf(i), string(must(r.preparer.Email.PrepareSend(email)).Body)}, nil))
}

func riverOneByOne(s store, url string) phases {
	defer s.close()
	ctx, jobs := context.Background(), newBareRiver(s, url)
	enqueue := share(backlog, 1, jobs.insert)
	start := time.Now()
	check(jobs.client.Start(ctx))
	s.awaitNo(unfinishedJobs)
	defer func() { check(jobs.client.Stop(ctx)) }()
	return phases{enqueue.Seconds(), time.Since(start).Seconds()}
}
