package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestFindAbandonAndErase(t *testing.T) {
	testkit.Long(t)
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		srv := birdtest.New(t)
		box := fill(t, db, srv)
		at := func(args ...string) []string { return on(db, args...) }
		_, err := box.Add(t.Context(), outbox.Message{Key: "help", Group: "t/1", Params: bird.SMSSendParams{
			From: "+12025550143", To: "+12025550178", Text: "Hello.", Category: bird.CategoryTransactional,
		}})
		require.NoError(t, err)

		assert.Regexp(t, `^KEY .*\nhelp +pending +pending .* \+12025550178 *\n$`, program.Run(at("find", "+1", "(202)", "555-0178")...))
		assert.Len(t, decode[[]outbox.Entry](t, program.Run(at("find", "Jo <Delivered@messagebird.dev>", "-json")...)), 3)
		assert.Contains(t, program.Fail(at("find", "555 0178")...), "no + and country code")
		assert.Regexp(t, `old 1 +unresolved +\S+ +delivered@messagebird.dev`, program.Run(at("list", "unresolved")...))
		assert.Regexp(t, `to +delivered@messagebird.dev\nsubject +old 1\n`, program.Run(at("show", "old 1")...))
		assert.Regexp(t, `failed attempt +\S+ rejected: 422`, program.Run(at("show", "--", "-bad")...))
		assert.Regexp(t, `key +help\n`, program.Run(at("show", "help")...))
		assert.Regexp(t, `^GROUP .*\nt/1 +1 +1 +0 `, program.Run(at("groups", "t/")...))
		assert.Contains(t, program.Run(at("-group", "t/1", "-max-age", "1m", "status")...), "pending     1\naccepted    0")

		assert.Regexp(t, `state +abandoned\n`, program.Run(at("abandon", "old 1")...))
		assert.Equal(t, "resolved 0\n", program.Run(at("resolve", "-group", "t/1")...))
		assert.Equal(t, "retried 1\n", program.Run(at("retry", "-since", "1h")...))
		assert.Equal(t, `{"retried":1}`+"\n", program.Run(at("retry", "-rejected", "-since", "2020-01-01 00:00 UTC", "-json")...))
		assert.Equal(t, "abandoned 0\n", program.Run(at("abandon", "-since", "1h")...))

		srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.Unavailable() })
		assert.Contains(t, program.Against(srv.URL).Fail(at("drain", "-timeout", "1s")...), "draining stopped with 3 due")
		srv.SetFaults(nil)
		assert.Contains(t, program.Against(srv.URL).Run(at("drain", "-list-lag", "0s")...), "pending     0\naccepted    3\n")
		assert.Len(t, srv.SMS(), 1)
		program.Run(at("status", "-check", "-max-rejected", "1")...)

		assert.Contains(t, program.Fail(at("erase", "delivered@messagebird.dev")...), "erase -address")
		assert.Contains(t, program.Run(at("erase", "-address", "delivered@messagebird.dev")...), "erased 3\n")
		assert.NotContains(t, program.Run(at("list")...), "messagebird")
	})
}

func TestEachCommandHasHelp(t *testing.T) {
	built := proctest.Build(t)
	overview := built.Run("-help")
	for _, cmd := range program().Commands {
		assert.Contains(t, overview, cmd.Usage)
		assert.Contains(t, built.Run(cmd.Name, "-help"), "birdoutbox "+cmd.Name+" - "+cmd.Usage)
	}
	assert.Contains(t, built.Run("help", "retry"), "goes twice")
}

func TestServe_AnswersOnlyByLocalNamesAndOnlyReads(t *testing.T) {
	db := dbtest.SQLite(t)
	fill(t, db, birdtest.New(t))
	cmd := proctest.Build(t).Command("-db", db.Location, "serve", "-addr", "127.0.0.1:0")
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	url, err := bufio.NewReader(pipe).ReadString('\n')
	require.NoError(t, err)

	get := func(host, query string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(url)+query, nil)
		require.NoError(t, err)
		request.Host = host
		answer, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer answer.Body.Close()
		page, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		return string(page)
	}
	assert.Contains(t, get("localhost:8026", ""), "2 unresolved")
	assert.Contains(t, get("localhost", "?do=retry&key=old+1"), "only reads")
	assert.Contains(t, get("rebound.example", ""), "answers only by")
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.NoError(t, cmd.Wait())
}
