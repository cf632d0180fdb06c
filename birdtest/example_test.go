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
	srv.Inject(birdtest.StatusBefore(502), birdtest.DropAfter())

	_, err = srv.Client().Email.Send(context.Background(), bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{"delivered@messagebird.dev"}, Subject: "Welcome!", Text: "Hello.",
	})
	for _, request := range srv.Requests() {
		fmt.Printf("%v: executed %t, replayed %t\n", request.Fault, request.Executed, request.Replayed)
	}
	fmt.Println(bird.OutcomeOf(err), len(srv.Emails()))
	// Output:
	// status-before 502: executed false, replayed false
	// drop-after: executed true, replayed false
	// none: executed false, replayed true
	// accepted 1
}
