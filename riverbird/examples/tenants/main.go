// Command tenants sends an email for each of two tenants, from River jobs. One gets no answer.
// It runs on the stand-in and SQLite, and never calls Bird.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/riverbird"
)

type tenantArgs struct {
	riverbird.Args
	Tenant string `json:"tenant"`
}

func (tenantArgs) Kind() string { return "tenant_send" }

type tenantWorker struct {
	river.WorkerDefaults[tenantArgs]
	clients map[string]*bird.Client // one for each tenant, as its jobs share what it learns of rate limits
}

func (w *tenantWorker) Work(ctx context.Context, job *river.Job[tenantArgs]) error {
	client := w.clients[job.Args.Tenant]
	if client == nil {
		return fmt.Errorf("no client for tenant %q", job.Args.Tenant) // nothing is sent, and River retries
	}
	return riverbird.Send(ctx, client, job.JobRow, job.Args.Args)
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.DropAfter().ForgettingKey())
	worker := &tenantWorker{clients: map[string]*bird.Client{
		"harbor": srv.Client(option.WithAPIKey("bk_us1_harbor")),
		"meadow": srv.Client(option.WithAPIKey("bk_us1_meadow")),
	}}

	jobs, err := openRiver(ctx, worker)
	if err != nil {
		return err
	}
	completed, unsubscribe := jobs.Subscribe(river.EventKindJobCompleted)
	defer unsubscribe()
	for tenant, client := range worker.clients {
		op, err := client.Email.PrepareSend(bird.EmailSendParams{
			From: "hello@" + tenant + ".dev", To: []string{"ada@acme.dev"}, Subject: "Welcome!", Text: "Hello.", Category: bird.CategoryTransactional,
		}, option.WithIdempotencyKey("welcome/usr_1"))
		if err != nil {
			return err
		}
		if _, err := jobs.Insert(ctx, tenantArgs{riverbird.Args{Operation: op}, tenant}, nil); err != nil {
			return err
		}
	}
	if err := jobs.Start(ctx); err != nil {
		return err
	}
	for range worker.clients {
		<-completed
	}
	fmt.Printf("The stand-in accepted %d emails.\n", len(srv.Emails()))
	return jobs.Stop(ctx)
}

func openRiver(ctx context.Context, worker *tenantWorker) (*river.Client[*sql.Tx], error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	driver, quiet := riversqlite.New(db), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, worker)
	return river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}}, Workers: workers, Logger: quiet,
	})
}
