// Command version1 is built against the release with schema version 1. It runs a
// worker, and enqueues an email for each name on its input: alone, or in a batch
// with the others on its line.
package main

import (
	"bufio"
	"context"
	"log"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

func main() {
	ctx := context.Background()
	client, opt := must(bird.NewClient()), outbox.WithBackoff(10*time.Millisecond, 200*time.Millisecond)
	var box *outbox.Box
	if location, schema := os.Args[1], os.Args[2]; schema == "" {
		box = must(sqlite.Open(ctx, location, client, opt)).Box
	} else {
		box = must(postgres.OpenSchema(ctx, must(pgxpool.New(ctx, location)), schema, client, opt)).Box
	}
	go func() { log.Fatal(box.Run(ctx)) }()

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var emails []outbox.Email
		for _, name := range strings.Fields(lines.Text()) {
			emails = append(emails, outbox.Email{Key: name, Params: bird.EmailSendParams{
				From: "shop@yourdomain.com", To: []string{"delivered+" + name + "@messagebird.dev"}, Subject: "Your receipt", Text: "Hello.",
			}})
		}
		switch len(emails) {
		case 0: // a second worker, for the clean-up that it starts with
			go func() { log.Fatal(box.Run(ctx)) }()
		case 1:
			whenFree(func() (*outbox.Entry, error) { return box.EnqueueEmail(ctx, emails[0].Key, emails[0].Params) })
		default:
			whenFree(func() ([]*outbox.Entry, error) { return box.EnqueueEmails(ctx, emails) })
		}
	}
}

// whenFree enqueues again after SQLite's busy timeout. Its lock has no line, so on a
// loaded machine the test's own process can keep it for that long. Any other error is fatal.
func whenFree[T any](enqueue func() (T, error)) {
	value, err := enqueue()
	for err != nil && strings.Contains(err.Error(), "SQLITE_BUSY") {
		value, err = enqueue()
	}
	must(value, err)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
