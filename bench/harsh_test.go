package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

// TestHarshDay has each retrying client send through the same day, and judges it by the stand-in's record.
func TestHarshDay(t *testing.T) {
	table("60,000 emails on the harsh day", "Sent twice", "Ended in an error", "Of those, sent", "False outcomes")
	for _, p := range peers[1:] {
		var day dayTally
		for i, lag := range testkit.HarshLags {
			for _, perSecond := range testkit.HarshRates {
				for round := range 2 {
					seed := uint64(1000*perSecond + 101*i + round)
					testkit.Bubble(t, func(_ *testing.T, srv *birdtest.Server) {
						day.add(srv, testkit.SendAllDay(srv, seed, perSecond, 5000, func() testkit.Sender {
							send := p.make(setup{url: srv.URL, transport: srv.HTTPClient().Transport})
							return func(ctx context.Context, i int) error { return send(ctx, small(i)) }
						}))
					}, testkit.HarshOptions(seed, lag)...)
				}
			}
		}
		row(p.name, day.share(day.twice), day.share(day.failed), fmt.Sprint(day.failedButSent), fmt.Sprint(day.untrue))
		if day.untrue > 0 {
			t.Errorf("%s told something that was not true", p.name)
		}
	}
}

type dayTally struct{ sends, twice, failed, failedButSent, untrue int }

func (d *dayTally) share(n int) string {
	return fmt.Sprintf("%d (%.2f%%)", n, 100*float64(n)/float64(d.sends))
}

func (d *dayTally) add(srv *birdtest.Server, errs []error) {
	copies := map[string]int{}
	for _, email := range srv.Emails() {
		copies[email.To[0]]++
	}
	for i, err := range errs {
		n := copies[small(i).To[0]]
		d.sends++
		if n > 1 {
			d.twice++
		}
		if err != nil {
			d.failed++
			d.failedButSent += min(n, 1)
		}
		if outcome := bird.OutcomeOf(err); outcome != bird.OutcomeUnknown && (outcome == bird.OutcomeAccepted) != (n > 0) {
			d.untrue++
		}
	}
}
