// Package dbtest runs a test on SQLite and on PostgreSQL, opened in each way.
package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // registers the driver
)

// Patience bounds a test's waits, so that one that is stuck fails with a reason.
const Patience = 110 * time.Second

// Until waits for something that has to happen. Real databases and processes are
// out of reach of testing/synctest.
func Until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// DB is a database that is new to one test.
type DB struct {
	// Location is a path or a URL. Schema is empty for SQLite.
	Location, Schema string
	// SQL is a connection apart from those of any outbox.
	SQL *sql.DB
	// ViaDB has outboxes opened with OpenDB.
	ViaDB bool

	t     *testing.T
	names *strings.Replacer
}

// Each runs test on both databases, in parallel with others.
func Each(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	EachInTurn(t, func(t *testing.T, db *DB) {
		t.Parallel()
		test(t, db)
	})
}

// EachInTurn runs test on one kind of database after another.
func EachInTurn(t *testing.T, test func(*testing.T, *DB)) {
	for name, create := range map[string]func(*testing.T) *DB{"sqlite": SQLite, "postgres": Postgres} {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
		t.Run(name+"-db", func(t *testing.T) {
			db := create(t)
			db.ViaDB = true
			test(t, db)
		})
	}
}

// Both is Each without OpenDB, for a long test that does not depend on how it is opened.
func Both(t *testing.T, test func(*testing.T, *DB)) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) *DB{"sqlite": SQLite, "postgres": Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// SQLite returns a file that does not exist yet.
func SQLite(t *testing.T) *DB {
	path := filepath.Join(t.TempDir(), "outbox.db")
	return connect(t, "sqlite", path+"?_pragma=busy_timeout(60000)&_txlock=immediate", path, "")
}

// Postgres returns a schema that does not exist yet, on the server of BIRD_TEST_POSTGRES.
func Postgres(t *testing.T) *DB { return postgresAt(t, "BIRD_TEST_POSTGRES") }

// PgBouncer is Postgres through the pooler of BIRD_TEST_PGBOUNCER.
func PgBouncer(t *testing.T) *DB { return postgresAt(t, "BIRD_TEST_PGBOUNCER") }

func postgresAt(t *testing.T, variable string) *DB {
	url := os.Getenv(variable)
	if url == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s is not set", variable)
		t.Skipf("%s is not set", variable)
	}
	db := connect(t, "pgx", url, url, "test_"+strings.ToLower(rand.Text()))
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
	return &DB{Location: location, Schema: schema, SQL: conn, t: t, names: strings.NewReplacer("@", prefix)}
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

// Age has time pass for the ledger, by moving all of its times back.
func (d *DB) Age(by time.Duration) {
	d.t.Helper()
	back := func(columns ...string) string {
		for i, c := range columns {
			columns[i] = c + " = CASE WHEN " + c + " > 0 THEN " + c + " - $1 ELSE 0 END"
		}
		return strings.Join(columns, ", ")
	}
	d.Exec("UPDATE @bird_outbox_requests SET "+back("next_at", "in_doubt_since", "doubt_until", "list_down_since", "restored_at", "expires_at"), by.Milliseconds())
	d.Exec("UPDATE @bird_outbox_entries SET "+back("created_at", "changed_at", "in_doubt_since", "notify_at", "expires_at", "proof_from", "proof_until"), by.Milliseconds())
	d.Exec("UPDATE @bird_outbox_deliveries SET "+back("unmatched_at"), by.Milliseconds())
}
