// Command pager reaches whoever is on call. It rings Ida, then Bo, and then sends an SMS, until
// someone has taken the incident. Half way it stops and starts again, and it has no timer and no
// state of its own. It runs on a stand-in, and never calls Bird.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func main() {
	idaPresses := flag.String("ida", "2", "the `digit` that Ida presses, or nothing")
	boPresses := flag.String("bo", "", "the `digit` that Bo presses, or nothing")
	flag.Parse()
	if err := run(context.Background(), *idaPresses, *boPresses); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, idaPresses, boPresses string) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.SetDigit(ida, idaPresses)
	srv.SetDigit(bo, boPresses)
	dir, err := os.MkdirTemp("", "pager")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, messages := filepath.Join(dir, "pager.db"), page("7")

	err = work(ctx, path, srv.Client(), messages, func(chain *outbox.Chain) bool { return chain.Steps[0].Entry.State == outbox.StateAccepted })
	if err != nil {
		return err
	}
	fmt.Println("The pager has rung Ida, and stops before it knows her answer. It starts again.")

	err = work(ctx, path, srv.Client(), messages, func(chain *outbox.Chain) bool {
		if chain.Done {
			report(chain)
		}
		return chain.Done
	})
	fmt.Printf("The stand-in placed %d calls, and sent %d SMS.\n", len(srv.Calls()), len(srv.SMS()))
	return err
}

// work is one life of the pager. It ends when enough says so, which is asked at each piece of news.
func work(ctx context.Context, path string, client *bird.Client, messages []outbox.Message, enough func(*outbox.Chain) bool) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var box *sqlite.Box
	check := func(ctx context.Context, key string) error {
		chain, err := box.Chain(ctx, key)
		if err == nil && running.Err() == nil && enough(chain) {
			stop()
		}
		return err
	}
	box, err := sqlite.Open(ctx, path, client,
		outbox.WithCallback(func(ctx context.Context, e *outbox.Entry) error { return check(ctx, e.Key) }),
		outbox.WithDeliveryCallback(func(ctx context.Context, d *outbox.Delivery) error { return check(ctx, d.Key) }))
	if err != nil {
		return err
	}
	defer box.Close()
	if _, err := box.Add(ctx, messages...); err != nil {
		return err
	}
	return box.Run(running)
}

func report(chain *outbox.Chain) {
	for _, step := range chain.Steps {
		fmt.Printf("  %s: %s", step.Entry.Key, step.Entry.State)
		if step.Delivery.Digit != "" {
			fmt.Printf(", and %s was pressed", step.Delivery.Digit)
		}
		fmt.Println()
	}
	if chain.Reached == "" {
		fmt.Println("Neither call was taken.")
		return
	}
	fmt.Printf("%s reached someone at %s.\n", chain.Reached, chain.ReachedAt.Format("15:04:05 MST"))
}
