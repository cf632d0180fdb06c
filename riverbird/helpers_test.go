package riverbird_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/riverbird"
)

var (
	postgresURL = os.Getenv("BIRD_TEST_POSTGRES")
	quiet       = slog.New(slog.DiscardHandler)
)

// riverClient is a *river.Client of any driver.
type riverClient interface {
	Insert(context.Context, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
	JobGet(context.Context, int64) (*rivertype.JobRow, error)
	JobRetry(context.Context, int64) (*rivertype.JobRow, error)
	Start(context.Context) error
	StopAndCancel(context.Context) error
}

// queue is a new River. It works jobs if it was opened with workers.
type queue struct {
	riverClient
	t      *testing.T
	schema string
	exec   func(statement string) error
}

// goClock keeps River from asking SQLite the time, which is never virtual.
type goClock struct{}

func (goClock) Now() time.Time       { return time.Now().UTC() }
func (goClock) NowOrNil() *time.Time { return new(time.Now().UTC()) }

func configOf(workers *river.Workers, schema string) *river.Config {
	config := &river.Config{Logger: quiet, Schema: schema}
	if schema == "" {
		config.Test.Time = goClock{}
	}
	if workers != nil {
		config.Workers, config.Queues = workers, map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 100}}
	}
	return config
}

func open[Tx any](t *testing.T, driver riverdriver.Driver[Tx], schema string, workers *river.Workers) *queue {
	t.Helper()
	q := &queue{t: t, schema: schema}
	q.exec = func(statement string) error {
		return driver.GetExecutor().Exec(context.WithoutCancel(t.Context()), statement)
	}
	if schema != "" {
		require.NoError(t, q.exec("CREATE SCHEMA "+schema))
		t.Cleanup(func() { assert.NoError(t, q.exec("DROP SCHEMA "+schema+" CASCADE")) })
	}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	q.riverClient, err = river.NewClient(driver, configOf(workers, schema))
	require.NoError(t, err)
	if workers != nil {
		require.NoError(t, q.Start(context.WithoutCancel(t.Context())))
		t.Cleanup(func() { assert.NoError(t, q.StopAndCancel(context.WithoutCancel(t.Context()))) })
	}
	return q
}

func newSchema(t *testing.T) string {
	t.Helper()
	if postgresURL == "" {
		t.Skip("BIRD_TEST_POSTGRES is not set")
	}
	return "river_" + strings.ToLower(rand.Text())
}

func openPgx(t *testing.T, workers *river.Workers) *queue {
	t.Helper()
	schema := newSchema(t)
	pool, err := pgxpool.New(t.Context(), postgresURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return open(t, riverpgxv5.New(pool), schema, workers)
}

func openDatabaseSQL(t *testing.T, workers *river.Workers) *queue {
	t.Helper()
	schema := newSchema(t)
	return open(t, riverdatabasesql.New(openDB(t, "pgx", postgresURL)), schema, workers)
}

func openSQLite(t *testing.T, workers *river.Workers) *queue {
	t.Helper()
	db := openDB(t, "sqlite", filepath.Join(t.TempDir(), "jobs.db"))
	db.SetMaxOpenConns(1)
	return open(t, riversqlite.New(db), "", workers)
}

func openDB(t *testing.T, driver, place string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, place)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func workersOf[Args river.JobArgs](worker river.Worker[Args]) *river.Workers {
	workers := river.NewWorkers()
	river.AddWorker(workers, worker)
	return workers
}

func welcome(t *testing.T, client *bird.Client) riverbird.Args {
	t.Helper()
	op, err := client.Email.PrepareSend(testkit.Welcome(), option.WithIdempotencyKey("welcome/1"))
	require.NoError(t, err)
	return riverbird.Args{Operation: op}
}

func (q *queue) insert(args river.JobArgs, opts *river.InsertOpts) int64 {
	q.t.Helper()
	inserted, err := q.Insert(q.t.Context(), args, opts)
	require.NoError(q.t, err)
	return inserted.Job.ID
}

// await returns a job once it is as wanted.
func (q *queue) await(id int64, wanted func(*rivertype.JobRow) bool) *rivertype.JobRow {
	q.t.Helper()
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		job, err := q.JobGet(q.t.Context(), id)
		require.NoError(q.t, err)
		if wanted(job) {
			return job
		}
		require.Less(q.t, time.Since(start), time.Hour, "it is still %s: %v %s", job.State, job.Errors, job.Metadata)
	}
}

func (q *queue) end(id int64) *rivertype.JobRow {
	q.t.Helper()
	return q.await(id, func(job *rivertype.JobRow) bool { return job.FinalizedAt != nil })
}

func outputOf(t *testing.T, job *rivertype.JobRow) (output riverbird.Output) {
	t.Helper()
	if job.Output() != nil {
		require.NoError(t, json.Unmarshal(job.Output(), &output))
	}
	return output
}
