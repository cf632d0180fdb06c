// Package sqlitedb keeps an outbox in a SQLite database that you have opened, with the driver
// of your choice. It imports no driver, so it works beside GORM's and mattn's.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
)

// Box is an outbox in SQLite.
type Box = outbox.TxBox[*sql.Tx]

// Open opens the outbox, and creates or migrates it as needed. The handle stays the caller's
// to close. The client can be nil for an outbox that only is inspected.
//
// It puts the file in WAL mode. It refuses a handle that has no busy timeout, does not sync
// fully, or defers its transactions. These have all that is needed:
//
//	sql.Open("sqlite", "file:shop.db?_txlock=immediate&_pragma=busy_timeout(10000)") // modernc.org/sqlite, glebarez/go-sqlite
//	sql.Open("sqlite3", "file:shop.db?_txlock=immediate&_sync=FULL")                 // mattn/go-sqlite3
//
// On the connections that it writes with, it turns on secure_delete and fullfsync.
func Open(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	if db == nil {
		return nil, errors.New("outbox: the database is nil")
	}
	driver := sqlitedriver.New(db)
	box, err := hidden.Of(Box{}).Open(ctx, driver, client, opts...)
	if err != nil {
		return nil, errors.Join(err, driver.Close())
	}
	return box, nil
}
