// Command orders is a shop's whole job with messages: a receipt in each order's
// transaction, an SMS that expires, a newsletter that is paused and resumed, and a
// bounce report. It runs on a stand-in that spoils almost a third of the requests
// and repeats and shuffles its webhooks. It never calls Bird.
package main

import (
	"cmp"
	"context"
	"errors"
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

const (
	orders, subscribers  = 50, 250
	receipts, newsletter = "receipts", "spring-news"
)

var errDeclined = errors.New("the card was declined")

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	hooks := http.NewServeMux()
	srv, err := birdtest.Start(
		birdtest.WithRandomFaults(1, 0.3, birdtest.DropBefore(), birdtest.DropAfter(), birdtest.StatusAfter(500)),
		birdtest.WithWebhookHandler(hooks, birdtest.WebhookSecret), birdtest.WithWebhookDisorder(1, 2, time.Second))
	if err != nil {
		return err
	}
	defer srv.Close()
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	// The stand-in lists a message at once, so the waits can be short.
	box, err := sqlite.Open(ctx, filepath.Join(dir, "shop.db"), srv.Client(),
		outbox.WithBackoff(100*time.Millisecond, time.Second), outbox.WithListLag(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer box.Close() // this also stops Run
	verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
	if err != nil {
		return err
	}
	hooks.Handle("/", verifier.Handler(box.Record))
	go func() {
		if err := box.Run(ctx); err != nil {
			log.Fatal(err)
		}
	}()

	for _, step := range []func(context.Context, *sqlite.Box) error{queueNewsletter, trade, sendNewsletter} {
		if err := step(ctx, box); err != nil {
			return err
		}
	}
	fmt.Printf("The stand-in got %d requests, and accepted %d emails and %d SMS.\n", len(srv.Requests()), len(srv.Emails()), len(srv.SMS()))
	return nil
}

// queueNewsletter adds the newsletter, to be held until someone has approved it.
func queueNewsletter(ctx context.Context, box *sqlite.Box) error {
	if err := box.Pause(ctx, newsletter); err != nil {
		return err
	}
	addresses := map[int]string{7: "a typo", 8: "bounce@messagebird.dev"}
	messages := make([]outbox.Message, subscribers)
	for n := range messages {
		id := fmt.Sprint("usr_", n)
		messages[n] = outbox.Message{
			Key: bird.Key(newsletter, id), Params: email(cmp.Or(addresses[n], inbox(id)), "Spring news", bird.CategoryMarketing),
			Priority: outbox.PriorityBulk, Group: newsletter,
		}
	}
	_, err := box.Add(ctx, messages...)
	return err
}

func trade(ctx context.Context, box *sqlite.Box) error {
	if _, err := box.DB().ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY)`); err != nil {
		return err
	}
	for n := 1; n <= orders; n++ {
		id := fmt.Sprint("ord_", n)
		if err := placeOrder(ctx, box, id, n%25 != 0); errors.Is(err, errDeclined) {
			fmt.Printf("%s was rolled back with its messages: %v\n", id, err)
		} else if err != nil {
			return err
		}
	}
	return awaitStatuses(ctx, box, receipts)
}

// placeOrder stores the order and its messages, or neither.
func placeOrder(ctx context.Context, box *sqlite.Box, id string, paid bool) error {
	tx, err := box.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES (?)`, id); err != nil {
		return err
	}
	_, err = box.AddTx(ctx, tx,
		outbox.Message{Key: bird.Key("receipt", id), Params: email(inbox(id), "Your receipt", bird.CategoryTransactional), Group: receipts},
		outbox.Message{
			Key:      bird.Key("pickup", id),
			Params:   bird.SMSSendParams{From: "+12025550143", To: "+1 (202) 555-0178", Text: id + " is ready.", Category: bird.CategoryTransactional},
			Priority: outbox.PriorityUrgent, ExpiresAt: time.Now().Add(10 * time.Minute), Group: receipts,
		})
	if err != nil {
		return err
	}
	if !paid {
		return errDeclined
	}
	return tx.Commit()
}

func sendNewsletter(ctx context.Context, box *sqlite.Box) error {
	waiting, err := box.GroupCounts(ctx, newsletter)
	if err != nil {
		return err
	}
	fmt.Printf("%s is paused, with %d pending. Resuming it.\n", newsletter, waiting.Pending)
	if err := box.Resume(ctx, newsletter); err != nil {
		return err
	}
	if err := awaitStatuses(ctx, box, newsletter); err != nil {
		return err
	}
	for d, err := range box.GroupDeliveries(ctx, newsletter, outbox.DeliveryFailed) {
		if err != nil {
			return err
		}
		fmt.Printf("  %s failed: it was %s", d.Key, d.State)
		for _, r := range d.Recipients {
			fmt.Printf(", and %s %s (%s)", r.Address, r.Status, r.Reason)
		}
		fmt.Println()
	}
	return nil
}

func awaitStatuses(ctx context.Context, box *sqlite.Box, group string) error {
	for ; ; time.Sleep(200 * time.Millisecond) {
		n, err := box.GroupDeliveryCounts(ctx, group)
		if err != nil {
			return err
		}
		if n.Pending == 0 {
			fmt.Printf("%s: %d delivered, %d failed\n", group, n.Delivered, n.Failed)
			return nil
		}
	}
}

func inbox(label string) string { return "delivered+" + label + "@messagebird.dev" }

func email(to, subject string, category bird.Category) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{to}, Subject: subject, Text: "Thank you for shopping with us.", Category: category}
}
