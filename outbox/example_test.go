package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func Example() {
	srv, err := birdtest.Start()
	check(err)
	defer srv.Close()
	srv.Inject(birdtest.DropAfter()) // the email is accepted, and the answer is lost
	dir, err := os.MkdirTemp("", "outbox")
	check(err)
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	box, err := sqlite.Open(ctx, filepath.Join(dir, "outbox.db"), srv.Client(),
		outbox.WithCallback(func(_ context.Context, entry *outbox.Entry) error {
			fmt.Println(entry.Key, entry.State)
			stop()
			return nil
		}))
	check(err)
	defer box.Close()

	_, err = box.EnqueueEmail(ctx, "receipt/ord_1", bird.EmailSendParams{
		From: "shop@yourdomain.com", To: []string{"delivered@messagebird.dev"}, Subject: "Your receipt", Text: "Thank you.",
	})
	check(err)
	check(box.Run(ctx))
	fmt.Println(len(srv.Emails()), "email")
	// Output:
	// receipt/ord_1 accepted
	// 1 email
}

func ExampleBox_Add() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	message := outbox.Message{Key: bird.Key("receipt", "ord_1"), Params: receiptTo("ada@harbor.dev")}
	for range 2 { // the second time, the key is known
		_, err := box.Add(ctx, message)
		check(err)
	}

	message.Params = receiptTo("bo@harbor.dev")
	_, err := box.Add(ctx, message)
	fmt.Println("other content is refused:", errors.Is(err, bird.ErrKeyReuse))

	check(box.Drain(ctx))
	fmt.Println("emails:", len(srv.Emails()))
	// Output:
	// other content is refused: true
	// emails: 1
}

// A message can wait for a time, and expire if it has not gone by another.
func ExampleBox_Add_scheduled() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	entries, err := box.Add(ctx, outbox.Message{
		Key:       "reminder/ord_1",
		Params:    receiptTo("ada@harbor.dev"),
		NotBefore: time.Now().Add(24 * time.Hour),
		ExpiresAt: time.Now().Add(25 * time.Hour),
	})
	check(err)

	check(box.Drain(ctx)) // which does not wait for tomorrow
	fmt.Println(entries[0].State, len(srv.Emails()))
	// Output: pending 0
}

func ExampleTxBox_AddTx() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	_, err := box.DB().ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY)`)
	check(err)

	tx, err := box.DB().BeginTx(ctx, nil)
	check(err)
	_, err = tx.ExecContext(ctx, `INSERT INTO orders VALUES ('ord_1')`)
	check(err)
	_, err = box.AddTx(ctx, tx, outbox.Message{Key: "receipt/ord_1", Params: receiptTo("ada@harbor.dev")})
	check(err)
	check(tx.Commit()) // a rollback would take back both

	check(box.Drain(ctx))
	fmt.Println(srv.Emails()[0].To)
	// Output: [ada@harbor.dev]
}

// Any prepared request can go through the outbox, and not only a message.
func ExampleBox_Enqueue() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	op, err := srv.Client().Prepare(http.MethodPost, "/v1/email/suppressions",
		map[string]string{"email": "ada@harbor.dev"}, option.WithIdempotencyKey("suppress/usr_1"))
	check(err)
	_, err = box.Enqueue(ctx, op)
	check(err)

	check(box.Drain(ctx))
	entry, err := box.Get(ctx, "suppress/usr_1")
	check(err)
	fmt.Println(entry.State)
	// Output: accepted
}

// A script adds a newsletter, and sends it in batches.
func ExampleBox_Drain() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	var newsletter []outbox.Message
	for i := range 150 {
		newsletter = append(newsletter, outbox.Message{
			Key:      bird.Key("march", fmt.Sprint(i)),
			Params:   bird.EmailSendParams{From: "news@harbor.dev", To: []string{fmt.Sprint("reader", i, "@harbor.dev")}, Template: "march"},
			Priority: outbox.PriorityBulk,
			Group:    "march",
		})
	}
	_, err := box.Add(ctx, newsletter...)
	check(err)

	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	check(box.Drain(ctx))

	counts, err := box.GroupCounts(ctx, "march")
	check(err)
	fmt.Println(counts.Accepted, "emails in", len(srv.Requests()), "requests")
	// Output: 150 emails in 2 requests
}

// An SMS goes only if the WhatsApp message does not arrive.
func ExampleFallback() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	const ada = "+12025550178"
	srv.SetWhatsAppFate(ada, bird.WhatsAppStatusFailed)
	_, err := box.Add(ctx,
		outbox.Message{Key: "ready/whatsapp", Params: bird.WhatsAppSendParams{From: "+12025550143", To: ada, Template: "order_ready"}},
		outbox.Message{
			Key:      "ready/sms",
			Params:   bird.SMSSendParams{From: "+12025550143", To: ada, Text: "Your order is ready.", Category: bird.CategoryTransactional},
			Fallback: outbox.Fallback{For: "ready/whatsapp", After: time.Minute},
		},
	)
	check(err)
	check(box.Drain(ctx))
	_, err = box.Refresh(ctx, "ready/whatsapp") // a worker that keeps running finds this out by itself
	check(err)
	check(box.Drain(ctx))

	chain, err := box.Chain(ctx, "ready/sms")
	check(err)
	for _, step := range chain.Steps {
		fmt.Println(step.Entry.Key, step.Entry.State, step.Delivery.Status)
	}
	// Output:
	// ready/whatsapp accepted failed
	// ready/sms accepted pending
}

// A worker asks the guards of its client before each attempt.
func ExampleBox_Run_guard() {
	ctx := context.Background()
	srv, err := birdtest.Start()
	check(err)
	defer srv.Close()
	box, cleanUp := openOn(srv.Client(option.WithGuard(guard.OnlyTo("@harbor.dev"))))
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "customer@elsewhere.dev", "")
	check(box.Drain(ctx))

	entry, err := box.Get(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(entry.State, entry.Failure.Kind)
	// Output: rejected guard_refused
}
