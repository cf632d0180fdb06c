// Command orders is a shop that commits each order and its receipt in one
// transaction, and lets the outbox send through a stand-in that spoils almost a
// third of the requests. It never calls Bird.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

const orders, customers = 50, 250

var errDeclined = errors.New("the card was declined")

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv, err := birdtest.Start(birdtest.WithRandomFaults(1, 0.3, birdtest.DropBefore(), birdtest.DropAfter(), birdtest.StatusAfter(500)))
	if err != nil {
		return err
	}
	defer srv.Close()
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	client := srv.Client(option.WithTimeout(time.Second))
	box, err := sqlite.Open(ctx, filepath.Join(dir, "shop.db"), client, outbox.WithBackoff(100*time.Millisecond, time.Second), outbox.WithListLag(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer box.Close() // this also stops Run
	if err := trade(ctx, box); err != nil {
		return err
	}

	stopped := make(chan error, 1)
	go func() { stopped <- box.Run(ctx) }()
	if err := showProgress(ctx, box, stopped); err != nil {
		return err
	}
	for entry, err := range box.List(ctx, outbox.StateRejected) {
		if err != nil {
			return err
		}
		fmt.Printf("%s was rejected: %s\n", entry.Key, entry.Failure.Message)
	}
	fmt.Printf("The stand-in got %d requests, and accepted %d emails.\n", len(srv.Requests()), len(srv.Emails()))
	return nil
}

func trade(ctx context.Context, box *sqlite.Box) error {
	if _, err := box.DB().ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY)`); err != nil {
		return err
	}
	for n := 1; n <= orders; n++ {
		id := fmt.Sprint("ord_", n)
		if err := placeOrder(ctx, box, id, n%25 != 0); errors.Is(err, errDeclined) {
			fmt.Printf("%s was rolled back with its receipt: %v\n", id, err)
		} else if err != nil {
			return err
		}
	}

	notices := make([]outbox.Email, customers)
	for n := range notices {
		id := fmt.Sprint("usr_", n)
		notices[n] = outbox.Email{Key: bird.Key("new-terms", id), Params: email(id, "Our terms have changed")}
	}
	notices[7].Params.To = []string{"a typo"}
	_, err := box.EnqueueEmails(ctx, notices)
	return err
}

// placeOrder stores the order and its receipt, or neither.
func placeOrder(ctx context.Context, box *sqlite.Box, id string, paid bool) error {
	tx, err := box.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES (?)`, id); err != nil {
		return err
	}
	if _, err := box.EnqueueEmailTx(ctx, tx, bird.Key("receipt", id), email(id, "Your receipt")); err != nil {
		return err
	}
	if !paid {
		return errDeclined
	}
	return tx.Commit()
}

func email(label, subject string) bird.EmailSendParams {
	return bird.EmailSendParams{
		From: "shop@yourdomain.com", To: []string{"delivered+" + label + "@messagebird.dev"},
		Subject: subject, Text: "Thank you for shopping with us.", Category: bird.CategoryTransactional,
	}
}

func showProgress(ctx context.Context, box *sqlite.Box, stopped <-chan error) error {
	defer fmt.Println()
	for {
		n, err := box.Counts(ctx)
		if err != nil {
			return err
		}
		done := n.Accepted + n.Rejected + n.Unresolved
		fmt.Printf("\r[%-30s] %d accepted, %d rejected, %d pending  ", strings.Repeat("#", 30*done/(done+n.Pending)), n.Accepted, n.Rejected, n.Pending)
		if n.Pending == 0 {
			return nil
		}
		select {
		case err := <-stopped:
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
