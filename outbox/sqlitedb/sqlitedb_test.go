package sqlitedb_test

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	_ "github.com/glebarez/go-sqlite" // GORM's, which takes the name "sqlite" as modernc.org/sqlite does
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/boxtest"
	"github.com/oncebird/bird/outbox/sqlitedb"
)

func connect(t *testing.T, driver, source string) *sql.DB {
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	if err := db.PingContext(t.Context()); err != nil && strings.Contains(err.Error(), "cgo") {
		t.Skip(err)
	}
	return db
}

func TestOpen_RefusesAnUnfitHandleWithAdviceThatWorks(t *testing.T) {
	for _, driver := range []string{"sqlite", "sqlite3"} {
		t.Run(driver, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "shop.db")
				_, err := sqlitedb.Open(t.Context(), connect(t, driver, path), nil)
				require.Error(t, err)
				_, advice, found := strings.Cut(err.Error(), "open it as ")
				require.True(t, found, err)

				db := connect(t, driver, strings.Replace(advice, "NAME", path, 1))
				boxtest.Tour(t, birdtest.New(t, birdtest.InMemory()), func(client *bird.Client, opts ...outbox.Option) *outbox.Box {
					box, err := sqlitedb.Open(t.Context(), db, client, opts...)
					require.NoError(t, err)
					return box.Box
				})
			})
		})
	}
}

func TestOpen_IsNotFooledByAPragmaOnOneConnection(t *testing.T) {
	db := connect(t, "sqlite3", filepath.Join(t.TempDir(), "shop.db")+"?_txlock=immediate&_sync=NORMAL")
	_, err := db.ExecContext(t.Context(), "PRAGMA synchronous = FULL")
	require.NoError(t, err)
	_, err = sqlitedb.Open(t.Context(), db, nil)
	assert.ErrorContains(t, err, "does not sync fully")
}

func TestOpen_WritesDurablyOnAConnectionThatIsNew(t *testing.T) {
	db := connect(t, "sqlite3", filepath.Join(t.TempDir(), "shop.db")+"?_txlock=immediate&_sync=FULL")
	db.SetMaxOpenConns(1)
	box, err := sqlitedb.Open(t.Context(), db, nil)
	require.NoError(t, err)
	defer box.Close()
	db.SetMaxIdleConns(0) // closes the one that it has
	db.SetMaxIdleConns(1)

	require.NoError(t, box.Pause(t.Context(), "news"))
	var settings string
	const query = "SELECT synchronous || fullfsync || secure_delete FROM pragma_synchronous, pragma_fullfsync, pragma_secure_delete"
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&settings))
	assert.Equal(t, "211", settings)
}

func TestOpen_RefusesDeferredTransactions(t *testing.T) {
	for driver, parameters := range map[string]string{"sqlite": "?_pragma=busy_timeout(10000)", "sqlite3": "?_sync=FULL&_journal=WAL"} {
		_, err := sqlitedb.Open(t.Context(), connect(t, driver, filepath.Join(t.TempDir(), "shop.db")+parameters), nil)
		assert.ErrorContains(t, err, "are deferred", driver)
	}
}

func TestPackage_CompilesInNoDriverAndNoRiver(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.NotRegexp(t, "modernc|riverqueue|jackc|lib/pq", string(imports))
}
