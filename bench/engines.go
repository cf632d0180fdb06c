package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/riverbird"
	"github.com/oncebird/bird/temporalbird"
)

// engineRun sends a backlog through an engine, with its module or with the obvious worker, and returns the jobs a second.
type engineRun func(client *bird.Client, withModule bool) float64

// engines compares each module with the obvious worker, which calls Email.Send with a key and returns its error.
func engines() {
	table("Jobs a second", "Bird answers in", "The obvious worker", "The module", "Factor")
	for _, name := range storeNames() {
		compareWorkers("River on "+name, func(client *bird.Client, withModule bool) float64 {
			return riverBacklog(stores[name](client), client, withModule, nil)
		})
		// A job that has an output writes a note before it sends, as does one that has waited for over 5 minutes.
		compareWorkers("The same, if each job writes a note first", func(client *bird.Client, withModule bool) float64 {
			return riverBacklog(stores[name](client), client, withModule, &river.InsertOpts{Metadata: []byte(`{"output":{}}`)})
		})
	}
	path, err := exec.LookPath("temporal")
	if err != nil {
		fmt.Println("\nTemporal is skipped: temporal is not on PATH.")
		return
	}
	check(os.Setenv("TEMPORAL_VERSION_CHECK_DISABLED", "1"))
	server := must(testsuite.StartDevServer(context.Background(), testsuite.DevServerOptions{
		ExistingPath: path, Stdout: io.Discard, Stderr: io.Discard, ClientOptions: &client.Options{Logger: temporallog.NewStructuredLogger(quiet)},
	}))
	defer func() { check(server.Stop()) }()
	compareWorkers("Temporal", func(client *bird.Client, withModule bool) float64 {
		return temporalBacklog(server.Client(), client, withModule)
	})
}

// compareWorkers prints the round with the median factor.
func compareWorkers(title string, run engineRun) {
	for _, latency := range []time.Duration{0, 20 * time.Millisecond} {
		server := answering(latency)
		type round struct{ obvious, module float64 }
		rounds := make([]round, 3)
		for i := range rounds {
			rounds[i] = round{run(setup{url: server.URL}.client(), false), run(setup{url: server.URL}.client(), true)}
		}
		server.Close()
		slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(a.module/a.obvious, b.module/b.obvious) })
		median := rounds[len(rounds)/2]
		row(title, latency.String(), fmt.Sprintf("%.0f/s", median.obvious), fmt.Sprintf("%.0f/s", median.module), times(median.module/median.obvious))
	}
}

type obviousArgs struct {
	Key   string
	Email bird.EmailSendParams
}

func (obviousArgs) Kind() string { return "obvious" }

func riverBacklog(s store, client *bird.Client, withModule bool, opts *river.InsertOpts) float64 {
	defer s.close()
	ctx, workers := context.Background(), river.NewWorkers()
	river.AddWorker(workers, riverbird.NewWorker(client))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[obviousArgs]) error {
		_, err := client.Email.Send(ctx, job.Args.Email, option.WithIdempotencyKey(job.Args.Key))
		return err
	}))
	jobs := s.river(busyRiver(workers))

	all := make([]river.InsertManyParams, backlog)
	for i := range all {
		all[i] = river.InsertManyParams{Args: obviousArgs{keyOf(i), small(i)}, InsertOpts: opts}
		if withModule {
			all[i].Args = riverbird.Args{Operation: must(client.Email.PrepareSend(small(i), option.WithIdempotencyKey(keyOf(i))))}
		}
	}
	must(jobs.InsertMany(ctx, all))
	start := time.Now()
	check(jobs.Start(ctx))
	defer func() { check(jobs.Stop(ctx)) }()
	s.awaitNo("river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled', 'cancelled')")
	return backlog / time.Since(start).Seconds()
}

// temporalBacklog has few workflows with many sends each, so that the activities are most of the work.
func temporalBacklog(temporal client.Client, mail *bird.Client, withModule bool) float64 {
	const workflows, sendsEach = 10, 50
	ctx, queue := context.Background(), fmt.Sprint("bench", time.Now().UnixNano())
	w := worker.New(temporal, queue, worker.Options{})
	if withModule {
		w.RegisterActivity(temporalbird.New(mail))
	} else {
		w.RegisterActivity(&obviousActivities{mail})
	}
	w.RegisterWorkflow(sendMany)
	check(w.Start())
	defer w.Stop()
	took := share(workflows, workflows, func(int) {
		check(must(temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue}, sendMany, sendsEach)).Get(ctx, nil))
	})
	return workflows * sendsEach / took.Seconds()
}

type obviousActivities struct{ client *bird.Client }

func (a *obviousActivities) SendEmail(ctx context.Context, email bird.EmailSendParams) (*bird.EmailMessage, error) {
	info := activity.GetInfo(ctx)
	return a.client.Email.Send(ctx, email, option.WithIdempotencyKey(bird.Key(info.WorkflowExecution.RunID, info.ActivityID)))
}

func sendMany(ctx workflow.Context, n int) (err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	sends := make([]workflow.Future, n)
	for i := range sends {
		sends[i] = workflow.ExecuteActivity(ctx, "SendEmail", small(i))
	}
	for _, send := range sends {
		err = errors.Join(err, send.Get(ctx, nil))
	}
	return err
}
