package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

// store is a new database with an outbox. Bare River gets the same database and
// connection settings.
type store struct {
	box *outbox.Box
	// place is the file or the schema.
	place string
	// flags have birdoutbox open it.
	flags []string
	river func(river.Config) riverClient
	// has reports whether "FROM from" has a row.
	has   func(from string) bool
	count func(from string) int
	close func()
}

type riverClient interface {
	Insert(context.Context, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
	InsertMany(context.Context, []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
	Start(context.Context) error
	Stop(context.Context) error
}

var quiet = slog.New(slog.DiscardHandler)

var stores = map[string]func(*bird.Client, ...outbox.Option) store{"SQLite": openSQLite, "PostgreSQL": openPostgres}

func storeNames() []string {
	if os.Getenv(postgresVariable) == "" {
		fmt.Println("\nPostgreSQL is skipped: " + postgresVariable + " is not set.")
		return []string{"SQLite"}
	}
	return []string{"SQLite", "PostgreSQL"}
}

// measure is one row of a table with a column for each store.
type measure struct {
	title string
	cell  func(store string) string
}

func storeTable(title string, measures ...measure) {
	names := storeNames()
	table(append([]string{title}, names...)...)
	for _, m := range measures {
		cells := []string{m.title}
		for _, name := range names {
			cells = append(cells, m.cell(name))
		}
		row(cells...)
	}
}

func openSQLite(client *bird.Client, opts ...outbox.Option) store {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "bench"))
	box := must(sqlite.Open(ctx, filepath.Join(dir, "outbox.db"), client, append(opts, outbox.WithLogger(quiet))...))
	return store{
		box: box.Box, place: filepath.Join(dir, "outbox.db"), flags: []string{"-db", filepath.Join(dir, "outbox.db")},
		river: func(config river.Config) riverClient {
			driver := riversqlite.New(box.DB())
			must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})).Migrate(ctx, rivermigrate.DirectionUp, nil))
			return must(river.NewClient(driver, &config))
		},
		has: func(from string) (found bool) {
			check(box.DB().QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+from+")").Scan(&found))
			return found
		},
		count: func(from string) (n int) {
			check(box.DB().QueryRowContext(ctx, "SELECT count(*) FROM "+from).Scan(&n))
			return n
		},
		close: func() {
			check(box.Close())
			check(os.RemoveAll(dir))
		},
	}
}

const postgresVariable = "BIRD_TEST_POSTGRES"

func openPostgres(client *bird.Client, opts ...outbox.Option) store {
	ctx, schema := context.Background(), newSchema()
	pool := must(pgxpool.New(ctx, os.Getenv(postgresVariable)))
	box := must(postgres.OpenSchema(ctx, pool, schema, client, append(opts, outbox.WithLogger(quiet))...))
	return store{
		box: box.Box, place: schema, flags: []string{"-db", os.Getenv(postgresVariable), "-schema", schema},
		river: func(config river.Config) riverClient {
			config.Schema = schema
			driver := riverpgxv5.New(pool)
			must(must(rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: quiet})).Migrate(ctx, rivermigrate.DirectionUp, nil))
			return must(river.NewClient(driver, &config))
		},
		has: func(from string) (found bool) {
			check(pool.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM "+schema+"."+from+")").Scan(&found))
			return found
		},
		count: func(from string) (n int) {
			check(pool.QueryRow(ctx, "SELECT count(*) FROM "+schema+"."+from).Scan(&n))
			return n
		},
		close: func() {
			check(box.Close())
			must(pool.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE"))
			pool.Close()
		},
	}
}

// join starts another worker on a store, with connections of its own. tune can be nil.
func (s store) join(name string, client *bird.Client, tune func(*pgxpool.Config)) (leave func()) {
	ctx := context.Background()
	if name == "SQLite" {
		box := must(sqlite.Open(ctx, s.place, client, outbox.WithLogger(quiet)))
		store{box: box.Box}.start()
		return func() { check(box.Close()) }
	}
	config := must(pgxpool.ParseConfig(os.Getenv(postgresVariable)))
	config.MaxConns = 2
	if tune != nil {
		tune(config)
	}
	pool := must(pgxpool.NewWithConfig(ctx, config))
	box := must(postgres.OpenSchema(ctx, pool, s.place, client, outbox.WithLogger(quiet), outbox.WithShutdownGrace(0)))
	store{box: box.Box}.start()
	return func() {
		check(box.Close())
		pool.Close()
	}
}
