package outbox_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// relay stands between a pool and PostgreSQL, and can be cut.
type relay struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (r *relay) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
	for _, conn := range r.conns {
		conn.Close()
	}
}

func (r *relay) join(client, server net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, client, server)
	for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
		if r.down {
			pair[0].Close()
		}
		go func() {
			_, _ = io.Copy(pair[0], pair[1])
			pair[0].Close()
		}()
	}
}

func insertRelay(t *testing.T, db *dbtest.DB) *relay {
	location, err := url.Parse(db.Location)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	r, target := new(relay), location.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(context.WithoutCancel(t.Context()), "tcp", target); err == nil {
				r.join(client, server)
			}
		}
	}()
	location.Host = listener.Addr().String()
	db.Location = location.String()
	return r
}

func TestDatabase_DownDuringASendLosesNothing(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	link := insertRelay(t, db)
	r := newRig(t, db, db.Server(), outbox.WithLease(time.Hour))
	arrived, release := r.holdFirst()
	r.enqueue("a")
	r.Start(t)
	<-arrived

	link.setDown(true)
	release <- birdtest.Fault{}
	r.awaitLog("recording a result failed")
	_, err := r.EnqueueEmail(t.Context(), "b", email("b"))
	require.ErrorContains(t, err, "outbox: enqueueing: ")
	_, err = db.TryOpen(nil)
	require.ErrorContains(t, err, "outbox: opening the database: failed to connect")

	link.setDown(false)
	after := db.Open(r.client)
	assert.Equal(t, outbox.Counts{Accepted: 1}, after.Settled(t))
	_, err = after.EnqueueEmail(t.Context(), "b", email("b"))
	require.NoError(t, err)
	assert.Equal(t, outbox.Counts{Accepted: 2}, after.Settled(t))
	assert.Equal(t, []string{"a", "b"}, r.references())
	assert.Len(t, r.srv.Requests(), 2)
}

func TestDatabase_FullRefusesTheNewAndKeepsTheOld(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("old")
		setFull := func(full bool) {
			switch {
			case r.SQLite != nil:
				r.SQLite.DB().SetMaxOpenConns(1) // the limit is one connection's
				_, err := r.SQLite.DB().ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", map[bool]int{true: 1, false: 1 << 30}[full]))
				require.NoError(t, err)
			case full: // PostgreSQL has no quota, so a trigger raises its error
				r.db.Exec(`CREATE FUNCTION @no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`)
				r.db.Exec(`CREATE TRIGGER no_room BEFORE INSERT ON @bird_outbox_requests EXECUTE FUNCTION @no_room()`)
			default:
				r.db.Exec(`DROP FUNCTION @no_room CASCADE`)
			}
		}
		big := email("big")
		big.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, 1<<20)}}

		setFull(true)
		_, err := r.EnqueueEmail(t.Context(), "big", big)
		require.ErrorContains(t, err, "full")
		_, err = r.EnqueueEmails(t.Context(), append(emails(150), outbox.Email{Key: "z", Params: big}))
		require.ErrorContains(t, err, "full")
		assert.Equal(t, outbox.Counts{Pending: 1}, r.Count(t))

		setFull(false)
		_, err = r.EnqueueEmail(t.Context(), "big", big)
		require.NoError(t, err)
		r.Settle(t)
		assert.ElementsMatch(t, []string{"old", "big"}, r.references())
	})
}

func TestDatabase_LockedSendsNothingUntilItIsFree(t *testing.T) {
	testkit.Long(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		want := "database is locked"
		if db.Schema != "" {
			db.Location, want = db.Location+"&lock_timeout=3000", "lock timeout"
		}
		srv := db.Server()
		r, writer := newRig(t, db, srv), newRig(t, db, srv)
		r.enqueue("first")
		r.Start(t)
		r.Settled(t)

		tx := db.Open(r.client).Begin(t)
		_, err := tx.EnqueueEmail("second", email("second")) // on SQLite, this takes the lock
		require.NoError(t, err)
		if db.Schema != "" {
			require.NoError(t, tx.Exec(db.Qualify("LOCK TABLE @bird_outbox_requests IN EXCLUSIVE MODE")))
		}
		db.Open(r.client) // a schema that is current takes no lock
		_, err = writer.EnqueueEmail(t.Context(), "refused", email("refused"))
		require.ErrorContains(t, err, want)

		require.NoError(t, tx.Commit())
		assert.Equal(t, outbox.Counts{Accepted: 2}, writer.Settled(t))
		assert.Equal(t, []string{"first", "second"}, r.references())
	})
}

func TestDamage_ToOneEntryDoesNotBlockTheOthers(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("body", "path", "request", "failure", "queue", "sound")
		r.enqueueAll(emails(4))
		r.db.Exec("UPDATE @bird_outbox_entries SET body = substr(body, 1, 20) WHERE key IN ('body', 'notice/001')")
		r.db.Exec("UPDATE @bird_outbox_entries SET path = '/v1/other' WHERE key = 'path'")
		r.db.Exec("DELETE FROM @bird_outbox_entries WHERE key = 'notice/002'")
		r.db.Exec("DELETE FROM @bird_outbox_requests WHERE wire_key = 'request'")
		r.db.Exec("UPDATE @bird_outbox_requests SET failure = '{' WHERE wire_key = 'failure'")
		r.db.Exec("UPDATE @bird_outbox_requests SET lane = 'no such lane!' WHERE wire_key = 'queue'")
		assert.Contains(t, r.Entry(t, "failure").Failure.Message, "damaged")

		assert.Equal(t, outbox.Counts{Accepted: 5, Unresolved: 4}, r.Settle(t))
		assert.ElementsMatch(t, []string{"failure", "queue", "sound", "notice/000", "notice/003"}, r.references())
		for entry, err := range r.List(t.Context(), outbox.StateUnresolved) {
			require.NoError(t, err)
			assert.Contains(t, entry.Failure.Message, "damaged")
		}
		_, err := r.Retry(t.Context(), "body")
		assert.ErrorContains(t, err, "no sound body")
	})
}

func TestDamage_ToABatchInDoubtResendsNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(6)
		r.enqueueAll(all[:3])
		r.spoilOnce(birdtest.DropAfter())
		r.enqueueAll(all[3:])
		r.spoilOnce(birdtest.DropBefore())
		r.db.Exec("UPDATE @bird_outbox_entries SET body = NULL WHERE key IN ('notice/000', 'notice/003')")
		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 2, Unresolved: 4}, r.Settle(t))
		assert.Len(t, r.posts(), 2)
	})
}

// spoilWrites has the database refuse, or silently skip, each update of a table's rows that meet a condition.
func (r *rig) spoilWrites(table, when string, silently bool) {
	if r.db.Schema == "" {
		raise := map[bool]string{false: "ABORT, 'a bad row'", true: "IGNORE"}[silently]
		r.db.Exec("CREATE TRIGGER spoil BEFORE UPDATE ON bird_outbox_" + table + " WHEN " + when + " BEGIN SELECT RAISE(" + raise + "); END")
		return
	}
	raise := map[bool]string{false: "RAISE 'a bad row'", true: "RETURN NULL"}[silently]
	r.db.Exec("CREATE FUNCTION @spoil() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN " + raise + "; END$$")
	r.db.Exec("CREATE TRIGGER spoil BEFORE UPDATE ON @bird_outbox_" + table + " FOR EACH ROW WHEN (" + when + ") EXECUTE FUNCTION @spoil()")
}

func TestDamage_ABadRowStopsNoOtherAndIsNotSentInALoop(t *testing.T) {
	for name, c := range map[string]struct {
		table, when string
		silently    bool
		priority    outbox.Priority
		sent        int
	}{
		"it cannot be leased":      {"requests", "old.wire_key = 'news/001'", false, 0, 19},
		"its lease is not written": {"requests", "old.wire_key = 'news/001'", true, 0, 19},
		"it cannot be packed":      {"entries", "old.key = 'news/001'", false, outbox.PriorityBulk, 19},
		"it cannot be accepted":    {"entries", "old.key = 'news/001' AND new.state = 'accepted'", false, 0, 20},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.add(newsletter(20, c.priority)...)
				r.spoilWrites(c.table, c.when, c.silently)
				stop := r.Start(t)
				r.awaitAccepted(19)
				if r.db.Virtual {
					time.Sleep(3 * time.Minute)
				}
				stop()
				assert.Equal(t, outbox.Counts{Accepted: 19, Pending: 1}, r.Count(t))
				assert.Len(t, r.srv.Emails(), c.sent)
				assert.LessOrEqual(t, len(r.posts()), c.sent)
				assert.Contains(t, r.log.String(), "failed")
			})
		})
	}
}
