// Command river sends an email from a River job, whose first run Bird refuses, and whose
// second gets no answer. It runs on the stand-in and SQLite, and never calls Bird.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	dir, err := os.MkdirTemp("", "river")
	if err == nil {
		err = errors.Join(run(ctx, filepath.Join(dir, "jobs.db")), os.RemoveAll(dir))
	}
	if cancel(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.StatusBefore(http.StatusUnauthorized), birdtest.DropAfter())
	worker := &mailWorker{client: srv.Client()}
	if worker.db, err = open(ctx, path); err != nil {
		return err
	}
	defer worker.db.Close()
	jobs, err := queueFor(worker)
	if err != nil {
		return err
	}
	ended, unsubscribe := jobs.Subscribe(river.EventKindJobFailed, river.EventKindJobCompleted, river.EventKindJobCancelled)
	defer unsubscribe()
	if err := errors.Join(welcome(ctx, worker, jobs), jobs.Start(ctx)); err != nil {
		return err
	}
	for event := range ended {
		if fmt.Printf("Run %d: %s\n", event.Job.Attempt, event.Kind); event.Kind != river.EventKindJobFailed {
			break
		}
	}
	fmt.Printf("The stand-in accepted %d email.\n", len(srv.Emails()))
	return jobs.Stop(ctx)
}

// open returns a new database with River's tables and the recipe's.
func open(ctx context.Context, path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	migrator, err := rivermigrate.New(riversqlite.New(db), nil)
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err == nil {
		_, err = db.ExecContext(ctx, schema)
	}
	return db, err
}

func queueFor(worker *mailWorker) (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, worker)
	return river.NewClient(riversqlite.New(worker.db), &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}}, Workers: workers, Logger: slog.New(slog.DiscardHandler),
	})
}

const welcomeKey = "welcome/usr_1"

func welcome(ctx context.Context, worker *mailWorker, jobs *river.Client[*sql.Tx]) error {
	op, err := worker.client.Email.PrepareSend(bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{"ada@harbor.dev"}, Subject: "Welcome!", Text: "Hello.", Category: bird.CategoryTransactional,
	}, option.WithIdempotencyKey(welcomeKey))
	if err != nil {
		return err
	}
	tx, err := worker.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := enqueue(ctx, tx, jobs, op); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
