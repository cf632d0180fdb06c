package bird_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

// standIn takes the place of Bird in these examples. A real program gets its
// client from bird.NewClient.
func standIn(faults ...birdtest.Fault) *birdtest.Server {
	srv, err := birdtest.Start()
	check(err)
	srv.Inject(faults...)
	return srv
}

func welcomeTo(address string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "hello@yourdomain.com", To: []string{address}, Subject: "Welcome!", HTML: "<p>Thanks for signing up.</p>"}
}

func welcome() bird.EmailSendParams { return welcomeTo("delivered@messagebird.dev") }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleEmailService_Send() {
	srv := standIn(birdtest.DropAfter()) // the first response is lost
	defer srv.Close()

	var resp bird.Response
	msg, err := srv.Client().Email.Send(context.Background(), bird.EmailSendParams{
		From:     "hello@yourdomain.com",
		To:       []string{"delivered@messagebird.dev"},
		Subject:  "Welcome!",
		HTML:     "<p>Thanks for signing up.</p>",
		Category: bird.CategoryTransactional,
	}, option.WithIdempotencyKey(bird.Key("welcome-user", "usr_abc123")), option.WithResponseInto(&resp))
	check(err)
	fmt.Println(msg.Reference, "found in the list:", resp.Reconciled, "emails sent:", len(srv.Emails()))
	// Output: welcome-user/usr_abc123 found in the list: true emails sent: 1
}

func ExampleOutcomeOf() {
	srv := standIn(birdtest.Unavailable(), birdtest.StatusBefore(422), birdtest.StatusAfter(504))
	defer srv.Close()

	client := srv.Client(option.WithMaxRetries(0), option.WithoutLookup()) // to show each outcome at once
	for range 4 {
		_, err := client.Email.Send(context.Background(), welcome())
		fmt.Println(bird.OutcomeOf(err))
	}
	// Output:
	// not_executed
	// rejected
	// unknown
	// accepted
}

func ExampleError_Operation() {
	srv := standIn(birdtest.DropAfter())
	defer srv.Close()
	ctx, client := context.Background(), srv.Client()

	_, err := client.Email.Send(ctx, welcome(), option.WithMaxRetries(0), option.WithoutLookup()) // so that it gives up
	var failed *bird.Error
	if errors.As(err, &failed) && failed.Outcome == bird.OutcomeUnknown {
		err = client.Submit(ctx, failed.Operation(), nil)
	}
	fmt.Println(bird.OutcomeOf(err), len(srv.Emails()))
	// Output: accepted 1
}

func ExampleClient_Submit() {
	srv := standIn()
	defer srv.Close()

	op, err := srv.Client().Email.PrepareSend(welcome(), option.WithIdempotencyKey("receipt/ord_1"))
	check(err)
	data, err := json.Marshal(op) // store this before sending
	check(err)

	for range 2 { // as if in two processes
		var stored bird.Operation
		check(json.Unmarshal(data, &stored))
		var msg bird.EmailMessage
		check(srv.Client().Submit(context.Background(), &stored, &msg))
	}
	fmt.Println("emails sent:", len(srv.Emails()))
	// Output: emails sent: 1
}

func ExampleClient_Reconcile() {
	srv := standIn(birdtest.DropAfter())
	defer srv.Close()
	ctx, client := context.Background(), srv.Client()

	op, err := client.Email.PrepareSend(welcome())
	check(err)
	fmt.Println(bird.OutcomeOf(client.Submit(ctx, op, nil, option.WithMaxRetries(0), option.WithoutLookup())))

	found, err := client.Reconcile(ctx, op)
	check(err)
	fmt.Println(found.Verdict, len(found.IDs))
	// Output:
	// unknown
	// found 1
}

func ExampleEmailService_Wait() {
	srv := standIn()
	defer srv.Close()
	client := srv.Client()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	msg, err := client.Email.Send(ctx, welcomeTo("bounce@messagebird.dev"))
	check(err)
	msg, err = client.Email.Wait(ctx, msg.ID)
	check(err)
	for recipient, err := range client.Email.Recipients(ctx, msg.ID) {
		check(err)
		fmt.Println(recipient.Recipient, recipient.Status, recipient.BounceCode)
	}
	// Output: bounce@messagebird.dev bounced 550
}

func ExampleSay() {
	srv := standIn()
	defer srv.Close()
	ctx, client := context.Background(), srv.Client()

	call, err := client.Voice.Calls.Create(ctx, bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Your order is ready.", "en"),
	})
	check(err)
	leg, err := client.Voice.Legs.Wait(ctx, call.InitialLegID)
	check(err)
	fmt.Println(leg.Status)
	// Output: answered
}

func ExampleAsk() {
	srv := standIn()
	defer srv.Close()
	srv.SetDigit("+12025550178", "2")
	ctx, client := context.Background(), srv.Client()

	call, err := client.Voice.Calls.Create(ctx, bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178",
		Sequence: bird.Ask("The checkout is down. Press 1 to take it, or 2 to pass it on.", "en", "1", "2"),
	})
	check(err)
	reply, err := client.Voice.Legs.WaitForDigit(ctx, call.InitialLegID)
	check(err)
	fmt.Println(reply.Leg.Status, reply.Digit)
	// Output: answered 2
}

func ExampleKey() {
	fmt.Println(bird.Key("invite", "team/7", "zoë@acme.dev"))
	// Output: invite/team%2F7/zo%C3%AB@acme.dev
}

func ExampleMailbox() {
	fmt.Println(bird.Mailbox("Doe, Jo", "jo@acme.dev"))
	// Output: "Doe, Jo" <jo@acme.dev>
}
