package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// Nothing here outlives its transaction, since behind a pooler the next one can get another connection.

var schemaPattern = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

// schema is the name of the outbox's.
type schema string

func (s schema) check() error {
	if !schemaPattern.MatchString(string(s)) {
		return fmt.Errorf("outbox: schema %q is not up to 40 lower-case letters, digits and underscores", string(s))
	}
	return nil
}

func (s schema) dialect() database.Dialect {
	name := string(s)
	erasures := `(hashtext('bird outbox erasure ` + name + `'))`
	return database.Dialect{
		Prefix: `"` + name + `".bird_outbox_`,
		Words: database.Words{
			Text: `TEXT COLLATE "C"`, Integer: "BIGINT", Blob: "BYTEA", Parameter: "$",
			Now:  "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)",
			Boot: "CAST(extract(epoch FROM pg_postmaster_start_time()) AS TEXT)",
			In:   "= ANY(", InEnd: ")", ForUpdate: "FOR UPDATE", SkipLocked: "FOR UPDATE SKIP LOCKED",
		},
		HasLedger:  "SELECT count(*) FROM pg_tables WHERE schemaname = '" + name + "' AND tablename = 'bird_outbox_version'",
		LockLedger: "LOCK TABLE @version, @entries, @requests",
		// New tables get the grants that the ledger has, and the jobs of the earlier release go.
		AfterMigration: `DO $$ DECLARE g record; BEGIN
			FOR g IN SELECT t.tablename, a.privilege_type, CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(a.grantee AS regrole) AS TEXT) END AS grantee
				FROM pg_class c, aclexplode(c.relacl) a, pg_tables t
				WHERE c.oid = to_regclass('@version') AND t.schemaname = '` + name + `' AND t.tablename LIKE 'bird_outbox_%'
			LOOP EXECUTE format('GRANT %s ON "` + name + `".%I TO %s', g.privilege_type, g.tablename, g.grantee); END LOOP;
			IF to_regclass('"` + name + `".river_job') IS NOT NULL THEN
				DELETE FROM "` + name + `".river_job WHERE kind IN ('bird_outbox', 'bird_outbox_turn');
			END IF;
		END $$`,
		KeepOutErasures: database.AnyPlan + "SELECT pg_advisory_xact_lock_shared" + erasures, KeepOutReports: "SELECT pg_advisory_xact_lock" + erasures,
		// Through an index that is several times slower, until the table has been vacuumed.
		ReadWholeTables: database.AnyPlan + "SELECT set_config('enable_seqscan', 'on', true), set_config('enable_sort', 'on', true)",
		MayRepeat:       func(err error) bool { return stateOf(err) == deadlock || stateOf(err) == readOnly },
		Contended:       func(err error) bool { return stateOf(err) == lockNotAvailable || stateOf(err) == deadlock },
	}
}

// setup returns the statements that begin a transaction of ours.
func (s schema) setup(purpose database.Purpose, lease time.Duration) string {
	// A doubt that a crash erased would allow a second send. Every other setting waits for the disk.
	const durable = `CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END`
	if name := string(s); purpose == database.Migrating {
		// CREATE SCHEMA IF NOT EXISTS would need the right to create schemas even where this one
		// exists. The lock timeout is shorter than the search for deadlocks, so that a migration
		// gives way to a running worker, and never the other way round.
		return `SELECT pg_advisory_xact_lock(hashtext('bird outbox migration ` + name + `')), ` + durable + `;
			DO 'BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = ''` + name + `'') THEN CREATE SCHEMA "` + name + `"; END IF; END';
			SET LOCAL lock_timeout = '300ms'; SET LOCAL idle_in_transaction_session_timeout = '1min'; SET LOCAL jit = off`
	}
	// The timeout frees the rows of a worker that freezes. The rest keeps each statement to its
	// index: an outbox goes from empty to large in seconds, so its statistics are often far off.
	idle := strconv.FormatInt(min(max(lease, 5*time.Second), time.Hour).Milliseconds(), 10)
	return `SELECT set_config('idle_in_transaction_session_timeout', '` + idle + `', true), set_config('jit', 'off', true),
		set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('enable_sort', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true), ` + durable
}

const lockNotAvailable, deadlock, readOnly = "55P03", "40P01", "25006"

func stateOf(err error) string {
	var failed interface{ SQLState() string }
	if errors.As(err, &failed) {
		return failed.SQLState()
	}
	return ""
}
