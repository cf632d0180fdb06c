package main

import (
	"context"
	"errors"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

type subscriber struct{ ID, Email string }

func sendNewsletter(ctx context.Context, box *sqlite.Box, edition string, subscribers []subscriber) (outbox.Counts, error) {
	messages := make([]outbox.Message, len(subscribers))
	for i, s := range subscribers {
		messages[i] = outbox.Message{
			Key:      bird.Key(edition, s.ID), // by the person, and not by the place in the list
			Params:   bird.EmailSendParams{From: "news@yourdomain.com", To: []string{s.Email}, Template: edition},
			Priority: outbox.PriorityBulk, // in batches, and after all other mail
			Group:    edition,             // to pause, cancel and count them together
		}
	}
	// ErrKeyReuse means that someone's address has changed since an earlier run. The rest are added.
	if _, err := box.Add(ctx, messages...); err != nil && !errors.Is(err, bird.ErrKeyReuse) {
		return outbox.Counts{}, err
	}
	if err := box.Drain(ctx); err != nil {
		return outbox.Counts{}, err
	}
	return box.GroupCounts(ctx, edition)
}
