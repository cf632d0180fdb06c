package ledger_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/pgdriver"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
)

// connection is a driver, with a way to begin a transaction of the application's.
type connection struct {
	database.Database
	begin func() theirTx
}

type theirTx struct {
	inside           func() *database.Tx
	commit, rollback func() error
	// value returns the one that a query selects.
	value func(query string) string
}

type driver struct {
	create  func(*testing.T) *dbtest.DB
	connect func(*testing.T, *dbtest.DB) connection
	// hasNotices is set if LISTEN works.
	hasNotices bool
}

// The driver of GORM is missing, as it cannot be linked beside modernc's, which it wraps. Package sqlitedb tests it.
var drivers = map[string]driver{
	"modernc":                 {dbtest.SQLite, onSQL("sqlite", "?_txlock=immediate&_pragma=busy_timeout(60000)"), false},
	"mattn":                   {dbtest.SQLite, onSQL("sqlite3", "?_txlock=immediate&_sync=FULL&_busy_timeout=60000"), false},
	"pgx":                     {dbtest.Postgres, onPgx, true},
	"pgx behind PgBouncer":    {dbtest.PgBouncer, onPgx, false},
	"pgx with database/sql":   {dbtest.Postgres, onSQL("pgx", ""), false},
	"lib/pq":                  {dbtest.Postgres, onSQL("postgres", ""), false},
	"lib/pq behind PgBouncer": {dbtest.PgBouncer, onSQL("postgres", ""), false},
}

func onSQL(name, parameters string) func(*testing.T, *dbtest.DB) connection {
	return func(t *testing.T, db *dbtest.DB) connection {
		handle, err := sql.Open(name, strings.TrimSuffix(db.Location, "&default_query_exec_mode=exec")+parameters)
		require.NoError(t, err)
		t.Cleanup(func() { handle.Close() })
		if err := handle.PingContext(t.Context()); err != nil && strings.Contains(err.Error(), "cgo") {
			t.Skip(err)
		}
		var d database.Driver[*sql.Tx] = sqlitedriver.New(handle)
		if db.Schema != "" {
			d = pgdriver.OnDB(handle, db.Schema)
		}
		require.NoError(t, d.Prepare(t.Context(), database.Settings{Lease: time.Minute}))
		return connection{d, func() theirTx {
			tx, err := handle.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			return theirTx{func() *database.Tx { return d.Inside(tx) }, tx.Commit, tx.Rollback, func(query string) (value string) {
				require.NoError(t, tx.QueryRowContext(t.Context(), query).Scan(&value))
				return value
			}}
		}}
	}
}

func onPgx(t *testing.T, db *dbtest.DB) connection {
	ctx := context.WithoutCancel(t.Context())
	pool, err := pgxpool.New(ctx, db.Location)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	d := pgdriver.OnPool(pool, db.Schema)
	require.NoError(t, d.Prepare(ctx, database.Settings{Lease: time.Minute}))
	return connection{d, func() theirTx {
		tx, err := pool.BeginTx(ctx, pgx.TxOptions{})
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback(ctx) })
		commit, rollback := func() error { return tx.Commit(ctx) }, func() error { return tx.Rollback(ctx) }
		return theirTx{func() *database.Tx { return d.Inside(tx) }, commit, rollback, func(query string) (value string) {
			require.NoError(t, tx.QueryRow(ctx, query).Scan(&value))
			return value
		}}
	}}
}

// rig is a new ledger on one driver.
type rig struct {
	*ledger.Ledger
	t      *testing.T
	db     *dbtest.DB
	driver driver
	conn   connection
}

func onEveryDriver(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for name, d := range drivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t, d, d.create(t)))
		})
	}
}

// withRowLocks leaves out SQLite, where one transaction writes at a time.
func withRowLocks(t *testing.T, test func(*testing.T, *rig)) {
	onEveryDriver(t, func(t *testing.T, r *rig) {
		if r.db.Schema != "" {
			test(t, r)
		}
	})
}

func open(t *testing.T, d driver, db *dbtest.DB) *rig {
	r := &rig{t: t, db: db, driver: d, conn: d.connect(t, db)}
	r.Ledger = ledger.New(r.conn.Database, plan.StatusAmong, func([]*model.Entry) {}, func() {})
	t.Cleanup(r.Close)
	require.NoError(t, r.Migrate(t.Context()))
	query(r, (*ledger.Tx).Header) // as the first transaction runs twice, to learn the salt
	return r
}

func (r *rig) write(do func(*ledger.Tx)) {
	r.t.Helper()
	require.NoError(r.t, r.Write(r.t.Context(), do))
}

func query[T any](r *rig, read func(*ledger.Tx) T) T {
	r.t.Helper()
	value, err := ledger.Query(r.t.Context(), r.Ledger, read)
	require.NoError(r.t, err)
	return value
}

// holding runs a function while another transaction has taken some locks.
func (r *rig) holding(lock func(*ledger.Tx), meanwhile func()) {
	r.write(func(tx *ledger.Tx) {
		lock(tx)
		meanwhile()
	})
}

const emails = "POST /v1/email/messages"

func draft(key string, changes ...func(*plan.Draft)) plan.Draft {
	body := fmt.Appendf(nil, `{"to":["ida@harbor.dev"],"subject":"Hello","reference":%q}`, key)
	d := plan.Draft{Entry: model.Entry{Key: key, Content: model.ContentOf(wire.Request{Key: key, Method: http.MethodPost, Path: "/v1/email/messages", Body: body})}}
	for _, change := range changes {
		change(&d)
	}
	return d
}

func inGroup(name string) func(*plan.Draft) {
	return func(d *plan.Draft) { d.Entry.Terms.Group = name }
}

func fallbackFor(key string) func(*plan.Draft) {
	return func(d *plan.Draft) { d.Entry.Chain, d.Entry.Fallback = key, model.NewFallback(key, time.Hour) }
}

func add(tx *ledger.Tx, drafts ...plan.Draft) {
	var parcels []model.Parcel
	for _, d := range drafts {
		if _, known := tx.Find([]string{d.Entry.Key})[d.Entry.Key]; !known {
			parcels = append(parcels, plan.Admit(d, plan.Moment{Now: tx.Now()}))
		}
	}
	tx.Save(nil, parcels)
}

func (r *rig) add(drafts ...plan.Draft) { r.write(func(tx *ledger.Tx) { add(tx, drafts...) }) }

// accept gives each entry the id em_ and its key.
func (r *rig) accept(keys ...string) {
	r.write(func(tx *ledger.Tx) {
		tx.Change(tx.LockEntries(keys), func(p model.Parcel) []model.Parcel {
			m, key := plan.Moment{Now: tx.Now()}, p.Entries[0].Key
			return plan.Tidy(plan.Accept(p, map[string][]model.Acceptance{key: {{IDs: []string{"em_" + key}}}}, m), m)
		})
	})
}

// tasks spells those of some entries, as in "a decision".
func (r *rig) tasks(keys ...string) (spelled []string) {
	for _, task := range query(r, func(tx *ledger.Tx) []model.Task { return tx.Tasks(keys) }) {
		spelled = append(spelled, task.Key+" "+string(task.Kind))
	}
	return spelled
}
