package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/lib/pq"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
)

// DBBox is an outbox in PostgreSQL whose Tx methods take a *sql.Tx.
type DBBox = outbox.TxBox[*sql.Tx]

// OpenDB is [Open] for a database/sql handle, such as that of GORM or sqlc, with
// the driver of pgx or of lib/pq. The handle stays the caller's to close.
func OpenDB(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	return OpenDBSchema(ctx, db, DefaultSchema, client, opts...)
}

// OpenDBSchema is [OpenDB] in another schema. Each Bird workspace needs its own.
func OpenDBSchema(ctx context.Context, db *sql.DB, name string, client *bird.Client, opts ...outbox.Option) (*DBBox, error) {
	if db == nil {
		return nil, errors.New("outbox: the database is nil")
	}
	if err := schema(name).check(); err != nil {
		return nil, err
	}
	_, isPgx := db.Driver().(*stdlib.Driver)
	bind := func(args []any) (bound []any) {
		if isPgx { // see planAnew
			bound = append(bound, pgx.QueryExecModeExec)
		}
		for _, arg := range args {
			if list, ok := arg.([]string); ok {
				arg = pq.StringArray(list)
			}
			bound = append(bound, arg)
		}
		return bound
	}
	conn := database.SQL{DB: db, Bind: bind, Options: &sql.TxOptions{Isolation: sql.LevelReadCommitted}}
	return outbox.Open(ctx, sqlDriver{schema(name), conn}, client, opts...)
}

type sqlDriver struct {
	schema
	database.SQL
}

func (d sqlDriver) River() riverdriver.Driver[*sql.Tx] { return riverdatabasesql.New(d.DB) }
