package pgdriver

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// No setting here outlives its transaction, since behind a pooler the next one can get another connection.

// plannerSettings keep each statement to its index, and have its plan made once. An outbox goes from
// empty to large in seconds, so its statistics are often far off.
var plannerSettings = []setting{
	{"plan_cache_mode", "force_generic_plan"},
	{"jit", "off"},
	{"enable_seqscan", "off"},
	{"enable_bitmapscan", "off"},
	{"enable_sort", "off"},
}

type setting struct{ name, value string }

// forEachSetting joins an expression for each of those. In its format, %[1]s is the name and %[2]s our value.
func forEachSetting(format string) string {
	return strings.Join(slice.Map(plannerSettings, func(s setting) string { return fmt.Sprintf(format, s.name, s.value) }), ", ")
}

var (
	setPlanner = forEachSetting(`set_config('%[1]s', '%[2]s', true)`)

	// The application's transaction gets its own settings back. Meanwhile they are kept under other names.
	enterTheirs = database.Statements(`SELECT `+forEachSetting(`set_config('bird_outbox.%[1]s', current_setting('%[1]s'), true)`), `SELECT `+setPlanner)
	leaveTheirs = database.Statements(`SELECT ` + forEachSetting(`set_config('%[1]s', current_setting('bird_outbox.%[1]s'), true)`))
)

// beDurable is there because a doubt that a crash erased would allow a second send. Every other value waits for the disk.
const beDurable = `CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END`

// setups returns the statements that begin a transaction of ours, for each purpose.
func (s schema) setups(lease time.Duration) map[database.Purpose][]database.Statement {
	// This frees the rows of a worker that freezes.
	idle := min(max(lease, 5*time.Second), time.Hour)
	usual := fmt.Sprintf(`SELECT %s, set_config('idle_in_transaction_session_timeout', '%d', true)`, setPlanner, idle.Milliseconds())
	return map[database.Purpose][]database.Statement{
		database.Reading: database.Statements(usual),
		database.Writing: database.Statements(usual + `, ` + beDurable),
		database.Migrating: database.Statements(
			s.into(`SELECT pg_advisory_xact_lock(hashtext('bird outbox migration {schema}')), `+beDurable),
			// CREATE SCHEMA IF NOT EXISTS would need the right to create schemas even where this one exists.
			s.into(`DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{schema}') THEN CREATE SCHEMA "{schema}"; END IF; END $$`),
			// The lock timeout is shorter than the search for deadlocks, so that a migration gives
			// way to a running worker, and never the other way round.
			`SELECT set_config('lock_timeout', '300ms', true), set_config('idle_in_transaction_session_timeout', '1min', true), `+setPlanner,
		),
	}
}
