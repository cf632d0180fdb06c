// Command crashtest is the worker that the tests beside it kill. It enqueues an
// email for each name on its input, rendered anew, and runs until none is pending.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

var (
	location = flag.String("db", "", "a path or a URL")
	schema   = flag.String("schema", "", "set for PostgreSQL")
	batched  = flag.Bool("batched", false, "enqueue all at once")
	forever  = flag.Bool("forever", false, "only work, until killed")
)

func main() {
	flag.Parse()
	ctx := context.Background()
	box := open(ctx)
	if *forever {
		log.Fatal(box.Run(ctx))
	}
	go func() { check(box.Run(ctx)) }()

	input, err := io.ReadAll(os.Stdin)
	check(err)
	var emails []outbox.Email
	for name := range strings.Lines(string(input)) {
		name = strings.TrimSpace(name)
		emails = append(emails, outbox.Email{Key: name, Params: bird.EmailSendParams{
			From: "shop@yourdomain.com", To: []string{"delivered+" + name + "@messagebird.dev"}, Subject: "Your receipt", Text: rand.Text(),
		}})
	}
	if *batched {
		_, err := box.EnqueueEmails(ctx, emails)
		check(err)
	} else {
		for _, email := range emails {
			_, err := box.EnqueueEmail(ctx, email.Key, email.Params)
			check(err)
		}
	}
	for done := false; !done; time.Sleep(50 * time.Millisecond) {
		counts, err := box.Counts(ctx)
		if done = err == nil && counts.Pending == 0; err != nil { // a freeze can cost this read its connection too
			log.Print(err)
		}
	}
	check(box.Close())
}

func open(ctx context.Context) *outbox.Box {
	opts := []outbox.Option{
		outbox.WithLease(2 * time.Second), outbox.WithBackoff(10*time.Millisecond, 200*time.Millisecond), outbox.WithWorkers(12),
		outbox.WithListLag(500 * time.Millisecond),
	}
	client, err := bird.NewClient(option.WithBackoff(10*time.Millisecond, 50*time.Millisecond))
	check(err)
	if *schema == "" {
		box, err := sqlite.Open(ctx, *location, client, opts...)
		check(err)
		return box.Box
	}
	pool, err := pgxpool.New(ctx, *location)
	check(err)
	box, err := postgres.OpenSchema(ctx, pool, *schema, client, opts...)
	check(err)
	return box.Box
}

func check(err error) {
	if err != nil && !errors.Is(err, bird.ErrKeyReuse) {
		log.Fatal(err)
	}
}
