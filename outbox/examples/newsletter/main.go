// Command newsletter sends one to 250 people, and then runs again with a list that has changed.
// It runs on the stand-in, and never calls Bird.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox/sqlite"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	subscribers := make([]subscriber, 250)
	for n := range subscribers {
		subscribers[n] = subscriber{fmt.Sprint("usr_", n), fmt.Sprintf("reader%d@harbor.dev", n)}
	}
	subscribers[7].Email = "a typo"
	changed := append([]subscriber{{"usr_new", "ada@harbor.dev"}, {"usr_0", "moved@harbor.dev"}}, subscribers[1:]...)

	dir, err := os.MkdirTemp("", "newsletter")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	box, err := sqlite.Open(ctx, filepath.Join(dir, "news.db"), srv.Client())
	if err != nil {
		return err
	}
	defer box.Close()

	for _, list := range [][]subscriber{subscribers, changed} {
		counts, err := sendNewsletter(ctx, box, "spring-news", list)
		if err != nil {
			return err
		}
		fmt.Printf("%d subscribers: %d accepted, %d rejected. The stand-in has %d emails.\n", len(list), counts.Accepted, counts.Rejected, len(srv.Emails()))
	}
	return nil
}
