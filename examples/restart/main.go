// Command restart shows a stable key at work. It starts a sender, kills it once
// the stand-in has accepted its email, and starts it again.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func main() {
	run := supervise
	if len(os.Args) > 1 && os.Args[1] == "send" {
		run = send
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// send is the program that gets killed. It keeps no state: the key is enough.
func send(ctx context.Context) error {
	client, err := bird.NewClient(option.WithAPIKey(birdtest.APIKey), option.WithBaseURL(os.Getenv("STAND_IN_URL")))
	if err != nil {
		return err
	}
	var resp bird.Response
	msg, err := client.Email.Send(ctx, bird.EmailSendParams{
		From:     "hello@yourdomain.com",
		To:       []string{"delivered@messagebird.dev"},
		Subject:  "Welcome!",
		HTML:     "<p>Thanks for signing up.</p>",
		Category: bird.CategoryTransactional,
	}, option.WithIdempotencyKey(bird.Key("welcome-user", "usr_abc123")), option.WithResponseInto(&resp))
	if err != nil {
		return err
	}
	fmt.Printf("second run: key %s gave %s (replayed: %t)\n", resp.IdempotencyKey, msg.ID, resp.Replayed)
	return nil
}

func supervise(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sender := func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, self, "send")
		cmd.Env = append(os.Environ(), "STAND_IN_URL="+srv.URL)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd
	}

	srv.Inject(birdtest.StallAfter())
	first := sender()
	if err := first.Start(); err != nil {
		return err
	}
	for len(srv.Emails()) == 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if err := errors.Join(ctx.Err(), first.Process.Kill()); err != nil {
		return err
	}
	fmt.Printf("first run: the stand-in accepted %s, but the sender never heard (%v)\n", srv.Emails()[0].ID, first.Wait())

	if err := sender().Run(); err != nil {
		return err
	}
	fmt.Printf("The stand-in got %d requests, and accepted %d email.\n", len(srv.Requests()), len(srv.Emails()))
	return nil
}
