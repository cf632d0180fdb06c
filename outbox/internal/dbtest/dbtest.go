// Package dbtest runs a test on SQLite, in virtual time, and on PostgreSQL.
package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox/internal/boxtest"
)

// Patience bounds a test's waits, so that one that is stuck fails with a reason.
const Patience = boxtest.Patience

// Until waits for something that has to happen.
func Until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	boxtest.Until(t, what, happened)
}

// DB is a database that is new to one test.
type DB struct {
	// Location is a path or a URL. Schema is empty for SQLite.
	Location, Schema string
	// SQL is a connection apart from those of any outbox.
	SQL *sql.DB
	// ViaDB has outboxes opened with OpenDB.
	ViaDB bool
	// Virtual is set in a bubble of testing/synctest.
	Virtual bool

	// ahead is how far the ledger's clock is ahead of this machine's. On SQLite that needs isSettable.
	ahead      *atomic.Int64
	isSettable bool
	t          *testing.T
	names      *strings.Replacer
}

// Both runs test on SQLite in virtual time, and on PostgreSQL, in parallel with others.
func Both(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { Virtual(t, test) })
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Postgres(t))
	})
}

// Each is Both, and then the same with outboxes that are opened on a handle of database/sql.
func Each(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	t.Run("own", func(t *testing.T) { Both(t, test) })
	t.Run("OpenDB", func(t *testing.T) {
		Both(t, func(t *testing.T, db *DB) {
			db.ViaDB = true
			test(t, db)
		})
	})
}

// Virtual runs test on SQLite in a bubble of testing/synctest, in parallel with others.
func Virtual(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db := SQLite(t)
		db.Virtual = true
		test(t, db)
	})
}

// InRealTime is Both for a test that has other processes, or waits for SQLite's lock.
func InRealTime(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) *DB{"sqlite": SQLite, "postgres": Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// Server returns a stand-in that keeps the database's kind of time.
func (d *DB) Server(opts ...birdtest.Option) *birdtest.Server {
	if d.Virtual {
		opts = append(opts, birdtest.InMemory())
	}
	return birdtest.New(d.t, opts...)
}

// SQLite returns a file that does not exist yet.
func SQLite(t *testing.T) *DB {
	path := filepath.Join(t.TempDir(), "outbox.db")
	return connect(t, "sqlite", path+"?_pragma=busy_timeout(60000)&_txlock=immediate", path, "")
}

// Postgres returns a schema that does not exist yet, on the server of BIRD_TEST_POSTGRES.
func Postgres(t *testing.T) *DB {
	db := postgresAt(t, "BIRD_TEST_POSTGRES")
	// Pass puts a clock in the schema, which is then found before the server's own.
	location, err := url.Parse(db.Location)
	require.NoError(t, err)
	location.RawQuery += "&search_path=" + db.Schema + ",pg_catalog"
	db.Location = location.String()
	return db
}

// PgBouncer is Postgres through the pooler of BIRD_TEST_PGBOUNCER.
func PgBouncer(t *testing.T) *DB { return postgresAt(t, "BIRD_TEST_PGBOUNCER") }

func postgresAt(t *testing.T, variable string) *DB {
	location := os.Getenv(variable)
	if location == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s is not set", variable)
		t.Skipf("%s is not set", variable)
	}
	db := connect(t, "pgx", location, location, "test_"+strings.ToLower(rand.Text()))
	t.Cleanup(func() {
		_, err := db.SQL.ExecContext(context.WithoutCancel(t.Context()), "DROP SCHEMA IF EXISTS "+db.Schema+" CASCADE")
		require.NoError(t, err)
	})
	return db
}

func connect(t *testing.T, driver, source, location, schema string) *DB {
	conn, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	prefix := strings.TrimPrefix(schema+".", ".")
	return &DB{Location: location, Schema: schema, SQL: conn, ahead: new(atomic.Int64), t: t, names: strings.NewReplacer("@", prefix)}
}

// Qualify puts the schema in place of each "@", as in "@bird_outbox_entries".
func (d *DB) Qualify(statement string) string { return d.names.Replace(statement) }

// Exec runs a statement, after Qualify.
func (d *DB) Exec(statement string, args ...any) {
	d.t.Helper()
	_, err := d.SQL.ExecContext(d.t.Context(), d.Qualify(statement), args...)
	require.NoError(d.t, err)
}

// Count returns the number of rows in "FROM from", after Qualify.
func (d *DB) Count(from string) (n int) {
	d.t.Helper()
	require.NoError(d.t, d.SQL.QueryRowContext(d.t.Context(), d.Qualify("SELECT count(*) FROM "+from)).Scan(&n))
	return n
}
