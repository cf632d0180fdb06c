// Command quickstart sends emails and creates a call through a failing network, on a client
// with no options.
//
// It uses the stand-in. With -live it uses Bird itself and BIRD_API_KEY: it then sends one
// email to Bird's sandbox address, and places no call.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func main() {
	live := flag.Bool("live", false, "send one email through Bird, with BIRD_API_KEY")
	flag.Parse()
	run := withStandIn
	if *live {
		run = withBird
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func withBird(ctx context.Context) error {
	client, err := bird.NewClient()
	if err != nil {
		return err
	}
	return sendEmail(ctx, client, rand.Text())
}

func withStandIn(ctx context.Context) error {
	fmt.Println("This uses the stand-in. To send through Bird, give -live.")
	srv, err := birdtest.Start(birdtest.WithWeakIdempotency(), birdtest.WithListLag(time.Second))
	if err != nil {
		return err
	}
	defer srv.Close()
	client := srv.Client()

	fmt.Println("\nA job runs twice, under one key. The second time, the answer is replayed.")
	for range 2 {
		if err := sendEmail(ctx, client, "usr_1"); err != nil {
			return err
		}
	}

	fmt.Println("\nThe stand-in runs a send, answers 500 and forgets the key. A plain retry would send it twice.")
	srv.Inject(birdtest.StatusAfter(http.StatusInternalServerError))
	if err := sendEmail(ctx, client, "usr_2"); err != nil {
		return err
	}

	fmt.Println("\nThe stand-in places a call, and its answer is lost.")
	srv.Inject(birdtest.DropAfter())
	var resp bird.Response
	call, err := client.Voice.Calls.Create(ctx, bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Welcome aboard.", "en"),
	}, option.WithResponseInto(&resp))
	if err != nil {
		return err
	}
	printResult("call", call.ID, resp)

	fmt.Printf("\nThe stand-in accepted %d emails and %d call.\n", len(srv.Emails()), len(srv.Calls()))
	return nil
}

func sendEmail(ctx context.Context, client *bird.Client, user string) error {
	var resp bird.Response
	msg, err := client.Email.Send(ctx, bird.EmailSendParams{
		From:     "onboarding@messagebird.dev",
		To:       []string{"delivered@messagebird.dev"},
		Subject:  "Welcome!",
		HTML:     "<p>Thanks for signing up.</p>",
		Category: bird.CategoryTransactional,
	}, option.WithIdempotencyKey(bird.Key("welcome-user", user)), option.WithResponseInto(&resp))
	if err != nil {
		return err
	}
	printResult("email", msg.ID, resp)
	return nil
}

func printResult(kind, id string, resp bird.Response) {
	fmt.Printf("  %s %s (attempts: %d, replayed: %t, found by its look-up: %t)\n", kind, id, resp.Attempts, resp.Replayed, resp.Reconciled)
}
