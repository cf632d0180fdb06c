//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// shop starts workers on one database and one stand-in.
type shop struct {
	t       *testing.T
	program proctest.Program
	db      *dbtest.DB
	srv     *birdtest.Server
}

func (s shop) start(names []string, flags ...string) *exec.Cmd {
	cmd := s.program.Against(s.srv.URL).Command(append(flags, "-db", s.db.Location, "-schema", s.db.Schema)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(names, "\n")), os.Stderr
	require.NoError(s.t, cmd.Start())
	return cmd
}

func (s shop) kill(worker *exec.Cmd) {
	s.t.Helper()
	require.NoError(s.t, worker.Process.Kill())
	require.ErrorContains(s.t, worker.Wait(), "killed")
}

// finish waits for a worker to run out of work.
func (s shop) finish(worker *exec.Cmd) {
	s.t.Helper()
	defer time.AfterFunc(dbtest.Patience, func() { _ = worker.Process.Kill() }).Stop()
	if err := worker.Wait(); err != nil {
		stats, _ := s.db.Open(nil).Stats(s.t.Context())
		s.t.Fatalf("the worker did not finish: %v; %+v", err, stats)
	}
}

// awaitTheRest waits until nothing is pending. Its patience counts from the last progress.
func (s shop) awaitTheRest(box *dbtest.Box) {
	t, left := s.t, box.Count(s.t).Pending
	defer func() {
		if left == 0 {
			return
		}
		for entry, err := range box.List(t.Context(), outbox.StatePending) {
			require.NoError(t, err)
			t.Logf("still pending: %+v, after %+v", entry, entry.Failure)
		}
	}()
	for left > 0 {
		before := left
		dbtest.Until(t, "more have settled", func() bool {
			left = box.Count(t).Pending
			return left < before
		})
	}
}

// assertEachOnce compares the server's record with the names, and with the ledger.
func (s shop) assertEachOnce(names []string) {
	s.t.Helper()
	ids, got := map[string][]string{}, []string{}
	for _, sent := range s.srv.Emails() {
		ids[sent.Reference], got = []string{sent.ID}, append(got, sent.Reference)
	}
	require.Equal(s.t, slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(got)))
	recorded := map[string][]string{}
	for entry, err := range s.db.Open(nil).List(s.t.Context(), outbox.StateAccepted) {
		require.NoError(s.t, err)
		recorded[entry.Key] = entry.IDs
	}
	assert.Equal(s.t, ids, recorded)
}

func receipt(name string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{"delivered+" + name + "@messagebird.dev"}, Subject: "Your receipt", Text: "Hello."}
}

func users(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("usr_", i))
	}
	return names
}

// quickFaults leave out timeouts, each of which costs a wait of 30 seconds.
var quickFaults = []birdtest.Fault{
	birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StatusBefore(502), birdtest.StatusAfter(500),
	birdtest.Unavailable(), birdtest.RateLimited(0),
}

func TestTenKillsLoseNothingAndDuplicateNothing(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	program := proctest.Build(t)
	for name, c := range map[string]struct {
		create  func(*testing.T) *dbtest.DB
		workers int
	}{"sqlite": {dbtest.SQLite, 1}, "postgres": {dbtest.Postgres, 1}, "postgres, three workers": {dbtest.Postgres, 3},
		"pgbouncer, two workers": {dbtest.PgBouncer, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seed = 7
			s, random := shop{t, program, c.create(t), birdtest.New(t, birdtest.WithRandomFaults(seed, 0.3, quickFaults...), birdtest.WithWeakIdempotency(), birdtest.WithListLag(200*time.Millisecond))}, rand.New(rand.NewPCG(seed, 0))
			names := users(600)
			workers := make([]*exec.Cmd, c.workers)
			for i := range workers {
				workers[i] = s.start(names)
			}
			for kill := range 10 {
				// By progress, so that the kills fall within the work on any machine.
				goal := kill*40 + random.IntN(40)
				dbtest.Until(t, "it is time to kill", func() bool { return len(s.srv.Emails()) >= goal })
				time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
				victim := random.IntN(len(workers))
				s.kill(workers[victim])
				workers[victim] = s.start(names)
			}
			for _, worker := range workers {
				s.finish(worker)
			}
			s.assertEachOnce(names)
		})
	}
}

func TestABulkSendThatIsKilledAndChangedReachesEachRecipientOnce(t *testing.T) {
	testkit.Long(t)
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		s, names := shop{t, program, db, birdtest.New(t)}, users(5000)
		var posts atomic.Int32
		s.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			if request.Method != http.MethodPost {
				return birdtest.Fault{}
			}
			switch n := posts.Add(1); {
			case n > 26:
				return birdtest.StallBefore()
			case n > 23:
				return birdtest.StallAfter()
			}
			return birdtest.Fault{}
		})
		worker := s.start(names, "-batched")
		dbtest.Until(t, "half have gone", func() bool { return len(s.srv.Emails()) >= 2500 })
		s.kill(worker)
		s.srv.SetFaults(nil)

		// The one that is removed was committed, and so is still sent.
		changed := append(slices.Delete(slices.Clone(names), 17, 18), "newcomer", "not an address")
		s.finish(s.start(changed, "-batched"))
		s.assertEachOnce(append(names, "newcomer"))
		box := db.Open(nil)
		assert.Equal(t, outbox.Counts{Accepted: 5001, Rejected: 1}, box.Count(t))
		assert.Equal(t, outbox.StateRejected, box.Entry(t, "not an address").State)
		batches := map[string]bool{}
		for _, sent := range s.srv.Emails() {
			batches[sent.Key] = true
		}
		assert.Len(t, batches, 51)
	})
}

func TestAWorkerFrozenInATransactionStrandsNothing(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	s, names := shop{t, proctest.Build(t), dbtest.Postgres(t), birdtest.New(t)}, users(5)
	s.db.Open(nil)
	// The trigger holds the claim's transaction open, until the worker has been frozen in it.
	s.db.Exec(`CREATE FUNCTION @slow() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_sleep(1) WHERE current_setting(''application_name'') = TG_TABLE_SCHEMA; RETURN NULL; END'`)
	s.db.Exec(`CREATE TRIGGER slow AFTER DELETE ON @bird_outbox_requests EXECUTE FUNCTION @slow()`)
	slow, db := s, *s.db
	slow.db, db.Location = &db, db.Location+"&application_name="+db.Schema
	frozen := slow.start(names, "-batched")
	dbtest.Until(t, "it is claiming", func() bool {
		return s.db.Count("pg_stat_activity WHERE wait_event = 'PgSleep' AND application_name = '"+db.Schema+"'") > 0
	})
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))

	s.finish(s.start(nil))
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	s.finish(frozen)
	s.assertEachOnce(names)
}
