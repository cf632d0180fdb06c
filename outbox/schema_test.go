package outbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/postgres"
)

// Not in parallel with others: on SQLite the migration has to fit in the 10 seconds
// that the other openers wait, and -race slows it down.
func TestOpen_ByManyAtOnceMigratesOnce(t *testing.T) {
	dbtest.EachInTurn(t, func(t *testing.T, db *dbtest.DB) {
		var openers sync.WaitGroup
		for range 6 {
			openers.Go(func() {
				_, err := db.TryOpen(nil)
				assert.NoError(t, err)
			})
		}
		openers.Wait()
		assert.Equal(t, 1, db.Count("@bird_outbox_version WHERE version = 1"))
	})
}

func TestOpen_RefusesANewerOrMissingSchemaByName(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		_, err := db.TryOpen(nil, outbox.WithoutMigration())
		require.ErrorContains(t, err, "no outbox")
		db.Open(nil)
		db.Open(nil, outbox.WithoutMigration())

		db.Exec("UPDATE @bird_outbox_version SET version = 99")
		_, err = db.TryOpen(nil)
		require.ErrorIs(t, err, outbox.ErrSchemaTooNew)
		assert.ErrorContains(t, err, "version 99")
		assert.Equal(t, 1, db.Count("@bird_outbox_version WHERE version = 99"))
	})
}

func TestOpen_SQLitePathsAreOnlyPaths(t *testing.T) {
	db, dir := dbtest.SQLite(t), t.TempDir()
	db.Location = filepath.Join(dir, "Zoë's 100% out#box?mode=memory.db")
	_, err := db.TryOpen(nil, outbox.WithoutMigration())
	require.ErrorContains(t, err, "no outbox")
	assert.NoFileExists(t, db.Location)
	db.Open(nil)
	assert.FileExists(t, db.Location)

	notes := strings.Repeat("These are notes, and not a database.\n", 50)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(notes), 0o600))
	for path, want := range map[string]string{
		"": "needs the path", ":memory:": "needs the path",
		filepath.Join(dir, "notes.txt"): "not a database", filepath.Join(dir, "absent", "outbox.db"): "absent",
	} {
		db.Location = path
		_, err := db.TryOpen(nil)
		assert.ErrorContains(t, err, want)
	}
	after, err := os.ReadFile(filepath.Join(dir, "notes.txt"))
	require.NoError(t, err)
	assert.Equal(t, notes, string(after))
}

func TestOpen_RefusesASchemaNameThatIsNotPlain(t *testing.T) {
	db := dbtest.Postgres(t)
	odd := *db
	odd.Schema = `x"; DROP SCHEMA ` + postgres.DefaultSchema + `; --`
	_, err := odd.TryOpen(nil)
	assert.ErrorContains(t, err, "lower-case letters")
}

// The fixtures were written at schema version 1, and never change.
func TestOpen_Version1OpensWholeAndCarriesOn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		if db.Schema == "" {
			data, err := os.ReadFile("testdata/v1.sqlite")
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(db.Location, data, 0o600))
		} else {
			dump, err := os.ReadFile("testdata/v1.postgres.sql")
			require.NoError(t, err)
			db.Exec(strings.ReplaceAll(string(dump), "fixture_v1", db.Schema))
		}
		r := newRig(t, db, birdtest.New(t), outbox.WithRetention(1<<63-1))
		assert.Equal(t, outbox.Counts{Pending: 5, Accepted: 1, Rejected: 1, Unresolved: 1}, r.Count(t))
		assert.Regexp(t, "^em_", r.Entry(t, "accepted").IDs[0])
		assert.Equal(t, "to[0]", r.Entry(t, "not an address").Failure.Details[0].Param)
		r.enqueue("accepted", "waiting") // equal parameters still have equal digests
		_, err := r.Retry(t.Context(), "unresolved")
		require.NoError(t, err)

		assert.Equal(t, outbox.Counts{Accepted: 6, Rejected: 1, Unresolved: 1}, r.Drain(t))
		assert.Equal(t, outbox.StateUnresolved, r.Entry(t, "doubted").State)
		assert.ElementsMatch(t, []string{"unresolved", "waiting", "notice/000", "notice/001"}, r.references())
		assert.Len(t, r.srv.Calls(), 1)
	})
}
