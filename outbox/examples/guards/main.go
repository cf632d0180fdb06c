// Command guards puts five guards in front of an outbox. It runs on the stand-in, and never calls Bird.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
	"github.com/oncebird/bird/webhook"
)

func main() {
	ctx := context.Background()
	srv := must(birdtest.Start())
	defer srv.Close()
	dir := must(os.MkdirTemp("", "guards"))
	defer os.RemoveAll(dir)
	db := must(sql.Open("sqlite", filepath.Join(dir, "shop.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer db.Close()
	must(db.ExecContext(ctx, capTable+";"+optOutTable))

	list := optOuts{db}
	client := srv.Client(append(guardsFor("production"),
		option.WithGuard(textsOnlyTo("+1", "+31")),
		option.WithGuard(list.guard),
		option.WithGuard(quietHours(whereItIsLate)),
		option.WithGuard(dailyCap(db, 1)), // last, so that it counts only what the others allow
	)...)
	box := must(sqlite.OpenDB(ctx, db, client, outbox.WithLogger(slog.New(slog.DiscardHandler))))
	defer box.Close()

	// A server gives list.record to its webhook's handler.
	check(list.record(ctx, &webhook.Event{Type: webhook.PreferenceRevoked, Timestamp: time.Now(), Preference: &webhook.PreferenceData{
		PreferenceID: "pref_1", Channel: "email", Handle: "Bo@harbor.dev", Coverage: "non_transactional",
	}}))
	for _, m := range []outbox.Message{
		{Key: "abroad", Params: text("tel:+234 803 123 4567")},
		{Key: "at night", Params: text("+12025550178")},
		{Key: "opted out", Params: offer("Bo <bo@harbor.dev>")},
		{Key: "first offer", Params: offer("ada@harbor.dev")},
		{Key: "second offer", Params: offer("ADA@harbor.dev")},
	} {
		must(box.Add(ctx, m))
		check(box.Drain(ctx)) // a server calls Run in its place
		entry, why := must(box.Get(ctx, m.Key)), ""
		if entry.Failure != nil {
			why, _, _ = strings.Cut(" ("+entry.Failure.Message, " until")
			why += ")"
		}
		fmt.Printf("%s: %s%s\n", m.Key, entry.State, why)
	}

	_, err := srv.Client(guardsFor("staging")...).Email.Send(ctx, offer("customer@acme.dev"))
	fmt.Println("a customer, from staging:", bird.OutcomeOf(err))
	fmt.Printf("The stand-in accepted %d email and %d SMS.\n", len(srv.Emails()), len(srv.SMS()))
}

// whereItIsLate puts everyone where it is 23 o'clock.
func whereItIsLate(string) *time.Location {
	return time.FixedZone("", (23-time.Now().UTC().Hour())*3600)
}

func text(to string) bird.SMSSendParams {
	return bird.SMSSendParams{From: "+12025550143", To: to, Text: "Your order is ready.", Category: bird.CategoryTransactional}
}

func offer(to string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{to}, Subject: "An offer", Text: "Half price."}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
