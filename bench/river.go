package main

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/transport"
)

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
		if resp.StatusCode == http.StatusTooManyRequests {
			return river.JobSnooze(time.Duration(must(strconv.Atoi(resp.Header.Get("Retry-After")))) * time.Second)
		}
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

func (r bareRiver) job(i int) river.InsertManyParams {
	email := small(i)
	email.Reference = keyOf(i)
	return river.InsertManyParams{Args: post{keyOf(i), string(must(r.preparer.Email.PrepareSend(email)).Body)}}
}

func (r bareRiver) insert(i int) { must(r.client.Insert(context.Background(), r.job(i).Args, nil)) }
func (r bareRiver) insertAll(n int) {
	must(r.client.InsertMany(context.Background(), several(n, r.job)))
}

func (r bareRiver) start() (stop func()) {
	check(r.client.Start(context.Background()))
	return func() { check(r.client.Stop(context.Background())) }
}

func (r bareRiver) sendBacklog(s store) time.Duration {
	r.insertAll(backlog)
	start := time.Now()
	defer r.start()()
	s.awaitNo(unfinishedJobs)
	return time.Since(start)
}

func (r bareRiver) stream(s store, callers int) time.Duration {
	defer r.start()()
	return timed(func() {
		share(backlog, callers, r.insert)
		s.awaitNo(unfinishedJobs)
	})
}
