package main

import (
	"context"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func placeOrder(ctx context.Context, box *sqlite.Box, id, email string) error {
	tx, err := box.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which takes the receipt back too
	if _, err := box.AddTx(ctx, tx, receipt(id, email)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders (id, email) VALUES ($1, $2)`, id, email); err != nil {
		return err
	}
	return tx.Commit()
}

func receipt(id, email string) outbox.Message {
	return outbox.Message{Key: bird.Key("receipt", id), Params: bird.EmailSendParams{
		From: "shop@yourdomain.com", To: []string{email}, Category: bird.CategoryTransactional,
		Subject: "Your receipt for " + id, Text: "Thank you.",
	}}
}
