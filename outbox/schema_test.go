package outbox_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

// Not in parallel with others: on SQLite the migration has to fit in the 10 seconds
// that the other openers wait, and -race slows it down.
func TestOpen_ByManyAtOnceMigratesOnce(t *testing.T) {
	for name, create := range map[string]func(*testing.T) *dbtest.DB{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		t.Run(name, func(t *testing.T) {
			var openers sync.WaitGroup
			db := create(t)
			for range 6 {
				openers.Go(func() {
					_, err := db.TryOpen(nil)
					assert.NoError(t, err)
				})
			}
			openers.Wait()
			assert.Equal(t, 1, db.Count("@bird_outbox_version WHERE version = 4"))
		})
	}
}

func TestOpen_RefusesANewerOrMissingSchemaByName(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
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
		filepath.Join(dir, "notes.txt"): "not a database", filepath.Join(dir, "absent", "outbox.db"): "the folder of",
		dir: "is a folder", "file::memory:?cache=shared": "needs the path", "file:a?mode=memory": "needs the path",
		filepath.Join(dir, "shop.db # the outbox"): "comment", filepath.Join(dir, "shop.db #outbox"): "comment",
		"postgres://jo:hunter2@127.0.0.1:1/shop": "address of a server",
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

func TestOpen_SQLiteLocationsAsPeopleWriteThem(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	db := dbtest.SQLite(t)
	for i, location := range []string{
		"my shop.db", "file:my shop.db", "file:my%20shop.db?mode=rwc&_pragma=synchronous(OFF)", "file://" + dir + "/my shop.db", "sqlite://my shop.db",
		"my shop.db?_pragma=foreign_keys(1)&_txlock=deferred", ` "my shop.db"` + "\n", "~/my shop.db",
	} {
		db.Location = location
		r := newRig(t, db, db.Server())
		r.enqueue(fmt.Sprint(i))
		assert.Equal(t, i+1, r.Count(t).Pending, location)
		var synchronous, foreignKeys int
		require.NoError(t, r.SQLite.DB().QueryRowContext(t.Context(), "SELECT * FROM pragma_synchronous, pragma_foreign_keys").Scan(&synchronous, &foreignKeys))
		assert.Equal(t, 2, synchronous)
		assert.Equal(t, strings.Contains(location, "foreign"), foreignKeys == 1)
		require.NoError(t, r.Close())
	}
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"my shop.db"}, files)
}

func TestOpenDB_NamesTheSQLiteSettingThatIsMissing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	for source, want := range map[string]string{
		path: "no busy timeout", path + "?_pragma=busy_timeout(9)&_pragma=synchronous(1)": "does not sync fully", ":memory:?_pragma=busy_timeout(9)": "path of a file",
		path + "?_pragma=busy_timeout(9)": "are deferred",
	} {
		db, err := sql.Open("sqlite", source)
		require.NoError(t, err)
		_, err = sqlite.OpenDB(t.Context(), db, nil)
		assert.ErrorContains(t, err, want)
		require.NoError(t, db.Close())
	}
}
