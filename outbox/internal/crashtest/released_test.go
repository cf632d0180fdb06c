//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// version1 is the last release with schema version 1.
const version1 = "9ff3b66"

// buildVersion1 builds testdata/version1 against that release.
func buildVersion1(t *testing.T) proctest.Program {
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", version1).Run() != nil {
		t.Skip("skipped: this checkout lacks the commit " + version1)
	}
	dir := t.TempDir()
	script := `git -C ../../.. archive "$1" | tar -x -C "$2" && cp -r testdata/version1 "$2/outbox/"`
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", version1, dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return proctest.BuildIn(t, filepath.Join(dir, "outbox", "version1"))
}

func receipt(name string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{"delivered+" + name + "@messagebird.dev"}, Subject: "Your receipt", Text: "Hello."}
}

// startVersion1 runs the old worker, and returns a function that has it enqueue.
func (s shop) startVersion1() (enqueue func(names ...string)) {
	old := s.program.Against(s.srv.URL).Command(s.db.Location, s.db.Schema)
	input, err := old.StdinPipe()
	require.NoError(s.t, err)
	old.Stderr = s.t.Output()
	require.NoError(s.t, old.Start())
	s.t.Cleanup(func() { s.kill(old) })
	return func(names ...string) {
		_, err := fmt.Fprintln(input, strings.Join(names, " "))
		require.NoError(s.t, err)
	}
}

func TestAWorkerOfVersion1GoesOnBesideTheMigration(t *testing.T) {
	program := buildVersion1(t)
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		s, names := shop{t, program, db, birdtest.New(t, birdtest.WithRandomFaults(3, 0.2, quickFaults...))}, users(400)
		enqueueOld := s.startVersion1()
		enqueueOld(names[:100]...)
		for _, name := range names[100:200] {
			enqueueOld(name)
		}
		dbtest.Until(t, "the old worker is at work", func() bool { return len(s.srv.Emails()) > 5 })

		box := db.Open(s.srv.Client(), outbox.WithListLag(0), outbox.WithBackoff(10*time.Millisecond, 200*time.Millisecond))
		for i, name := range names[200:] {
			if i == 50 {
				box.Start(t)
			}
			if enqueueOld(name); i%2 == 0 { // these race for the key
				_, err := box.EnqueueEmail(t.Context(), name, receipt(name))
				require.NoError(t, err)
			}
		}
		dbtest.Until(t, "all are accepted", func() bool { return box.Count(t).Accepted == len(names) })
		s.assertEachOnce(names)
		assert.Equal(t, outbox.Counts{Accepted: len(names)}, box.Count(t))
	})
}

func TestAWorkerOfVersion1LeavesAloneWhatItWouldMishandle(t *testing.T) {
	program := buildVersion1(t)
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		s, ctx := shop{t, program, db, birdtest.New(t)}, t.Context()
		enqueueOld := s.startVersion1()
		enqueueOld("before")
		dbtest.Until(t, "the old worker is at work", func() bool { return len(s.srv.Emails()) == 1 })

		box := db.Open(s.srv.Client())
		require.NoError(t, box.Pause(ctx, "held"))
		_, err := box.Add(ctx,
			outbox.Message{Key: "unpacked", Params: receipt("unpacked"), Priority: outbox.PriorityBulk},
			outbox.Message{Key: "paused", Params: receipt("paused"), Group: "held"},
			outbox.Message{Key: "canceled", Params: receipt("canceled")},
			outbox.Message{Key: "expired", Params: receipt("expired"), ExpiresAt: time.Now()})
		require.NoError(t, err)
		_, err = box.Cancel(ctx, "canceled")
		require.NoError(t, err)
		enqueueOld() // which starts its clean-up
		enqueueOld("canceled")
		enqueueOld("after")
		dbtest.Until(t, "it has sent its own", func() bool { return box.Count(t).Accepted == 2 })
		time.Sleep(time.Second) // for its sweep
		assert.Equal(t, outbox.Counts{Accepted: 2, Pending: 3, Canceled: 1}, box.Count(t))

		box.Start(t)
		dbtest.Until(t, "only the paused one is left", func() bool { return box.Count(t).Pending == 1 })
		require.NoError(t, box.Resume(ctx, "held"))
		assert.Equal(t, outbox.Counts{Accepted: 4, Canceled: 1, Expired: 1}, box.Settled(t))
		s.assertEachOnce([]string{"before", "after", "unpacked", "paused"})
	})
}
