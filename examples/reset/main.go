// Command reset sends a password reset from an HTTP handler, while Bird fails in several
// ways. It runs on the stand-in, and never calls Bird.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/oncebird/bird/birdtest"
)

func main() {
	srv, err := birdtest.Start(birdtest.WithWeakIdempotency())
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	handler := forgotPassword(srv.Client(), func(email string) (reset, bool) {
		return reset{ID: rand.Text(), Email: email, Link: "https://yourdomain.com/reset/" + rand.Text()}, email == "ada@harbor.dev"
	})
	ask := func(when, email string) {
		page := httptest.NewRecorder()
		handler(page, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/forgot?email="+email, nil))
		fmt.Printf("%s: %d %s", when, page.Code, page.Body)
	}

	ask("No such account", "bo@harbor.dev")
	srv.Inject(birdtest.StatusAfter(http.StatusInternalServerError))
	ask("Bird sends it, and answers 500", "ada@harbor.dev")
	srv.Inject(birdtest.StatusBefore(http.StatusUnauthorized))
	ask("Bird refuses the API key", "ada@harbor.dev")
	fmt.Printf("The stand-in accepted %d email.\n", len(srv.Emails()))
}
