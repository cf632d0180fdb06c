package main

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func mail(key, group string, to ...string) outbox.Message {
	return outbox.Message{Key: key, Group: group, Params: bird.EmailSendParams{From: "shop@yourdomain.com", To: to, Subject: "Hello", Text: "Hello."}}
}

func sms(key, group string) outbox.Message {
	return outbox.Message{Key: key, Group: group, Params: bird.SMSSendParams{From: "+12025550143", To: "+12025550178", Text: "Hello.", Category: bird.CategoryTransactional}}
}

func TestMigratePauseCountAndCancel(t *testing.T) {
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t)
		run := func(args ...string) string { return program.Against(srv.URL).Run(on(db, args...)...) }
		fail := func(args ...string) string { return program.Against(srv.URL).Fail(on(db, args...)...) }
		fail("status")
		assert.Contains(t, run("migrate"), "is up to date")
		box := db.Open(srv.Client(option.WithGuard(guard.OnlyTo("@harbor.dev"))), outbox.WithoutMigration())
		_, err := box.Add(t.Context(), mail("mail", "t/7/a", "ada@harbor.dev"), sms("loop/1", ""), sms("loop/2", "t/8/a"))
		require.NoError(t, err)
		assert.Contains(t, run("migrate"), "pending     3")

		assert.Contains(t, run("pause", "-all"), "PAUSED: the whole outbox")
		assert.Contains(t, fail("status", "-check"), "not healthy: the whole outbox is paused")
		assert.Contains(t, run("pause", "t/7/"), "held by the pause of t/7/")
		assert.Contains(t, run("resume", "t/7/a"), "held by the pause of t/7/")
		assert.Contains(t, fail("drain"), "has been opened with guards")
		run("drain", "-without-guards")
		assert.Empty(t, srv.Requests())

		assert.Equal(t, outbox.Counts{Pending: 2}, decode[outbox.Counts](t, run("count", "-since", "1h", "-channel", "SMS", "-json")))
		assert.Contains(t, run("count", "-since", "2h", "-until", "1h"), "pending     0")
		assert.Contains(t, run("count", "-since", "1h", "-group", "t/"), "pending     2")
		for args, want := range map[string]string{
			"pause": "or else -all", "pause -all t/7/": "or else -all", "pause t/9/": "has no entries", "count": "give -since", "cancel -channel sms": "give -since",
			"cancel -since 1h mail": "goes with no key", "cancel -since 1h -channel fax": "unknown channel", "cancel -since 1h -channel=": "-channel is empty",
			"cancel -since 1h -until 2h": "is before", "cancel -since 14:00": "not a time with its zone",
		} {
			assert.Contains(t, fail(strings.Fields(args)...), want, args)
		}
		assert.Contains(t, run("cancel", "-since", "1h", "-channel", "sms"), "canceled    2")
		assert.NotContains(t, run("resume", "-all"), "PAUSED:")
		run("resume", "t/7/")
		assert.Equal(t, outbox.Counts{Accepted: 1, Canceled: 2}, box.Settle(t))
	})
}

func on(db *dbtest.DB, args ...string) []string {
	return append([]string{"-db", db.Location, "-schema", db.Schema}, args...)
}

func TestFailures_ListsEachPersonWhoWasNotReached(t *testing.T) {
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t, birdtest.WithDeliveryTime(0))
		box, late := db.Open(srv.Client()), sms("007", "t/2")
		late.ExpiresAt = time.Now().Add(-time.Second)
		_, err := box.Add(t.Context(), late, mail("fine", "t/1", "ada@harbor.dev"), mail("other", "u", "nobody"), mail("=1+1", "t/1", "René"),
			mail("bounced", "t/1", "bounce@messagebird.dev"), mail("partly", "t/2", "ada@harbor.dev", "bounce@messagebird.dev"))
		require.NoError(t, err)
		box.Settle(t)
		for _, key := range []string{"fine", "bounced", "partly"} {
			_, err := box.Refresh(t.Context(), key)
			require.NoError(t, err)
		}

		assert.Regexp(t, `^KEY .*\nbounced +bounce@messagebird.dev +bounced .* 550 .*\n=1\+1 +René +rejected .*\n$`, program.Run(on(db, "failures", "t/1")...))
		assert.Contains(t, program.Run(on(db, "failures", "-group", "t/2", "-json")...), `{"key":"partly","message_id":"em_`)
		out, hasMark := strings.CutPrefix(program.Run(on(db, "failures", "t/", "-csv")...), "\uFEFF")
		assert.True(t, hasMark)
		rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
		require.NoError(t, err)
		var got []string
		for _, row := range rows {
			got = append(got, strings.Join(row[:3], " "))
		}
		assert.Equal(t, []string{
			"KEY TO STATUS", "bounced bounce@messagebird.dev bounced", "partly bounce@messagebird.dev bounced", "'=1+1 René rejected", "'007 '+12025550178 expired",
		}, got)
	})
}

func TestAsText_KeepsASpreadsheetFromRunningOrRewritingACell(t *testing.T) {
	for cell, want := range map[string]string{
		"=cmd|' /C calc'!A0": "'=cmd|' /C calc'!A0", " @SUM(A1)": "' @SUM(A1)", "-2+3": "'-2+3", "550 no;=1+1": "550 no;'=1+1", "\t=1": `\u0009=1`,
		"1E5": "'1E5", "3/4": "'3/4", "TRUE": "'TRUE", "": "", "550 no such mailbox": "550 no such mailbox", "2027-01-02T03:04:05Z": "2027-01-02T03:04:05Z",
	} {
		assert.Equal(t, want, asText(cell))
	}
}
