// Command quickstart sends an email and creates a call through a failing network.
//
// With BIRD_API_KEY set it uses Bird itself: it then sends one email to Bird's
// sandbox address, and places no call.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

// lookFirst has the client look for an email in Bird's list before it resends it.
var lookFirst = option.WithLookupBeforeResend(10 * time.Second)

func main() {
	run := withStandIn
	if os.Getenv("BIRD_API_KEY") != "" {
		run = withBird
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func withBird(ctx context.Context) error {
	client, err := bird.NewClient(lookFirst, option.WithAttemptHook(printAttempt))
	if err != nil {
		return err
	}
	return sendEmail(ctx, client)
}

func withStandIn(ctx context.Context) error {
	fmt.Println("BIRD_API_KEY is not set, so this uses the stand-in. It will lose its first response.")
	srv, err := birdtest.Start(birdtest.WithWeakIdempotency())
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.DropAfter())
	client := srv.Client(option.WithAttemptHook(printAttempt))

	if err := sendEmail(ctx, client); err != nil {
		return err
	}

	fmt.Println("Now it will run a send, answer 500 and forget the key, so that a retry would send it twice.")
	srv.Inject(birdtest.StatusAfter(http.StatusInternalServerError))
	if err := sendEmail(ctx, client, lookFirst); err != nil {
		return err
	}

	call, err := client.Voice.Calls.Create(ctx, bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Welcome aboard.", "en"),
	})
	if err != nil {
		return err
	}
	fmt.Println("call", call.ID, "created")
	fmt.Printf("The stand-in got %d requests, and accepted %d emails and %d call.\n", len(srv.Requests()), len(srv.Emails()), len(srv.Calls()))
	return nil
}

func sendEmail(ctx context.Context, client *bird.Client, opts ...option.RequestOption) error {
	var resp bird.Response
	msg, err := client.Email.Send(ctx, bird.EmailSendParams{
		From:     "onboarding@messagebird.dev",
		To:       []string{"delivered@messagebird.dev"},
		Subject:  "Welcome!",
		HTML:     "<p>Thanks for signing up.</p>",
		Category: bird.CategoryTransactional,
	}, append(opts, option.WithResponseInto(&resp))...)
	if err != nil {
		return err
	}
	fmt.Printf("email %s %s (replayed: %t, found by its look-up: %t)\n", msg.ID, msg.Status, resp.Replayed, resp.Reconciled)
	return nil
}

func printAttempt(_ context.Context, a bird.Attempt) {
	fmt.Printf("  %s %s, attempt %d: %s\n", a.Method, a.Path, a.Number, a.Reason)
	if a.Retry {
		fmt.Printf("  retrying, or looking it up, in %d ms\n", a.Wait.Milliseconds())
	}
}
