// Command quickstart sends an email and creates a call through a failing network.
//
// With BIRD_API_KEY set it uses Bird itself: it then sends one email to Bird's
// sandbox address, and places no call.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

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
	client, err := bird.NewClient(option.WithAttemptHook(printAttempt))
	if err != nil {
		return err
	}
	return sendEmail(ctx, client)
}

func withStandIn(ctx context.Context) error {
	fmt.Println("BIRD_API_KEY is not set, so this uses the stand-in. It will lose its first response.")
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.DropAfter())
	client := srv.Client(option.WithAttemptHook(printAttempt))

	if err := sendEmail(ctx, client); err != nil {
		return err
	}
	call, err := client.Voice.Calls.Create(ctx, bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Welcome aboard.", "en"),
	})
	if err != nil {
		return err
	}
	fmt.Println("call", call.ID, "created")
	fmt.Printf("The stand-in got %d requests, and accepted %d email and %d call.\n", len(srv.Requests()), len(srv.Emails()), len(srv.Calls()))
	return nil
}

func sendEmail(ctx context.Context, client *bird.Client) error {
	var resp bird.Response
	msg, err := client.Email.Send(ctx, bird.EmailSendParams{
		From:     "onboarding@messagebird.dev",
		To:       []string{"delivered@messagebird.dev"},
		Subject:  "Welcome!",
		HTML:     "<p>Thanks for signing up.</p>",
		Category: bird.CategoryTransactional,
	}, option.WithResponseInto(&resp))
	if err != nil {
		return err
	}
	fmt.Printf("email %s %s (replayed: %t)\n", msg.ID, msg.Status, resp.Replayed)
	return nil
}

func printAttempt(_ context.Context, a bird.Attempt) {
	fmt.Printf("  %s %s, attempt %d: %s\n", a.Method, a.Path, a.Number, a.Reason)
	if a.Retry {
		fmt.Printf("  retrying with the same key in %d ms\n", a.Wait.Milliseconds())
	}
}
