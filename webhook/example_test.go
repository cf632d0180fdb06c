package webhook_test

import (
	"context"
	"fmt"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/webhook"
)

func ExampleVerifier_Handler() {
	verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
	if err != nil {
		panic(err)
	}
	bounces := make(chan *webhook.EmailData, 1)
	handler := verifier.Handler(func(_ context.Context, event *webhook.Event) error {
		if event.Type == webhook.EmailBounced {
			bounces <- event.Email
		}
		return nil
	})

	srv, err := birdtest.Start(birdtest.WithWebhookHandler(handler, birdtest.WebhookSecret))
	if err != nil {
		panic(err)
	}
	defer srv.Close()
	params := bird.EmailSendParams{From: "shop@acme.dev", To: []string{"bounce@messagebird.dev"}, Subject: "Hi", Text: "Hi"}
	if _, err := srv.Client().Email.Send(context.Background(), params); err != nil {
		panic(err)
	}
	bounce := <-bounces
	fmt.Println(bounce.Recipient, bounce.BounceType)
	// Output: bounce@messagebird.dev hard
}
