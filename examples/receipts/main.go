// Command receipts mails a PDF receipt for each order named, and confirms its
// delivery. The PDF differs each time it is rendered, so a stable key alone would
// give a conflict after a restart. It stores the frozen request first.
//
//	go run ./examples/receipts -dir receipts ord_1 ord_2
//
// It uses the stand-in, or with -live Bird itself and BIRD_API_KEY. It mails Bird's sandbox address.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func main() {
	dir := flag.String("dir", "", "folder for the stored operations")
	live := flag.Bool("live", false, "send through Bird, with BIRD_API_KEY")
	if flag.Parse(); *dir == "" || flag.NArg() == 0 {
		log.Fatal("usage: receipts [-live] -dir FOLDER ORDER...")
	}
	if err := run(context.Background(), store(*dir), flag.Args(), *live); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, ops store, orders []string, live bool) error {
	opts := []option.RequestOption{
		option.WithLogger(slog.Default()),
		option.WithEmailDefaults(option.EmailDefaults{From: "onboarding@messagebird.dev", Category: bird.CategoryTransactional}),
	}
	if !live {
		fmt.Println("This uses the stand-in. To send through Bird, give -live.")
		srv, err := birdtest.Start()
		if err != nil {
			return err
		}
		defer srv.Close()
		opts = append(opts, option.WithAPIKey(birdtest.APIKey), option.WithBaseURL(srv.URL))
	}
	client, err := bird.NewClient(opts...)
	if err != nil {
		return err
	}
	var failures error
	for _, order := range orders {
		failures = errors.Join(failures, deliver(ctx, client, ops, order))
	}
	return failures
}

func deliver(ctx context.Context, client *bird.Client, ops store, order string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	op, err := client.Email.PrepareSend(bird.EmailSendParams{
		To:          []string{"delivered@messagebird.dev"},
		Subject:     "Your receipt for " + order,
		Text:        "Thank you. Your receipt is attached.",
		Attachments: []bird.EmailAttachment{{Filename: "receipt.pdf", Content: renderPDF(order, time.Now())}},
	}, option.WithIdempotencyKey(bird.Key("receipt", order)))
	if err != nil {
		return err
	}
	if op, err = ops.keepFirst(op); err != nil {
		return err
	}

	msg := new(bird.EmailMessage)
	err = client.Submit(ctx, op, msg)
	if errors.Is(err, bird.ErrKeyExpired) { // too late to resend safely, so look for it
		found, readErr := client.Reconcile(ctx, op)
		if found.Verdict != bird.VerdictFound {
			return errors.Join(err, readErr)
		}
		msg.ID, err = found.IDs[0], nil
	}
	if err != nil {
		return err
	}

	if msg, err = client.Email.Wait(ctx, msg.ID); err != nil {
		return err
	}
	fmt.Println(order, msg.ID, msg.Status)
	return nil
}
