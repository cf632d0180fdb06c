package main

import (
	"database/sql"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func Example() {
	main()
	// Output:
	// abroad: rejected (a guard has refused it: recipient 1 of 1 is not among those that guard.OnlyTo allows)
	// at night: pending (a guard has postponed it)
	// opted out: rejected (a guard has refused it: they have opted out)
	// first offer: accepted
	// second offer: pending (a guard has postponed it)
	// a customer, from staging: rejected
	// The stand-in accepted 1 email and 0 SMS.
}

// own returns a handle of the application's on an outbox's database, with the recipes' tables.
func own(t *testing.T, db *dbtest.DB) *sql.DB {
	db.Open(nil)
	driver, source := "sqlite", db.Location+"?_txlock=immediate&_pragma=busy_timeout(10000)"
	if db.Schema != "" {
		driver, source = "pgx", db.Location+"&search_path="+db.Schema
	}
	handle := must(sql.Open(driver, source))
	handle.SetMaxOpenConns(8)
	t.Cleanup(func() { handle.Close() })
	must(handle.ExecContext(t.Context(), capTable))
	must(handle.ExecContext(t.Context(), optOutTable))
	return handle
}

func TestDailyCap_HoldsWithSeveralWorkersAndRetries(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < time.Minute {
			time.Sleep(left) // or there would be a second day's cap
		}
		srv, capped := db.Server(), option.WithGuard(dailyCap(own(t, db), 3))
		srv.Inject(birdtest.Unavailable(), birdtest.Unavailable(), birdtest.Unavailable())
		for range 3 {
			db.Open(srv.Client(capped), outbox.WithWorkers(4)).Start(t)
		}
		box := db.Open(srv.Client(capped))
		for i := range 40 {
			must(box.Add(t.Context(), outbox.Message{Key: fmt.Sprint(i), Params: offer(fmt.Sprint("reader", i%2, "@harbor.dev"))}))
		}
		require.NoError(t, box.Drain(t.Context()))
		got := map[string]int{}
		for _, sent := range srv.Emails() {
			got[sent.To[0]]++
		}
		assert.Equal(t, map[string]int{"reader0@harbor.dev": 3, "reader1@harbor.dev": 3}, got)
	})
}

func TestOptOuts_GoByTheLatestEvent(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		list := optOuts{own(t, db)}
		after := func(kind webhook.EventType, second int64, category string) error {
			require.NoError(t, list.record(t.Context(), &webhook.Event{Type: kind, Timestamp: time.Unix(second, 0), Preference: &webhook.PreferenceData{
				PreferenceID: "pref_1", Channel: "sms", Handle: "+1 202 555 0178", Coverage: "non_transactional",
			}}))
			return list.guard(t.Context(), guard.Message{Channel: guard.SMS, To: []string{"+12025550178"}, Category: category})
		}
		assert.ErrorIs(t, after(webhook.PreferenceRevoked, 2, "marketing"), guard.ErrRefused)
		assert.ErrorIs(t, after(webhook.PreferenceGranted, 1, ""), guard.ErrRefused)
		assert.NoError(t, after(webhook.PreferenceRevoked, 2, "transactional"))
		assert.NoError(t, after(webhook.PreferenceGranted, 3, "marketing"))
	})
}

func TestQuietHours_PostponeUntilTheNextMorning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		midnight, quiet := time.Now().UTC(), quietHours(func(string) *time.Location { return time.UTC })
		for _, c := range [][2]int{{7, 8}, {8, 0}, {20, 0}, {21, 32}} {
			time.Sleep(time.Until(midnight.Add(time.Duration(c[0]) * time.Hour)))
			var want error
			if c[1] > 0 {
				want = guard.Postpone(midnight.Add(time.Duration(c[1]) * time.Hour))
			}
			assert.Equal(t, want, quiet(t.Context(), guard.Message{Channel: guard.SMS, To: []string{"+12025550178"}}))
		}
	})
}
