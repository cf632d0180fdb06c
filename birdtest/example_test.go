package birdtest_test

import (
	"context"
	"fmt"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

func ExampleServer_Inject() {
	srv, err := birdtest.Start() // in a test: srv := birdtest.New(t)
	if err != nil {
		panic(err)
	}
	defer srv.Close()
	srv.Inject(birdtest.Unavailable(), birdtest.DropAfter())

	_, err = srv.Client().Email.Send(context.Background(), bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{"delivered@messagebird.dev"}, Subject: "Welcome!", Text: "Hello.",
	})
	for _, request := range srv.Requests() {
		fmt.Printf("%s, fault %v: executed %t\n", request.Method, request.Fault, request.Executed)
	}
	fmt.Println(bird.OutcomeOf(err), len(srv.Emails()))
	// Output:
	// POST, fault unavailable: executed false
	// POST, fault drop-after: executed true
	// GET, fault none: executed false
	// accepted 1
}
