package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
	"github.com/oncebird/bird/webhook"
)

func handleReply(ctx context.Context, client *bird.Client, box *sqlite.Box, reply *webhook.SMSData) error {
	answers := "" // the key of the message that it answers
	if id := reply.InReplyToMessage.ID; id != "" {
		asked, err := client.SMS.Get(ctx, id) // the outbox may not know this id yet, if the send's answer was lost
		if err == nil {
			answers = asked.Reference
		} else if refusal, ok := errors.AsType[*bird.APIError](err); !ok || refusal.StatusCode != http.StatusNotFound { // as after 30 days
			return err // so that Bird sends the event again
		}
	}

	tx, err := box.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	stored, err := tx.ExecContext(ctx, `INSERT INTO replies (id, answers, text) VALUES ($1, $2, $3) ON CONFLICT (id) DO NOTHING`,
		reply.SMSID, answers, reply.Text)
	if err != nil {
		return err
	}
	if n, err := stored.RowsAffected(); n == 0 { // the event is a repeat
		return err
	}
	if answers != "" && strings.EqualFold(strings.TrimSpace(reply.Text), "yes") {
		if _, err := box.AddTx(ctx, tx, outbox.Message{Key: bird.Key("thanks", reply.SMSID), Params: bird.SMSSendParams{
			From: reply.To, To: reply.From, Text: "Thank you. See you then.", Category: bird.CategoryService,
		}}); err != nil {
			return err
		}
	}
	return tx.Commit()
}
