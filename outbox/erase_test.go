package outbox_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

// filesHold returns how often a text is in the files of a SQLite database.
func (r *rig) filesHold(text string) (n int) {
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(r.db.Location + suffix)
		require.NoError(r.t, err)
		n += bytes.Count(data, []byte(text))
	}
	return n
}

func TestErase_OverwritesItsRowsInSQLitesFiles(t *testing.T) {
	testkit.Long(t)
	for name, viaDB := range map[string]bool{"Open": false, "OpenDB": true} {
		t.Run(name, func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
				db.ViaDB = viaDB
				r, random := newRig(t, db, db.Server()), rand.New(rand.NewPCG(1, 1))
				// Rows of mixed sizes grow, shrink and move between pages.
				for round := range 3 {
					var all []outbox.Message
					for i := range 300 {
						group := []string{"gone", "kept"}[random.IntN(2)]
						params := email(fmt.Sprint(group, "-secret-", i))
						params.Text = strings.Repeat(group+"-secret ", 1+random.IntN(2)*random.IntN(400))
						m := outbox.Message{Key: fmt.Sprint(random.Uint64()), Params: params, Group: group, Priority: outbox.Priority(-random.IntN(2))}
						if random.IntN(3) == 0 {
							m.NotBefore = time.Now().Add(time.Hour)
						}
						all = append(all, m)
					}
					r.add(all...)
					stop := r.Start(t)
					time.Sleep(5 * time.Second)
					stop()
					for _, sent := range r.srv.Emails() {
						if random.IntN(3) == 0 {
							event := emailEvent("email.bounced", sent, "er_1", time.Now().Add(time.Duration(round)*time.Second))
							event.Email.Recipient, event.Email.BounceDescription = sent.To[0], sent.To[0]+strings.Repeat(" is unknown", random.IntN(20))
							r.record(event)
						}
					}
				}
				before := r.filesHold("gone-secret")
				require.Greater(t, before, 10_000)
				_, err := r.EraseGroup(t.Context(), "gone")
				require.NoError(t, err)
				assert.Less(t, r.filesHold("gone-secret"), before/100, "only a copy that a moved row has left in a page")
				log, err := os.Stat(db.Location + "-wal")
				require.NoError(t, err)
				assert.Zero(t, log.Size())

				db.Exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
				assert.Zero(t, r.filesHold("gone-secret"))
				assert.NotZero(t, r.filesHold("kept-secret"))
			})
		})
	}
}

func TestErase_WorksInAFileThatForbidsRawWrites(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		guarded := *db
		guarded.Location += "?_defensive=1"
		r := newRig(t, &guarded, db.Server())
		r.add(newsletter(100, 0)...)
		db.Exec("VACUUM") // which leaves copies in the unused parts of pages
		counts, err := r.EraseGroup(t.Context(), "news")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Canceled: 100}, counts)
	})
}

func TestErase_BesideAnOpenReadMakesNoWriterWait(t *testing.T) {
	t.Parallel()
	db := dbtest.SQLite(t)
	r := newRig(t, db, db.Server())
	r.enqueue("secret")
	reading, err := db.SQL.QueryContext(t.Context(), "SELECT key FROM bird_outbox_entries")
	require.NoError(t, err)
	defer reading.Close()
	require.True(t, reading.Next())

	erased := make(chan error, 1)
	go func() {
		_, err := r.Erase(t.Context(), "secret")
		erased <- err
	}()
	dbtest.Until(t, "it is erased", func() bool { return db.Count("bird_outbox_entries WHERE erased = 1") == 1 })
	r.enqueue("other")
	assert.Empty(t, erased, "the write went while the log could not be emptied")
	require.NoError(t, reading.Err())
	require.NoError(t, reading.Close())
	require.NoError(t, <-erased)
	assert.Zero(t, r.filesHold("delivered+secret"))
}

func TestOpen_MakesASQLiteFileThatIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such permissions")
	}
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		files, err := filepath.Glob(r.db.Location + "*")
		require.NoError(t, err)
		require.Len(t, files, 3)
		for _, file := range files {
			info, err := os.Stat(file)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode(), file)
		}
	})
}

func TestErase_KeepsTheKeyKnownForGood(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("sent", "forgotten")
		r.Settle(t)
		r.enqueue("never sent")
		for _, key := range []string{"sent", "never sent"} {
			_, err := r.Erase(t.Context(), key)
			require.NoError(t, err)
		}
		r.pass(31 * 24 * time.Hour)
		stop := r.Start(t)
		dbtest.Until(t, "the entries are deleted", func() bool { return r.Count(t) == outbox.Counts{} })
		stop()

		entries := r.add(message("sent"), message("never sent"), message("forgotten"))
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 3)
		assert.Equal(t, &outbox.Entry{Key: "sent", State: outbox.StateAccepted, Erased: true}, entries[0])
		assert.Equal(t, entries[1], r.cancel("never sent", nil))
		_, err := r.Replace(t.Context(), message("never sent"))
		assert.ErrorIs(t, err, outbox.ErrWrongState)
		r.record(emailEvent("email.bounced", birdtest.Email{ID: "em_late", Reference: "sent"}, "er_1", time.Now()))
		assert.Zero(t, r.db.Count("@bird_outbox_deliveries WHERE address <> ''"))
	})
}

func TestErase_TakesTheEventsOfAnUnresolvedEntry(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		r.strand()
		r.record(emailEvent("email.bounced", birdtest.Email{ID: "em_1", Reference: "a"}, "er_1", time.Now()))
		require.Equal(t, 1, r.db.Count("@bird_outbox_deliveries WHERE address <> ''"))
		_, err := r.Erase(t.Context(), "a")
		require.NoError(t, err)
		assert.Zero(t, r.db.Count("@bird_outbox_deliveries WHERE address <> '' OR reason <> ''"))
	})
}

func TestErase_TakesTheEventsThatMayBeOfAnUnresolvedCall(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		answered := func(legID string) *webhook.Event {
			return &webhook.Event{Type: "voice_call.answered", Timestamp: time.Now(), Voice: &webhook.VoiceData{LegID: legID, To: "+12025550178"}}
		}
		r.add(outbox.Message{Params: r.call("call")})
		r.strand()
		r.record(answered("vcl_1"))
		require.Equal(t, 1, r.db.Count("@bird_outbox_deliveries WHERE address <> ''"))
		_, err := r.Erase(t.Context(), "call")
		require.NoError(t, err)
		r.record(answered("vcl_2"))
		assert.Equal(t, 2, r.db.Count("@bird_outbox_deliveries WHERE address = ''"))
	})
}

func TestEraseGroup_BesideAPauseLeavesNoBody(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
	r.add(newsletter(1200, 0)...)
	tx := r.Begin(t) // as a pause does, but for longer
	require.NoError(t, tx.Exec(r.db.Qualify("SELECT FROM @bird_outbox_requests WHERE wire_key < 'news/5' FOR UPDATE")))
	var both sync.WaitGroup
	both.Go(func() { assert.NoError(t, r.Pause(t.Context(), "news")) })
	both.Go(func() {
		counts, err := r.EraseGroup(t.Context(), "news")
		assert.NoError(t, err)
		assert.Equal(t, outbox.Counts{Canceled: 1200}, counts)
	})
	time.Sleep(500 * time.Millisecond)
	require.NoError(t, tx.Rollback())
	both.Wait()
	assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL"))
}

func TestErase_TakesAnEventThatComesAsTheEntrySettles(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
	r.enqueue("a")
	r.spoilOnce(birdtest.DropAfter())
	_, err := r.Erase(t.Context(), "a")
	require.ErrorIs(t, err, outbox.ErrInDoubt)
	r.pass(time.Hour)
	r.db.Exec("CREATE FUNCTION @dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NEW; END'")
	r.db.Exec("CREATE TRIGGER dawdle AFTER INSERT ON @bird_outbox_deliveries FOR EACH ROW EXECUTE FUNCTION @dawdle()")

	event := emailEvent("email.bounced", r.srv.Emails()[0], "er_1", time.Now())
	event.Email.Reference = ""
	var recording sync.WaitGroup
	recording.Go(func() { assert.NoError(t, r.Record(t.Context(), event)) })
	assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
	recording.Wait()
	assert.Equal(t, 1, r.db.Count("@bird_outbox_deliveries WHERE address = '' AND reason = ''"))
}
