// Command retrying sends at most once, in a program whose http.DefaultTransport retries.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

type retrying struct{ next http.RoundTripper }

func (t retrying) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	body, err := io.ReadAll(req.Body)
	for range 2 {
		again := req.Clone(req.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		if resp, err = t.next.RoundTrip(again); err == nil {
			break
		}
	}
	return resp, err
}

func main() {
	http.DefaultTransport = retrying{http.DefaultTransport}
	client, err := bird.NewClient(option.WithoutResend(), option.WithoutLookup())
	if err != nil {
		log.Fatal(err)
	}
	_, err = client.Email.Send(context.Background(), bird.EmailSendParams{From: "a@harbor.dev", To: []string{"b@harbor.dev"}, Subject: "Hi", Text: "Hi"})
	fmt.Println(bird.OutcomeOf(err))
}
