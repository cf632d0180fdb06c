package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

// reset is one request for a new password.
type reset struct{ ID, Email, Link string }

func sendReset(ctx context.Context, client *bird.Client, r reset) error {
	_, err := client.Email.Send(ctx, bird.EmailSendParams{
		From:     "accounts@yourdomain.com",
		To:       []string{r.Email},
		Subject:  "Reset your password",
		Text:     "Choose a new one at " + r.Link,
		Category: bird.CategoryTransactional, // or it is not sent to those who have unsubscribed
	}, option.WithIdempotencyKey(bird.Key("reset", r.ID))) // an id, and never the link's secret
	return err
}

// forgotPassword takes your function that stores a reset, if the address has an account.
func forgotPassword(client *bird.Client, start func(email string) (reset, bool)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		// The send goes on if the browser leaves, for 10 seconds at most.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), 10*time.Second)
		defer cancel()
		var err error
		if r, found := start(request.FormValue("email")); found {
			err = sendReset(ctx, client, r)
		}
		if err != nil {
			log.Print(err)
		}
		switch bird.OutcomeOf(err) {
		case bird.OutcomeAccepted, bird.OutcomeUnknown: // it went, or may have
			fmt.Fprintln(w, "Check your mail. If nothing comes in 5 minutes, ask again.")
		default:
			http.Error(w, "We could not send the mail. Please try again.", http.StatusServiceUnavailable)
		}
	}
}
