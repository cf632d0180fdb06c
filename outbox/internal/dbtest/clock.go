package dbtest

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
)

// Pass has time go by for the ledger. In virtual time it sleeps. On PostgreSQL it sets the
// database's clock ahead, and this machine's stays.
func (d *DB) Pass(by time.Duration) {
	d.t.Helper()
	if d.Virtual {
		time.Sleep(by)
		return
	}
	require.NotEmpty(d.t, d.Schema, "the time of SQLite passes only in a virtual test")
	d.Jump(by)
}

// AllowJumps has to come before a box is opened on SQLite, if Jump is to be called.
func (d *DB) AllowJumps() { d.isSettable = true }

// Jump sets the ledger's clock forward or back. No time passes for anyone else.
func (d *DB) Jump(by time.Duration) {
	d.t.Helper()
	d.ahead.Add(int64(by))
	if d.Schema == "" {
		require.True(d.t, d.isSettable)
		return
	}
	// The grant has every session plan its statements anew, and so find the function. The notice has
	// the workers see the new time at once.
	d.Exec(fmt.Sprintf(`CREATE SCHEMA IF NOT EXISTS %[1]s; CREATE OR REPLACE FUNCTION %[1]s.statement_timestamp() RETURNS timestamptz
		LANGUAGE sql STABLE AS $$ SELECT pg_catalog.statement_timestamp() + interval '%[2]d milliseconds' $$;
		GRANT USAGE ON SCHEMA %[1]s TO CURRENT_USER; NOTIFY bird_outbox, '%[1]s'`, d.Schema, time.Duration(d.ahead.Load()).Milliseconds()))
}

// Now is the ledger's time.
func (d *DB) Now() time.Time { return time.Now().Add(time.Duration(d.ahead.Load())) }

// settable is a driver of SQLite whose clock is that of a [DB].
type settable struct {
	sqlitedriver.Driver
	handle *sql.DB
	db     *DB
}

func (s settable) Close() error { return errors.Join(s.Driver.Close(), s.handle.Close()) }

func (s settable) Dialect() database.Dialect {
	dialect := s.Driver.Dialect()
	dialect.Clock = s.db.Now
	return dialect
}
