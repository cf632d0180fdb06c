package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

// store is a new database with an outbox. Bare River gets the same tables and
// connection settings.
type store struct {
	box   *outbox.Box
	river func(river.Config) riverClient
	// has reports whether "FROM from" has a row.
	has   func(from string) bool
	close func()
}

type riverClient interface {
	Insert(context.Context, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
	Start(context.Context) error
	Stop(context.Context) error
}

var quiet = slog.New(slog.DiscardHandler)

var stores = map[string]func(*bird.Client) store{"SQLite": openSQLite, "PostgreSQL": openPostgres}

func openSQLite(client *bird.Client) store {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "bench"))
	box := must(sqlite.Open(ctx, filepath.Join(dir, "outbox.db"), client))
	return store{
		box: box.Box,
		river: func(config river.Config) riverClient {
			return must(river.NewClient(riversqlite.New(box.DB()), &config))
		},
		has: func(from string) (found bool) {
			check(box.DB().QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+from+")").Scan(&found))
			return found
		},
		close: func() {
			check(box.Close())
			check(os.RemoveAll(dir))
		},
	}
}

const postgresVariable = "BIRD_TEST_POSTGRES"

func openPostgres(client *bird.Client) store {
	ctx, schema := context.Background(), "bench_"+strings.ToLower(rand.Text())
	pool := must(pgxpool.New(ctx, os.Getenv(postgresVariable)))
	box := must(postgres.OpenSchema(ctx, pool, schema, client))
	return store{
		box: box.Box,
		river: func(config river.Config) riverClient {
			config.Schema = schema
			return must(river.NewClient(riverpgxv5.New(pool), &config))
		},
		has: func(from string) (found bool) {
			check(pool.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM "+schema+"."+from+")").Scan(&found))
			return found
		},
		close: func() {
			check(box.Close())
			must(pool.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE"))
			pool.Close()
		},
	}
}
