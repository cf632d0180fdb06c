// Command replies handles each reply to an SMS once, although its event comes several times. It runs on
// the stand-in, and never calls Bird.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
	"github.com/oncebird/bird/webhook"
)

func main() {
	ctx, hooks := context.Background(), http.NewServeMux()
	srv := must(birdtest.Start(birdtest.WithWebhookHandler(hooks, birdtest.WebhookSecret), birdtest.WithWebhookDisorder(2, 5, 0)))
	defer srv.Close()
	dir := must(os.MkdirTemp("", "replies"))
	defer os.RemoveAll(dir)
	client := srv.Client()
	box := must(sqlite.Open(ctx, filepath.Join(dir, "clinic.db"), client))
	defer box.Close()
	must(box.DB().ExecContext(ctx, `CREATE TABLE replies (id TEXT PRIMARY KEY, answers TEXT, text TEXT)`))

	heard := make(chan string, 100)
	hooks.Handle("/", must(webhook.NewVerifier(birdtest.WebhookSecret)).Handler(func(ctx context.Context, event *webhook.Event) error {
		if event.Type != webhook.SMSReceived {
			return box.Record(ctx, event)
		}
		defer func() { heard <- event.SMS.SMSID }()
		return handleReply(ctx, client, box, event.SMS)
	}))

	const clinic, ida = "+12025550143", "+12025550178"
	must(box.Add(ctx, outbox.Message{Key: bird.Key("reminder", "visit_7"), Params: bird.SMSSendParams{
		From: clinic, To: ida, Text: "Will you come at 9? Reply YES.", Category: bird.CategoryService,
	}}))
	drain(ctx, box)
	reply := srv.ReceiveReply(srv.SMS()[0].ID, "Yes")
	srv.ReceiveSMS(ida, clinic, "Where do I park?")
	copies := 0
	for <-heard == reply { // events go one at a time, and here in order
		copies++
	}
	drain(ctx, box)

	fmt.Println("The reply's event came more than once:", copies > 1)
	rows := must(box.DB().QueryContext(ctx, `SELECT text, answers FROM replies ORDER BY answers DESC`))
	defer rows.Close()
	for rows.Next() {
		var text, answers string
		must(0, rows.Scan(&text, &answers))
		fmt.Printf("Stored %q, which answers %q\n", text, answers)
	}
	must(0, rows.Err())
	for _, sent := range srv.SMS() {
		fmt.Println("The stand-in accepted:", sent.Text)
	}
}

// drain sends what is due. A server calls Run in its place.
func drain(ctx context.Context, box *sqlite.Box) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	must(0, box.Drain(ctx))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
