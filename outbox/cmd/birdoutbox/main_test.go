package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// fill leaves "sent" accepted, "-bad" rejected, and "old 1" and "old 2" unresolved.
func fill(t *testing.T, db *dbtest.DB, srv *birdtest.Server) *dbtest.Box {
	client := srv.Client()
	box := db.Open(client, outbox.WithListLag(0))
	for _, key := range []string{"sent", "-bad", "old 1", "old 2"} {
		params := bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{"delivered@messagebird.dev"}, Subject: key, Text: "Hello."}
		opts := []option.RequestOption{option.WithIdempotencyKey(key)}
		switch key[0] {
		case '-':
			params.To = []string{"nobody"}
		case 'o':
			opts = append(opts, option.WithInDoubtSince(time.Now().Add(-4*time.Hour)))
		}
		op, err := client.Email.PrepareSend(params, opts...)
		require.NoError(t, err)
		_, err = box.Enqueue(t.Context(), op)
		require.NoError(t, err)
	}
	require.Equal(t, outbox.Counts{Accepted: 1, Rejected: 1, Unresolved: 2}, box.Settle(t))
	return box
}

func decode[T []outbox.Entry | outbox.Entry | outbox.Counts](t *testing.T, out string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(out), &value), out)
	return value
}

func TestCommands(t *testing.T) {
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t)
		box := fill(t, db, srv)
		at := func(args ...string) []string { return on(db, args...) }
		run := func(args ...string) string {
			t.Helper()
			return program.Run(at(args...)...)
		}

		assert.Equal(t, "pending     0\naccepted    1\nrejected    1\nunresolved  2\n", run("status"))
		assert.Equal(t, box.Count(t), decode[outbox.Counts](t, run("status", "-json")))
		assert.Regexp(t, `^KEY .*\nold . +unresolved .*\nold . +unresolved .*\n-bad +rejected .*422.*\nsent +accepted .* `+srv.Emails()[0].ID+`\n$`, run("list"))
		assert.Len(t, decode[[]outbox.Entry](t, run("list", "Unresolved", "rejected", "--json")), 3)
		assert.Equal(t, "[]\n", run("-json", "list", "pending"))
		assert.Regexp(t, `(?s)state +rejected\n.*detail +to\[0\]`, run("show", "--", "-bad"))
		assert.Equal(t, srv.Emails()[0].ID, decode[outbox.Entry](t, run("show", "sent\n", "-json")).IDs[0])

		assert.Contains(t, program.Fail(at("status", "-check")...), "2 unresolved; 1 rejected in the last hour")
		assert.NotContains(t, program.Fail(at("status", "-check", "-max-rejected", "1")...), "rejected in")
		assert.Contains(t, program.Fail(at("retry", "sent")...), "it is accepted, not unresolved or rejected")
		assert.Contains(t, program.Fail(at("show", "absent")...), `"absent": no such entry`)
		assert.Contains(t, program.Fail(at("resolve", "old 1", "it went")...), "not one of Bird's ids")
		assert.Contains(t, run("rebind"), "unresolved  2")
		assert.Contains(t, program.Fail(at("restored", "2999-01-01 02:00:00+01")...), "in the future")
		assert.Regexp(t, `(?s)state +accepted\n.*ids +em_1\naccepted by +person\ndelivery +pending`, run("resolve", "old 1", "em_1"))
		assert.Regexp(t, `state +pending\n`, run("retry", "old 2"))

		watch := program.Command(at("status", "-watch")...)
		pipe, err := watch.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, watch.Start())
		progress := bufio.NewReader(pipe)
		first, err := progress.ReadString(',')
		require.NoError(t, err)
		assert.Equal(t, "[###############     ] 3/4,", first)
		box.Settle(t)
		rest, err := io.ReadAll(progress)
		require.NoError(t, err)
		require.NoError(t, watch.Wait())
		assert.Contains(t, string(rest), "\n[####################] 4/4, 1 rejected, 0 unresolved\n")
		require.Len(t, srv.Emails(), 2)
		assert.Equal(t, "old 2", srv.Emails()[1].Subject)

		_, err = box.EnqueueEmail(t.Context(), "new", bird.EmailSendParams{From: "a@b.dev", To: []string{"c@d.dev"}})
		require.NoError(t, err)
		run("restored", "2020-01-01T03:00:00+0100")
		assert.Contains(t, run("show", "new"), "2020-01-01T02:00:00Z")
		for _, c := range [][2]string{
			{"2019-03-01 02:00:00 +0000 UTC", "2019-03-01T02:00:00Z"}, {"2018-03-01 03:00:00.25 +0100 CET m=+0.001", "2018-03-01T02:00:00Z"},
			{"2017-03-01 02:00:00 -0300 -03", "2017-03-01T05:00:00Z"}, {"Tue Mar  1 02:00:00 UTC 2016", "2016-03-01T02:00:00Z"},
		} {
			run(append([]string{"restored", "--"}, strings.Fields(c[0])...)...)
			assert.Contains(t, run("show", "new"), c[1])
		}

		const hostile = "a\x1b[2J\u009b\u202e\t\U000e0041b"
		stored, err := json.Marshal(outbox.Failure{Message: hostile})
		require.NoError(t, err)
		db.Exec("UPDATE @bird_outbox_entries SET failure = $1 WHERE key = 'sent'", string(stored))
		for _, out := range []string{run("list"), run("show", "sent"), run("list", "-json")} {
			assert.Regexp(t, `^[ -~\n]*$`, out)
		}
		assert.Equal(t, hostile, decode[outbox.Entry](t, run("show", "sent", "-json")).Failure.Message)
	})
}

func TestMistakesAreNamedAndCreateNothing(t *testing.T) {
	t.Setenv("BIRD_OUTBOX_DB", "")
	assert.Contains(t, proctest.Build(t).Fail("status"), "-db or BIRD_OUTBOX_DB")

	path := filepath.Join(t.TempDir(), "typo.db")
	t.Setenv("BIRD_OUTBOX_DB", path)
	program := proctest.Build(t)
	for want, args := range map[string][]string{
		"name a command": nil, "there is no outbox": {"status"}, `unknown command "purge"`: {"purge"},
		`unknown state "done"`: {"list", "done"}, "retry takes one key": {"retry", "a", "b"}, "not defined: -watch": {"list", "-watch"},
		"not defined: -check; see birdoutbox list -help": {"-check", "list"}, "-group is empty": {"retry", "-group", ""}, "nor how long ago": {"abandon", "-since", "yesterday"},
		"a key, or else -group or -since": {"retry", "a", "-since", "1h"}, "not on loopback": {"serve", "-addr", "0.0.0.0:0"}, "BIRD_API_KEY": {"drain"},
		"is not an origin":                 {"serve", "-origin", "ops.internal"},
		"failed to connect":                {"-db", "postgres://jo:hunter2@127.0.0.1:1/shop", "status"},
		"failed to connect to `user=jo":    {"-db", "host=127.0.0.1 port=1 user=jo password=hunter2", "status"},
		"escape or quote":                  {"-db", "postgres://jo:1/hunter2@127.0.0.1:1/shop", "status"},
		`unknown command "password=`:       {"-db", "host=127.0.0.1", "password=hunter2", "status"},
		"looks like a comment":             {"-db", "postgres://127.0.0.1:1/shop # the outbox", "status"},
		"not written as postgres://":       {"-db", "DATABASE_URL=postgres://127.0.0.1:1/shop", "status"},
		`"b@harbor.dev" for flag -address`: {"erase", "-address", "a@harbor.dev", "-address", "b@harbor.dev"},
		`"b" for flag -group`:              {"-group", "a", "cancel", "--group=b"},
		`"b.db" for flag -db`:              {"-db", "a.db", "status", "-db", "b.db"},
		`CST 2026" is not a time`:          {"restored", "Sun Mar  1 02:00:00 CST 2026"},
		"not a time with its zone":         {"restored", "2026-03-01", "02:00:00"},
	} {
		out := program.Fail(args...)
		assert.Contains(t, out, want)
		assert.NotContains(t, out, "hunter2")
	}
	assert.NoFileExists(t, path)
}

func TestDatabase_CanBeNamedAsPeopleSaveIt(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Open(nil)
	config, err := pgconn.ParseConfig(db.Location)
	require.NoError(t, err)
	keywords := fmt.Sprintf("host=%s port=%d user=%s password='%s' dbname=%s", config.Host, config.Port, config.User, config.Password, config.Database)
	program := proctest.Build(t)
	for _, written := range []string{keywords, "\ufeff" + db.Location, " " + db.Location + "\r\n"} {
		assert.Contains(t, program.Run("-db", written, "-schema", db.Schema, "status"), "pending")
	}
}

func TestGroupsAndHealth(t *testing.T) {
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t)
		box := db.Open(srv.Client())
		at := func(args ...string) []string { return on(db, args...) }
		for key, group := range map[string]string{"a": "news", "b": "news", "c": "news", "d": "other"} {
			_, err := box.Add(t.Context(), outbox.Message{Key: key, Group: group, Params: bird.EmailSendParams{
				From: "shop@yourdomain.com", To: []string{"bounce@messagebird.dev"}, Subject: key, Text: "Hello.",
			}})
			require.NoError(t, err)
		}
		assert.Contains(t, program.Fail(at("status", "-check")...), "no worker")
		for _, mistyped := range [][]string{{"pause", "News"}, {"resume", "new"}, {"cancel", "-group", "nwes"}, {"status", "-group", "News"}} {
			assert.Contains(t, program.Fail(at(mistyped...)...), `has no entries; the nearest names are ["news" "other"]`)
		}
		program.Run(at("pause", "later", "-force")...)
		assert.Equal(t, 1, db.Count("@bird_outbox_pauses"))
		assert.Regexp(t, `(?s)pending +3\n.*POST /v1/email/messages +4 +0 +3 `, program.Run(at("pause", "news")...))
		assert.Regexp(t, `state +canceled`, program.Run(at("cancel", "a")...))
		box.Start(t)
		dbtest.Until(t, "it has bounced", func() bool {
			d, err := box.Refresh(t.Context(), "d")
			return err == nil && d.Status == outbox.DeliveryFailed
		})
		program.Run(at("status", "-check")...)
		assert.Regexp(t, `delivery +failed\nrecipient +bounce@messagebird.dev bounced .*550`, program.Run(at("show", "d")...))
		assert.Contains(t, program.Fail(at("cancel", "d")...), "it is accepted")
		assert.NotContains(t, program.Run(at("erase", "d")...), "messagebird")

		assert.Contains(t, program.Run(at("cancel", "-group", "news")...), "canceled    3")
		program.Run(at("resume", "-group", "news")...)
		assert.Len(t, decode[[]outbox.Entry](t, program.Run(at("list", "-group", "news", "-json")...)), 3)
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestProgress_GuessesTheTimeLeft(t *testing.T) {
	assert.Equal(t, "[#####               ] 30/120, 0 rejected, 0 unresolved, 45s left",
		progress(outbox.Counts{Accepted: 10}, outbox.Counts{Accepted: 30, Pending: 90}, 10*time.Second))
}

func TestShow_PrintsTheChain(t *testing.T) {
	program, db, srv := proctest.Build(t), dbtest.SQLite(t), birdtest.New(t)
	srv.SetDigit("+12025550178", "1")
	box := db.Open(srv.Client())
	call := bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Ask("Well?", "en", "1")}
	_, err := box.Add(t.Context(), outbox.Message{Key: "ida\u202e", Params: call},
		outbox.Message{Key: "bo", Params: call, Fallback: outbox.Fallback{For: "ida\u202e", After: time.Minute}})
	require.NoError(t, err)
	assert.Contains(t, program.Run("-db", db.Location, "show", "bo"), "Its chain is under way.")

	box.Settle(t)
	assert.Regexp(t, `reached someone by ida\\u202e, at 20.*\nSTEP .*\nida\\u202e +accepted .* delivered +1 *\nbo +skipped .* ida\\u202e, after 1m0s\n$`,
		program.Run("-db", db.Location, "show", "bo"))
	assert.Contains(t, program.Run("-db", db.Location, "show", "bo", "-json"), `"reached":"ida`)
	assert.Contains(t, program.Run("-db", db.Location, "status"), "skipped     1")
	assert.Contains(t, program.Run("-db", db.Location, "list", "skipped"), "bo")
}
