package main

import (
	"context"
	"time"

	"github.com/oncebird/bird/guard"
)

// quietHours holds SMS and calls from 21:00 to 08:00. It takes your function that knows where a person is.
func quietHours(zoneOf func(number string) *time.Location) guard.Func {
	return func(_ context.Context, m guard.Message) error {
		wakesPeople := m.Channel == guard.SMS || m.Channel == guard.Voice
		if !wakesPeople || len(m.To) == 0 || m.Category == "authentication" || m.Priority > 0 {
			return nil
		}
		now := time.Now().In(zoneOf(m.To[0]))
		morning := time.Date(now.Year(), now.Month(), now.Day(), 8, 0, 0, 0, now.Location())
		switch {
		case now.Hour() >= 21:
			return guard.Postpone(morning.AddDate(0, 0, 1))
		case now.Before(morning):
			return guard.Postpone(morning)
		}
		return nil
	}
}
