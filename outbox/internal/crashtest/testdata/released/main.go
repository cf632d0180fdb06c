// Command released is built against an earlier release. It runs a worker, and enqueues an
// email for each name on its input: alone, or in a batch with the others on its line.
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
		if len(emails) == 1 {
			must(box.EnqueueEmail(ctx, emails[0].Key, emails[0].Params))
		} else {
			must(box.EnqueueEmails(ctx, emails))
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
