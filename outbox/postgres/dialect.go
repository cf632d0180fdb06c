package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/oncebird/bird/outbox/internal/database"
)

var schemaPattern = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

// schema is the part of a driver that does not depend on how it connects.
type schema string

func (s schema) check() error {
	if !schemaPattern.MatchString(string(s)) {
		return fmt.Errorf("outbox: schema %q is not up to 40 lower-case letters, digits and underscores", string(s))
	}
	return nil
}

func (schema) Prepare(context.Context, bool) (string, error) { return "", nil }
func (schema) Close() error                                  { return nil }

// Nothing here outlives its transaction, since behind a pooler the next one can
// get another connection.
func (s schema) Dialect() database.Dialect {
	name := string(s)
	return database.Dialect{
		Schema: name, Prefix: `"` + name + `".bird_outbox_`, Integer: "BIGINT", Blob: "BYTEA",
		Now: "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)",
		In:  "= ANY(", InEnd: ")", Elements: "jsonb_array_elements",
		ForUpdate: "FOR UPDATE", SkipLocked: "FOR UPDATE SKIP LOCKED",
		HasLedger: "SELECT count(*) FROM pg_tables WHERE schemaname = '" + name + "' AND tablename = 'bird_outbox_version'",

		// The timeout frees the rows of a worker that freezes. The rest keeps each
		// statement to its index: an outbox goes from empty to large in seconds, so
		// its statistics are often far off.
		Setup: `SELECT set_config('idle_in_transaction_session_timeout', '{idle}', true), set_config('jit', 'off', true),
			set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('enable_sort', 'off', true),
			set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)`,

		// CREATE SCHEMA IF NOT EXISTS would need the right to create schemas even where
		// this one exists. The lock timeout is shorter than the search for deadlocks, so
		// that a migration gives way to a running worker, and never the other way round.
		Migrating: `SELECT pg_advisory_xact_lock(hashtext('bird outbox migration ` + name + `'));
			DO 'BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = ''` + name + `'') THEN CREATE SCHEMA "` + name + `"; END IF; END';
			SET LOCAL lock_timeout = '300ms'; SET LOCAL idle_in_transaction_session_timeout = '1min'`,
		LockLedger: "LOCK TABLE {version}, {entries}, {requests}",
		Contended:  func(err error) bool { return stateOf(err) == lockNotAvailable || stateOf(err) == deadlock },
		Deadlocked: func(err error) bool { return stateOf(err) == deadlock },
	}
}

const lockNotAvailable, deadlock = "55P03", "40P01"

func stateOf(err error) string {
	var failed interface{ SQLState() string }
	if errors.As(err, &failed) {
		return failed.SQLState()
	}
	return ""
}
