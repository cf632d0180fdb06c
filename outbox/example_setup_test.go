package outbox_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

// This file has what the examples share.

// openExample returns a new outbox that sends to a stand-in for Bird.
func openExample(opts ...outbox.Option) (box *sqlite.Box, srv *birdtest.Server, cleanUp func()) {
	srv, err := birdtest.Start(birdtest.WithDeliveryTime(0))
	check(err)
	box, closeBox := openOn(srv.Client(), opts...)
	return box, srv, func() {
		closeBox()
		srv.Close()
	}
}

func openOn(client *bird.Client, opts ...outbox.Option) (box *sqlite.Box, cleanUp func()) {
	dir, err := os.MkdirTemp("", "outbox")
	check(err)
	opts = append(opts, outbox.WithLogger(slog.New(slog.DiscardHandler)))
	box, err = sqlite.Open(context.Background(), filepath.Join(dir, "shop.db"), client, opts...)
	check(err)
	return box, func() {
		check(box.Close())
		check(os.RemoveAll(dir))
	}
}

func receiptTo(address string) bird.EmailSendParams {
	return bird.EmailSendParams{
		From: "shop@harbor.dev", To: []string{address}, Subject: "Your receipt", Text: "Thank you.", Category: bird.CategoryTransactional,
	}
}

// addReceipt adds one to a group, which can be empty.
func addReceipt(box *sqlite.Box, key, address, group string) {
	_, err := box.Add(context.Background(), outbox.Message{Key: key, Params: receiptTo(address), Group: group})
	check(err)
}

// makeUnresolved leaves an entry whose key Bird has seen on another email, and returns that email's id.
func makeUnresolved(box *sqlite.Box, srv *birdtest.Server, key string) (id string) {
	ctx := context.Background()
	earlier, err := srv.Client().Email.Send(ctx, receiptTo("ada.old@harbor.dev"), option.WithIdempotencyKey(key))
	check(err)
	addReceipt(box, key, "ada@harbor.dev", "")
	check(box.Drain(ctx))
	return earlier.ID
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
