//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// releases has the last one of each earlier schema version.
var releases = map[string]string{"version 1": "9ff3b66", "version 2": "5a28342", "version 3": "733ea82"}

// buildReleased builds testdata/released against a commit.
func buildReleased(t *testing.T, commit string) proctest.Program {
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", commit).Run() != nil {
		t.Skip("skipped: this checkout lacks the commit " + commit)
	}
	dir := t.TempDir()
	script := `git -C ../../.. archive "$1" | tar -x -C "$2" && cp -r testdata/released "$2/outbox/"`
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", commit, dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return proctest.BuildIn(t, filepath.Join(dir, "outbox", "released"), "-trimpath") // so that the cache holds for another folder
}

// The old worker has sends in flight when the database is migrated under it.
func TestAnEarlierReleaseThatIsStillRunningFailsAndHarmsNothing(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for name, commit := range releases {
		t.Run(name, func(t *testing.T) {
			dbtest.InRealTime(t, migrateUnder(buildReleased(t, commit)))
		})
	}
}

func migrateUnder(program proctest.Program) func(*testing.T, *dbtest.DB) {
	return func(t *testing.T, db *dbtest.DB) {
		s, names := shop{t, program, db, birdtest.New(t, birdtest.WithWeakIdempotency())}, users(30)
		var (
			posts    atomic.Int32
			migrated = make(chan struct{})
			said     strings.Builder
		)
		s.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			if request.Method == http.MethodPost && posts.Add(1) > 3 {
				select {
				case <-migrated:
				case <-t.Context().Done():
				}
			}
			return birdtest.Fault{}
		})
		old := program.Against(s.srv.URL).Command(db.Location, db.Schema)
		input, err := old.StdinPipe()
		require.NoError(t, err)
		old.Stderr = &said
		require.NoError(t, old.Start())
		_, err = fmt.Fprintf(input, "%s\n%s\n", strings.Join(names[:10], "\n"), strings.Join(names[10:], " "))
		require.NoError(t, err)
		dbtest.Until(t, "the old worker has all in flight", func() bool { return posts.Load() == 11 })

		box := db.Open(s.srv.Client(), outbox.WithListLag(0))
		close(migrated)
		dbtest.Until(t, "they have gone", func() bool { return len(s.srv.Emails()) == len(names) })
		_, _ = fmt.Fprintln(input, "latecomer") // it may have stopped by itself
		require.Error(t, old.Wait())
		assert.Regexp(t, "newer|column", said.String())

		// Its leases would last half a minute.
		db.Exec("UPDATE @bird_outbox_requests SET due_at = $1", time.Now().UnixMilli())
		assert.Equal(t, outbox.Counts{Accepted: len(names)}, box.Settle(t))
		s.assertEachOnce(names)
		assert.EqualValues(t, 11, posts.Load())
		if db.Schema != "" {
			assert.Zero(t, db.Count("pg_tables WHERE schemaname = '"+db.Schema+"' AND tablename LIKE 'river%'"))
		}
	}
}
