// Package sqlite keeps an outbox in a SQLite file, for one machine. It needs no
// cgo and no server. River calls its SQLite driver early-stage.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
)

// busyTimeout is how long a write waits for that of another process.
const busyTimeout = 10 * time.Second

// Box is an outbox in a SQLite file.
type Box struct {
	*outbox.TxBox[*sql.Tx]
	db *sql.DB
}

// DB returns the database, for tables of your own and for the transactions that
// the Tx methods take. After [Open] it has one connection: while a transaction is
// open, every call outside it waits, those on the outbox too. Close then closes it.
func (b *Box) DB() *sql.DB { return b.db }

// Open opens the outbox in a file, and creates or migrates it as needed. The
// client can be nil for an outbox that only is inspected.
//
// path can also be written as a URI or with the driver's parameters, such as
// "file:shop.db?_pragma=foreign_keys(1)". The outbox sets the journal mode, syncing,
// the busy timeout and the kind of transaction itself.
func Open(ctx context.Context, path string, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	at, err := parseLocation(path)
	if err == nil {
		at.path, err = filepath.Abs(at.path)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	parameters := url.Values{}
	maps.Copy(parameters, at.parameters)
	// A deferred transaction that reads and then writes fails at once if another
	// process wrote in between, whatever the busy timeout.
	parameters.Set("_txlock", "immediate")
	// FULL, because a doubt that a power cut erased would allow a second send.
	parameters["_pragma"] = append(parameters["_pragma"],
		fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(FULL)", "journal_size_limit(67108864)")
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(at.path), "/"), RawQuery: parameters.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	db.SetMaxOpenConns(1)
	box, err := outbox.Open(ctx, newDriver(db, at), client, opts...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w (%s)", err, at.path), db.Close())
	}
	return &Box{box, db}, nil
}

// OpenDB opens the outbox in a database that the caller has opened, and will close.
// It puts the file in WAL mode, and refuses a handle that has no busy timeout or
// does not sync fully. This has all that is needed:
//
//	sql.Open("sqlite", "file:shop.db?_pragma=busy_timeout(10000)&_txlock=immediate")
//
// Without _txlock=immediate, a transaction of the caller's that reads before it
// writes fails whenever a worker has written in between.
func OpenDB(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	if db == nil {
		return nil, errors.New("outbox: the database is nil")
	}
	box, err := outbox.Open(ctx, newDriver(db, location{}), client, opts...)
	if err != nil {
		return nil, err
	}
	return &Box{box, db}, nil
}
