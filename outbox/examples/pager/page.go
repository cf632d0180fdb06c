package main

import (
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
)

const (
	pager, ida, bo, team = "+12025550143", "+12025550178", "+12025550179", "+12025550180"

	incident = "The checkout is down."
	// patience is the longest that a step gets. A call that ends without a 1 passes the page on at once.
	patience = 2 * time.Minute
)

// page is all that the pager has to say. Adding it again sends nothing new.
func page(id string) []outbox.Message {
	ask := func(to string) bird.VoiceCallsCreateParams {
		return bird.VoiceCallsCreateParams{From: pager, To: to, Sequence: bird.Ask(incident+" Press 1 to take it, or 2 to pass it on.", "en", "1", "2")}
	}
	first, second := bird.Key("page", id, "ida"), bird.Key("page", id, "bo")
	return []outbox.Message{
		{Key: first, Params: ask(ida), Priority: outbox.PriorityUrgent},
		{Key: second, Params: ask(bo), Priority: outbox.PriorityUrgent, Fallback: outbox.Fallback{For: first, After: patience}},
		{
			Key:      bird.Key("page", id, "team"),
			Params:   bird.SMSSendParams{From: pager, To: team, Text: incident + " Nobody has taken it.", Category: bird.CategoryTransactional},
			Priority: outbox.PriorityUrgent, Fallback: outbox.Fallback{For: second, After: patience},
		},
	}
}
