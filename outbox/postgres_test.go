package outbox_test

import (
	"context"
	"database/sql"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/boxtest"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/postgres"
)

func TestPostgres_WorksWithEveryKindOfPool(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		create  func(*testing.T) *dbtest.DB
		setting string
		viaDB   bool
	}{
		"pgx": {dbtest.Postgres, "", false}, "database/sql": {dbtest.Postgres, "", true},
		"PgBouncer": {dbtest.PgBouncer, "", false}, "PgBouncer and database/sql": {dbtest.PgBouncer, "", true},
		"no description cache": {dbtest.Postgres, "&description_cache_capacity=0", false},
		"simple protocol":      {dbtest.Postgres, "&default_query_exec_mode=simple_protocol", false},
		"one connection":       {dbtest.Postgres, "&pool_max_conns=1", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := row.create(t)
			db.Location, db.ViaDB = db.Location+row.setting, row.viaDB
			var openers sync.WaitGroup
			for range 3 {
				openers.Go(func() {
					_, err := db.TryOpen(nil)
					assert.NoError(t, err)
				})
			}
			openers.Wait()
			assert.Zero(t, db.Count("pg_locks WHERE locktype = 'advisory' AND objid = (hashtext('bird outbox migration "+db.Schema+"')::bigint & 4294967295)::oid"))
			boxtest.Tour(t, db.Server(), func(client *bird.Client, opts ...outbox.Option) *outbox.Box { return db.Open(client, opts...).Box })
		})
	}
}

func TestPostgres_WorksWithLibPQ(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) *dbtest.DB{"directly": dbtest.Postgres, "behind PgBouncer": dbtest.PgBouncer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := create(t)
			conn, err := sql.Open("postgres", strings.Replace(db.Location, "&default_query_exec_mode=exec", "", 1))
			require.NoError(t, err)
			t.Cleanup(func() { conn.Close() })
			boxtest.Tour(t, db.Server(), func(client *bird.Client, opts ...outbox.Option) *outbox.Box {
				box, err := postgres.OpenDBSchema(t.Context(), conn, db.Schema, client, opts...)
				require.NoError(t, err)
				return box.Box
			})
		})
	}
}

// lib/pq, like some drivers of SQLite, has an error of its own for a statement whose context has ended.
func TestPostgres_TakesAStatementThatIsCutOffForTheEndOfItsContext(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	conn, err := sql.Open("postgres", db.Location)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	log := new(logbook)
	open := func(ctx context.Context) (*postgres.DBBox, error) {
		return postgres.OpenDBSchema(ctx, conn, db.Schema, db.Server().Client(), outbox.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
	}
	box, err := open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })

	// cutOff ends a call's context while the call waits for a table.
	cutOff := func(table string, call func(context.Context) error) error {
		holder, err := db.SQL.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer func() { require.NoError(t, holder.Rollback()) }()
		_, err = holder.ExecContext(t.Context(), db.Qualify("LOCK TABLE "+table))
		require.NoError(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result := make(chan error, 1)
		go func() { result <- call(ctx) }()
		dbtest.Until(t, "the call waits", func() bool {
			return db.Count("pg_locks WHERE NOT granted AND relation = '"+table+"'::regclass") > 0
		})
		cancel()
		return <-result
	}

	assert.ErrorIs(t, cutOff("@bird_outbox_version", func(ctx context.Context) error {
		_, err := open(ctx)
		return err
	}), context.Canceled, "opening")
	assert.ErrorIs(t, cutOff("@bird_outbox_entries", func(ctx context.Context) error {
		_, err := box.Get(ctx, "a")
		return err
	}), context.Canceled, "a read")
	assert.ErrorIs(t, cutOff("@bird_outbox_entries", func(ctx context.Context) error {
		_, err := box.Add(ctx, outbox.Message{Key: "a", Params: email("a")})
		return err
	}), context.Canceled, "a write")

	require.NoError(t, cutOff("@bird_outbox_requests", box.Run))
	assert.Empty(t, log.String(), "a stop is no failure")
}

func TestPostgres_CommitsDurablyWhateverTheServersDefault(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	db.Location += "&synchronous_commit=off"
	r := newRig(t, db, db.Server())
	db.Exec("CREATE TABLE @seen (setting TEXT)")
	db.Exec("CREATE FUNCTION @note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO @seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END$$")
	db.Exec("CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON @bird_outbox_requests EXECUTE FUNCTION @note()")
	r.enqueue("a")
	r.Settle(t)
	assert.GreaterOrEqual(t, db.Count("@seen WHERE setting = 'on'"), 3)
	assert.Zero(t, db.Count("@seen WHERE setting = 'off'"))
}

func TestPostgres_DropsSessionsThatASwitchoverLeftReadOnly(t *testing.T) {
	t.Parallel()
	const demote = "SET default_transaction_read_only = on"
	for name, open := range map[string]func(*testing.T, *dbtest.DB, *bird.Client) *outbox.Box{
		"pgx": func(t *testing.T, db *dbtest.DB, client *bird.Client) *outbox.Box {
			pool, err := pgxpool.New(t.Context(), db.Location)
			require.NoError(t, err)
			t.Cleanup(pool.Close)
			box, err := postgres.OpenSchema(t.Context(), pool, db.Schema, client, outbox.WithLogger(slog.New(slog.DiscardHandler)))
			require.NoError(t, err)
			for range pool.Config().MaxConns {
				conn, err := pool.Acquire(t.Context())
				require.NoError(t, err)
				defer conn.Release()
				_, err = conn.Exec(t.Context(), demote)
				require.NoError(t, err)
			}
			return box.Box
		},
		"database/sql": func(t *testing.T, db *dbtest.DB, client *bird.Client) *outbox.Box {
			pool, err := sql.Open("pgx", db.Location)
			require.NoError(t, err)
			t.Cleanup(func() { pool.Close() })
			pool.SetMaxIdleConns(8)
			box, err := postgres.OpenDBSchema(t.Context(), pool, db.Schema, client, outbox.WithLogger(slog.New(slog.DiscardHandler)))
			require.NoError(t, err)
			for range 8 {
				conn, err := pool.Conn(t.Context())
				require.NoError(t, err)
				defer conn.Close()
				_, err = conn.ExecContext(t.Context(), demote)
				require.NoError(t, err)
			}
			return box.Box
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
			r.enqueue("a")
			assert.Equal(t, outbox.Counts{Accepted: 1}, (&dbtest.Box{Box: open(t, r.db, r.client)}).Settle(t))
		})
	}
}

func TestPostgres_GivesAnIdleWorkerWhatAnotherProcessAddsOrLeaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
	r.usual(r.client).Start(t)
	r.enqueue("job")
	r.Settled(t)
	later := outbox.Message{Key: "by the sweep", Params: sms(), NotBefore: time.Now().Add(time.Hour)}
	r.add(later)
	r.pass(time.Hour)
	assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settled(t))
}
