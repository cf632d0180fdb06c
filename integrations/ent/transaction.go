package main

import (
	"context"
	"database/sql"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
)

// borrowed is a driver for ent on a transaction that you began. ent would begin one of its own for some changes.
type borrowed struct{ dialect.Driver }

func (b borrowed) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(b), nil }

// inTransaction gives do one transaction in two forms: for ent.NewClient(ent.Driver(driver)), and for box.AddTx.
func inTransaction(ctx context.Context, db *sql.DB, do func(driver dialect.Driver, tx *sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	driver := entsql.NewDriver(dialect.SQLite, entsql.Conn{ExecQuerier: tx}) // or dialect.Postgres
	if err := do(borrowed{driver}, tx); err != nil {
		return err
	}
	return tx.Commit()
}
