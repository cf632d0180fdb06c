package outbox_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/postgres"
)

// This file has how workers and callers share one PostgreSQL server.

// poolNamedAfter returns one whose sessions have the schema as their application's name.
func poolNamedAfter(t *testing.T, db *dbtest.DB) *pgxpool.Pool {
	pool, err := pgxpool.New(context.WithoutCancel(t.Context()), db.Location+"&application_name="+db.Schema)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func TestPostgres_OutboxesOfOnePoolShareAListenerThatComesBack(t *testing.T) {
	t.Parallel()
	first := dbtest.Postgres(t)
	pool, srv := poolNamedAfter(t, first), first.Server()
	var (
		adders []*rig
		stops  []func()
	)
	for _, db := range []*dbtest.DB{first, dbtest.Postgres(t), dbtest.Postgres(t)} {
		box, err := postgres.OpenSchema(t.Context(), pool, db.Schema, srv.Client())
		require.NoError(t, err)
		adders, stops = append(adders, newRig(t, db, srv)), append(stops, (&dbtest.Box{Box: box.Box}).Start(t))
	}
	listeners := "pg_stat_activity WHERE application_name = '" + first.Schema + "' AND query LIKE 'LISTEN%'"
	for round := range 2 {
		for i, r := range adders {
			r.enqueue(fmt.Sprint(round, "/", i))
			r.Settled(t)
		}
		dbtest.Until(t, "it listens", func() bool { return first.Count(listeners) > 0 })
		assert.Equal(t, 1, first.Count(listeners))
		if round == 0 {
			first.Exec("SELECT pg_terminate_backend(pid, 60000) FROM " + listeners)
		}
	}
	for _, stop := range stops {
		stop()
	}
	dbtest.Until(t, "it has closed the connection", func() bool { return first.Count(listeners) == 0 })
	assert.Len(t, srv.Emails(), 6)
}

func TestPostgres_AClockThatIsBehindDelaysNothing(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	db.Pass(-10 * time.Minute)
	r := newRig(t, db, db.Server())
	r.usual(r.client).Start(t)
	for i := range 3 { // a test's patience is under the 2 minutes that this used to take
		r.add(outbox.Message{Key: fmt.Sprint(i), Params: email("a"), Priority: outbox.PriorityUrgent})
		r.Settled(t)
	}
	assert.Len(t, r.srv.Emails(), 3)
}

func TestPostgres_AnAddThatWaitsForItsKeyHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), dbtest.SQLite(t).Server())
	tx := r.Begin(t)
	_, err := tx.Add(message("contested"))
	require.NoError(t, err)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		_, err := r.Add(t.Context(), outbox.Message{Key: "contested", Params: email("other")})
		assert.ErrorIs(t, err, bird.ErrKeyReuse)
	})
	dbtest.Until(t, "it waits", func() bool {
		return r.db.Count("pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%"+r.db.Schema+"%'") > 0
	})
	r.add(message("free"))
	require.NoError(t, tx.Commit())
	waiting.Wait()
	assert.Equal(t, outbox.Counts{Pending: 2}, r.Count(t))
}

func TestPostgres_AddTxOfAKeyThatItCannotSeeIsASerializationFailure(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	r, pool := newRig(t, db, db.Server()), poolNamedAfter(t, db)
	box, err := postgres.OpenSchema(t.Context(), pool, db.Schema, r.client)
	require.NoError(t, err)
	err = pgx.BeginTxFunc(t.Context(), pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), "SELECT 1")
		require.NoError(t, err)
		r.add(message("a"))
		_, err = box.AddTx(t.Context(), tx, message("a"))
		return err
	})
	var failure *pgconn.PgError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "40001", failure.Code, "which the application's own retries know")
}

// Each statement is planned once. Here that is while the statistics call the tables tiny.
func TestPostgres_PlansOfASmallOutboxDoNotReadALargeOne(t *testing.T) {
	t.Parallel()
	const large = 5000
	db := dbtest.Postgres(t)
	db.Location += "&pool_max_conns=1&application_name=" + db.Schema
	r := newRig(t, db, db.Server(), outbox.WithCallback(func(context.Context, *outbox.Entry) error { return nil }))
	useEverything := func(name string) {
		ctx := t.Context()
		r.add(append(tenant(name, 3, outbox.PriorityBulk), chainOf(time.Hour, message(name+"/mail"), text(name+"/text"))...)...)
		r.add(chainOf(time.Hour, outbox.Message{Key: name + "/later", Params: sms(), NotBefore: time.Now().Add(time.Hour)}, text(name+"/never"))...)
		dbtest.Until(t, "it is sent", func() bool {
			return r.Entry(t, name+"/mail").State == outbox.StateAccepted && r.groups(name)[0].Counts.Pending == 0
		})
		for _, sent := range r.srv.Emails() {
			r.record(emailEvent("email.delivered", sent, "er_1", time.Now()))
		}
		dbtest.Until(t, "it is skipped", func() bool { return r.Entry(t, name+"/text").State == outbox.StateSkipped })
		_, err := r.Cancel(ctx, name+"/later")
		require.NoError(t, err)
		for _, q := range []outbox.Query{
			{State: outbox.StatePending}, {State: outbox.StateAccepted}, {ID: r.srv.Emails()[0].ID}, {Address: r.srv.Emails()[0].To[0]},
			{Group: name, State: outbox.StateAccepted}, {Group: name, Delivery: outbox.DeliveryDelivered},
		} {
			_, err := r.Browse(ctx, q)
			require.NoError(t, err)
		}
		require.NoError(t, r.Pause(ctx, name))
		require.NoError(t, r.Resume(ctx, name))
		_, err = r.EraseGroup(ctx, name)
		require.NoError(t, err)
	}
	for _, table := range []string{"entries", "requests", "tasks", "links", "addresses", "deliveries"} {
		db.Exec("ALTER TABLE @bird_outbox_" + table + " SET (autovacuum_enabled = off)")
		db.Exec("VACUUM ANALYZE @bird_outbox_" + table)
	}
	stop := r.Start(t)
	useEverything("small")
	series := fmt.Sprintf(" FROM generate_series(1, %d) n", large)
	db.Exec("INSERT INTO @bird_outbox_entries (key, wire_key, state, state_since, group_name, chain) SELECT n, n, 'pending', 1, 'other', 'other'" + series)
	db.Exec("INSERT INTO @bird_outbox_requests (wire_key, lane, step, due_at, deadline) SELECT n, 'other', 2, 1e14, 1e14" + series)
	db.Exec("INSERT INTO @bird_outbox_tasks (key, kind, queue, due_at) SELECT n, 'decision', 'decision', 1e14" + series)
	db.Exec("INSERT INTO @bird_outbox_links SELECT n, n" + series)
	db.Exec("INSERT INTO @bird_outbox_addresses SELECT n, n, n" + series)
	db.Exec("INSERT INTO @bird_outbox_deliveries (message_id, mark, unmatched_at) SELECT n, n, 1e14" + series)
	useEverything("large")
	stop()

	sessions := "pg_stat_activity WHERE application_name = '" + db.Schema + "'"
	db.Exec("SELECT pg_terminate_backend(pid, 60000) FROM " + sessions) // a session reports its numbers when it ends
	ofSchema := " WHERE schemaname = '" + db.Schema + "' AND "
	assert.NotZero(t, db.Count("pg_stat_user_indexes"+ofSchema+"idx_tup_read > 0"))
	assert.Zero(t, db.Count("pg_stat_user_indexes"+ofSchema+fmt.Sprint("idx_tup_read >= ", large)))
	assert.Zero(t, db.Count("pg_stat_user_tables"+ofSchema+fmt.Sprint("seq_tup_read >= ", large)))
}
