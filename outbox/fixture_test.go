package outbox_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// loadFixture fills db with what a release stored, such as "v1". A released fixture never changes.
func loadFixture(t *testing.T, db *dbtest.DB, version string) {
	t.Helper()
	if db.Schema == "" {
		data, err := os.ReadFile("testdata/" + version + ".sqlite")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(db.Location, data, 0o600))
		return
	}
	dump, err := os.ReadFile("testdata/" + version + ".postgres.sql")
	require.NoError(t, err)
	_, err = db.SQL.ExecContext(t.Context(), strings.ReplaceAll(string(dump), "fixture_"+version, db.Schema)) // db.Exec would replace the @ of each address
	require.NoError(t, err)
}

func TestOpen_Version1OpensWholeAndCarriesOn(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v1")
		r := newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1))
		assert.Equal(t, outbox.Counts{Pending: 5, Accepted: 1, Rejected: 1, Unresolved: 1}, r.Count(t))
		assert.Equal(t, 2026, r.Entry(t, "doubted").InDoubtSince.Year())
		assert.Regexp(t, "^em_", r.Entry(t, "accepted").IDs[0])
		assert.Equal(t, "to[0]", r.Entry(t, "not an address").Failure.Details[0].Param)
		r.enqueue("accepted", "waiting") // equal parameters still have equal digests
		_, err := r.Retry(t.Context(), "unresolved")
		require.NoError(t, err)

		assert.Equal(t, outbox.Counts{Accepted: 6, Rejected: 1, Unresolved: 1}, r.Settle(t))
		assert.Equal(t, outbox.StateUnresolved, r.Entry(t, "doubted").State)
		assert.ElementsMatch(t, []string{"unresolved", "waiting", "notice/000", "notice/001"}, r.references())
		assert.Len(t, r.srv.Calls(), 1)
	})
}

func TestOpen_Version2OpensWholeAndCarriesOn(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v2")
		r := newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1))
		assert.Equal(t, outbox.Counts{Pending: 5, Accepted: 2, Expired: 1, Canceled: 1}, r.Count(t))
		assert.WithinDuration(t, longAgo, r.Entry(t, "doubted").InDoubtSince, time.Millisecond)
		assert.Equal(t, outbox.DeliveryFailed, r.delivery("bounced").Status)
		r.add(outbox.Message{Key: "bounced", Params: email("bounced")}) // equal parameters still have equal digests
		require.NoError(t, r.Resume(t.Context(), "news"))

		assert.Equal(t, outbox.Counts{Accepted: 6, Expired: 1, Canceled: 1, Unresolved: 1}, r.Settle(t))
		assert.Equal(t, outbox.StateUnresolved, r.Entry(t, "doubted").State)
		assert.ElementsMatch(t, []string{"paused", "notice/000", "notice/001"}, r.references())
		assert.Len(t, r.srv.SMS(), 1)
	})
}

func TestOpen_LetsADeliveryCallbackHearOfWhatAnEarlierVersionSettled(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v2")
		var heard sync.Map
		newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1), outbox.WithDeliveryCallback(func(_ context.Context, d *outbox.Delivery) error {
			heard.Store(d.Key, d.Status)
			return nil
		})).Start(t)
		dbtest.Until(t, "it has heard of the bounce", func() bool {
			status, _ := heard.Load("bounced")
			return status == outbox.DeliveryFailed
		})
	})
}

func TestOpen_NoLongerCountsAnUnknownLegAsFailed(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v2")
		db.Exec("UPDATE @bird_outbox_deliveries SET status = 'unknown' WHERE fate = 'failed'")
		assert.Equal(t, outbox.DeliveryUnknown, newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1)).delivery("bounced").Status)
	})
}

var longAgo = time.UnixMilli(1_700_000_000_000).UTC()

func TestOpen_Version3OpensWholeAndCarriesOn(t *testing.T) { opensWithEveryKind(t, "v3") }
func TestOpen_Version4OpensWholeAndCarriesOn(t *testing.T) { opensWithEveryKind(t, "v4") }

// opensWithEveryKind takes a fixture that was written by fillWithEveryKind.
func opensWithEveryKind(t *testing.T, version string) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, version)
		r := newRig(t, db, db.Server())
		assert.Equal(t, outbox.Counts{Pending: 6, Accepted: 2, Rejected: 1, Unresolved: 1, Expired: 1, Canceled: 1, Skipped: 1, Abandoned: 1}, r.Count(t))
		assert.Equal(t, []string{"abandoned"}, r.found("delivered+abandoned@messagebird.dev"))
		assert.Equal(t, 2, r.groups("news")[0].Counts.Pending)
		assert.Equal(t, bird.OutcomeRejected, r.Entry(t, "not an address").FailedAttempts[0].Outcome)
		assert.Equal(t, "7", r.delivery("asked").Digit)
		assert.Equal(t, "asked", r.chain("skipped").Reached)
		assert.True(t, r.Entry(t, "waits").AtMostOnce)
		assert.WithinDuration(t, longAgo, r.Entry(t, "doubted").InDoubtSince, time.Millisecond)
		assert.Equal(t, outbox.DeliveryFailed, r.delivery("bounced").Status)
		assert.Equal(t, "to[0]", r.Entry(t, "not an address").Failure.Details[0].Param)
		assert.True(t, r.add(outbox.Message{Key: "bounced", Params: email("bounced")}, outbox.Message{Key: "erased", Params: email("erased")})[1].Erased)
		require.NoError(t, r.Resume(t.Context(), "news"))
		r.retry("unresolved")

		assert.Equal(t, outbox.Counts{Accepted: 7, Rejected: 1, Unresolved: 1, Expired: 1, Canceled: 1, Skipped: 2, Abandoned: 1}, r.Settle(t))
		assert.Equal(t, outbox.StateUnresolved, r.Entry(t, "doubted").State)
		assert.ElementsMatch(t, []string{"news/000", "news/001", "unresolved"}, r.references())
		assert.Len(t, r.srv.SMS(), 1)
		assert.Len(t, r.srv.Calls(), 1)
	})
}

// The upgrade comes within the 3 hours of what a fixture holds in doubt.
func TestOpen_SettlesWhatAnEarlierVersionHeldInDoubt(t *testing.T) {
	for _, version := range []string{"v1", "v2", "v3"} {
		for _, went := range []bool{true, false} {
			t.Run(fmt.Sprint(version, ", went ", went), func(t *testing.T) {
				dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
					loadFixture(t, db, version)
					var since int64
					column := cmp.Or(map[string]string{"v3": "doubt_since"}[version], "in_doubt_since")
					require.NoError(t, db.SQL.QueryRowContext(t.Context(), "SELECT "+column+" FROM bird_outbox_requests WHERE wire_key = 'doubted'").Scan(&since))
					if version == "v3" { // whose doubt lasts from long ago until its file was written
						db.Exec("UPDATE bird_outbox_requests SET doubt_ended = doubt_since, doubt_until = doubt_since")
					}
					time.Sleep(time.Until(time.UnixMilli(since)))
					srv, posts := db.Server(), 1
					if went { // under another key, so that only the list can tell
						params := email("doubted")
						params.Reference, posts = "doubted", 0
						_, err := srv.Client().Email.Send(t.Context(), params, option.WithoutLookup())
						require.NoError(t, err)
					}
					time.Sleep(2 * time.Hour)

					r := newRig(t, db, srv)
					db.Exec("UPDATE bird_outbox_requests SET due_at = min(due_at, ?)", time.Now().UnixMilli()) // the doubt can be older than its file
					r.Start(t)
					dbtest.Until(t, "it is accepted", func() bool { return r.Entry(t, "doubted").State == outbox.StateAccepted })
					for _, post := range r.posts() {
						if post.Key == "doubted" {
							posts--
						}
					}
					assert.Zero(t, posts)
					assert.Equal(t, 1, strings.Count(strings.Join(r.references(), " "), "doubted"))
				})
			})
		}
	}
}

func TestOpen_OverwritesWhatAnEarlierVersionLeftInSQLitesFile(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v2")
		db.Exec("UPDATE bird_outbox_entries SET body = CAST(? AS BLOB) WHERE key = 'bounced'", strings.Repeat("a secret ", 50_000))
		db.Exec("UPDATE bird_outbox_entries SET body = NULL WHERE key = 'bounced'")
		r := newRig(t, db, db.Server())
		_, err := r.Erase(t.Context(), "bounced")
		require.NoError(t, err)
		assert.Zero(t, r.filesHold("a secret"))
	})
}

func TestOpen_KeepsTheCallbacksThatVersion3Owed(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v3")
		db.Exec("UPDATE @bird_outbox_entries SET notify_at = 0 WHERE key <> 'expired'")
		db.Exec("UPDATE @bird_outbox_entries SET tell_at = 0 WHERE key NOT IN ('bounced', 'asked')")
		db.Exec("UPDATE @bird_outbox_entries SET told = 'delivered7' WHERE key = 'asked'")
		db.Exec("DELETE FROM @bird_outbox_requests")
		db.Exec("DELETE FROM @bird_outbox_entries WHERE state = 'pending'")
		var heard []string
		newRig(t, db, db.Server(), outbox.WithCallback(func(_ context.Context, e *outbox.Entry) error {
			heard = append(heard, e.Key+" "+string(e.State))
			return nil
		}), outbox.WithDeliveryCallback(func(_ context.Context, d *outbox.Delivery) error {
			heard = append(heard, d.Key+" "+string(d.Status))
			return nil
		})).drain()
		assert.ElementsMatch(t, []string{"expired expired", "bounced failed"}, heard)
	})
}

func TestOpen_GoesOnFollowingWhatVersion3Followed(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v3")
		db.Exec("UPDATE @bird_outbox_entries SET errand = '1 /v1/voice/legs', errand_at = 7 WHERE key = 'asked'")
		db.Open(nil)
		assert.Equal(t, 1, db.Count("@bird_outbox_tasks WHERE key = 'asked' AND kind = 'read' AND queue = 'read 1 /v1/voice/legs' AND due_at = 7"))
		assert.Equal(t, 1, db.Count("@bird_outbox_tasks WHERE key = 'waits' AND kind = 'decision' AND queue = 'decision'"))
	})
}

func TestOpen_RespellsANumberThatVersion3StoredWithItsTrunkPrefix(t *testing.T) {
	const given, repaired = "+4407700900123", "+447700900123"
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v3")
		db.Exec(`UPDATE @bird_outbox_entries SET addresses = '["` + given + `"]' WHERE key IN ('urgent', 'skipped')`)
		r := newRig(t, db, db.Server())
		assert.ElementsMatch(t, []string{"urgent", "skipped"}, r.found(given))
		counts, err := r.EraseAddress(t.Context(), repaired)
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Canceled: 1, Skipped: 1}, counts)
	})
}

func TestOpen_DropsRiversTablesOnlyWhereTheyAreTheOutboxs(t *testing.T) {
	t.Parallel()
	const job = "INSERT INTO @river_job (kind, args, max_attempts) VALUES "
	for name, c := range map[string]struct {
		statement string
		dropped   bool
	}{
		"with a job of ours":          {job + "('bird_outbox_task', '{}', 1)", true},
		"with a job of theirs":        {job + "('invoice', '{}', 1)", false},
		"with their queue":            {"INSERT INTO @river_queue (name, updated_at) VALUES ('default', now())", false},
		"with a view on them":         {"CREATE VIEW @jobs AS SELECT * FROM @river_job", false},
		"in the application's schema": {"CREATE TABLE @orders ()", false},
	} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.Postgres(t)
			loadFixture(t, db, "v3")
			db.Exec(c.statement)
			assert.Equal(t, 6, db.Open(nil).Count(t).Pending)
			left := db.Count("pg_type WHERE typnamespace = '" + db.Schema + "'::regnamespace AND typname LIKE 'river%'")
			assert.Equal(t, map[bool]int{true: 0, false: 6}[c.dropped], left, "five tables and a type")
		})
	}
}

func TestOpen_LeavesRiversTablesInSQLite(t *testing.T) {
	db := dbtest.SQLite(t)
	loadFixture(t, db, "v2")
	before := db.Count("sqlite_master WHERE name LIKE 'river%'")
	db.Open(nil)
	assert.NotZero(t, before)
	assert.Equal(t, before, db.Count("sqlite_master WHERE name LIKE 'river%'"))
}

func TestOpen_KeepsTheGrantsOfAnEarlierVersion(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	loadFixture(t, db, "v2")
	db.Exec("GRANT SELECT, UPDATE ON ALL TABLES IN SCHEMA " + db.Schema + " TO pg_monitor")
	db.Open(nil)
	tables := "pg_tables WHERE schemaname = '" + db.Schema + "' AND tablename LIKE 'bird%' AND has_table_privilege('pg_monitor', schemaname || '.' || tablename, "
	assert.Equal(t, 13, db.Count(tables+"'UPDATE')"))
	assert.Zero(t, db.Count(tables+"'DELETE')"))
}

var writeFixture = flag.String("write-fixture", "", "the `version` to write to testdata, such as v4")

func TestWriteFixture(t *testing.T) {
	if *writeFixture == "" {
		t.Skip("this writes a fixture, given -write-fixture")
	}
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		r, path := newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1)), "testdata/"+*writeFixture
		r.fillWithEveryKind()
		require.NoError(t, r.Close())
		if db.Schema == "" {
			db.Exec("VACUUM INTO ?", path+".sqlite")
			return
		}
		server, _, _ := strings.Cut(db.Location, "&search_path")
		dump, err := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--schema", db.Schema, server).Output()
		require.NoError(t, err)
		statements := regexp.MustCompile(`(?m)^(--.*|SET .*|\\.*|SELECT pg_catalog.set_config.*)?\n`).ReplaceAllString(string(dump), "")
		statements = "-- An outbox, from pg_dump --inserts.\n" + strings.ReplaceAll(statements, db.Schema, "fixture_"+*writeFixture)
		require.NoError(t, os.WriteFile(path+".postgres.sql", []byte(statements), 0o600))
	})
}

func (r *rig) fillWithEveryKind() {
	t, ctx := r.t, r.t.Context()
	inDoubt := func(key string) outbox.Message {
		op, err := r.client.Email.PrepareSend(email(key), option.WithIdempotencyKey(key), option.WithInDoubtSince(longAgo))
		require.NoError(t, err)
		return outbox.Message{Params: op}
	}
	r.enqueue("bounced", "not an address")
	r.add(inDoubt("unresolved"), inDoubt("abandoned"), outbox.Message{Key: "expired", Params: email("expired"), ExpiresAt: longAgo})
	r.srv.SetDigit(ida, "7")
	r.add(chainOf(time.Hour, ask("asked", ida), text("skipped"))...)
	r.Settle(t)
	r.record(emailEvent("email.bounced", r.srv.Emails()[0], "er_1", time.Now()), emailEvent("email.bounced", birdtest.Email{ID: "em_unmatched"}, "er_2", time.Now()))

	_, err := r.Abandon(ctx, "abandoned")
	require.NoError(t, err)

	require.NoError(t, r.Pause(ctx, "news"))
	r.add(append(newsletter(2, outbox.PriorityBulk), inDoubt("doubted"), outbox.Message{Key: "erased", Params: email("erased")},
		outbox.Message{Key: "urgent", Params: sms(), Priority: outbox.PriorityUrgent}, outbox.Message{Params: r.call("call")})...)
	r.add(outbox.Message{Key: "waits", Params: sms(), AtMostOnce: true, Fallback: outbox.Fallback{For: "urgent", After: time.Hour}})
	_, err = r.Erase(ctx, "erased")
	require.NoError(t, err)
}
