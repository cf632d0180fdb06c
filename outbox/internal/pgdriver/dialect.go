package pgdriver

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

var schemaPattern = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

// schema is the name of the outbox's. Once it is checked, it is safe in SQL.
type schema string

func (s schema) check() error {
	if !schemaPattern.MatchString(string(s)) {
		return fmt.Errorf("schema %q is not up to 40 lower-case letters, digits and underscores", string(s))
	}
	return nil
}

// into returns a statement with the name in place of each {schema}.
func (s schema) into(statement string) string {
	return strings.ReplaceAll(statement, "{schema}", string(s))
}

func (s schema) dialect() database.Dialect {
	const erasures = `(hashtext('bird outbox erasure {schema}'))`
	return database.Dialect{
		Words: strings.NewReplacer(
			"@", s.into(`"{schema}".bird_outbox_`),
			"{text}", `TEXT COLLATE "C"`, "{integer}", "BIGINT", "{blob}", "BYTEA", "{table_options}", "", "{narrow}", "",
			"{now}", "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)",
			"{boot}", "CAST(extract(epoch FROM pg_postmaster_start_time()) AS TEXT)",
			"{in}", "= ANY(", "{end}", ")", "{among}", "= ANY(ARRAY(", "{end_among}", "))",
			"{rowid}", "ctid", "{for_update}", "FOR UPDATE", "{skip_locked}", "FOR UPDATE SKIP LOCKED",
		),
		Clock:           time.Now,
		HasRowLocks:     true,
		TakesArrays:     true,
		HasLedger:       s.into(`SELECT count(*) FROM pg_tables WHERE schemaname = '{schema}' AND tablename = 'bird_outbox_version'`),
		Location:        s.into(`SELECT CAST(current_database() AS TEXT) || '.{schema}'`),
		LockLedger:      "LOCK TABLE @version, @entries, @requests",
		AfterMigration:  []string{s.into(copyGrants), s.into(dropRiver)},
		KeepOutErasures: s.into("SELECT pg_advisory_xact_lock_shared" + erasures),
		KeepOutReports:  s.into("SELECT pg_advisory_xact_lock" + erasures),
		Notify:          s.into(`SELECT pg_notify('` + noticeChannel + `', '{schema}')`),
		IsDuplicate:     func(err error) bool { return stateOf(err) == uniqueViolation },
		Contended:       func(err error) bool { return stateOf(err) == lockNotAvailable || stateOf(err) == deadlock },
	}
}

// copyGrants gives new tables the grants that the ledger has.
const copyGrants = `DO $$ DECLARE g record; BEGIN
	FOR g IN SELECT t.tablename, a.privilege_type, CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(a.grantee AS regrole) AS TEXT) END AS grantee
		FROM pg_class c, aclexplode(c.relacl) a, pg_tables t
		WHERE c.oid = to_regclass('@version') AND t.schemaname = '{schema}' AND t.tablename LIKE 'bird_outbox_%'
	LOOP EXECUTE format('GRANT %s ON "{schema}".%I TO %s', g.privilege_type, g.tablename, g.grantee); END LOOP;
END $$`

// dropRiver removes the tables of River's that schema versions 1 to 3 had. They stay if they may be
// the application's: if the schema has any other table, if they hold a job or a queue of another kind, or
// if something else depends on them.
const dropRiver = `DO $$ BEGIN
	DELETE FROM "{schema}".river_job WHERE kind IN ('bird_outbox', 'bird_outbox_turn', 'bird_outbox_task');
	IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '{schema}' AND tablename !~ '^(bird_outbox|river)_') THEN BEGIN
		LOCK TABLE "{schema}".river_job;
		IF NOT EXISTS (SELECT FROM "{schema}".river_job) AND NOT EXISTS (SELECT FROM "{schema}".river_queue WHERE name NOT LIKE 'bird\_outbox%') THEN
			DROP TABLE IF EXISTS "{schema}".river_job, "{schema}".river_leader, "{schema}".river_migration, "{schema}".river_notification, "{schema}".river_queue;
			DROP FUNCTION IF EXISTS "{schema}".river_job_state_in_bitmask;
			DROP TYPE IF EXISTS "{schema}".river_job_state;
		END IF;
	EXCEPTION WHEN dependent_objects_still_exist THEN END; END IF;
EXCEPTION WHEN undefined_table OR insufficient_privilege THEN END $$`

const lockNotAvailable, deadlock, readOnly, uniqueViolation = "55P03", "40P01", "25006", "23505"

func stateOf(err error) string {
	var failed interface{ SQLState() string }
	if errors.As(err, &failed) {
		return failed.SQLState()
	}
	return ""
}
