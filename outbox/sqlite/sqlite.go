// Package sqlite keeps an outbox in a SQLite file, for one machine. It needs no
// cgo and no server. It registers the driver of modernc.org/sqlite; beside another of
// the same name, use package sqlitedb.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
	"github.com/oncebird/bird/outbox/sqlitedb"
)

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
// client can be nil for an outbox that only is inspected. A new file is for its
// owner's eyes only, and a user who cannot write to the file is refused.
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
	// These are for the caller's transactions on Box.DB.
	parameters.Set("_txlock", "immediate")
	parameters["_pragma"] = append(parameters["_pragma"],
		fmt.Sprintf("busy_timeout(%d)", sqlitedriver.BusyTimeout.Milliseconds()), "synchronous(FULL)", "fullfsync(ON)", "journal_size_limit(67108864)")
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(at.path), "/"), RawQuery: parameters.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	db.SetMaxOpenConns(1)
	box, err := hidden.Of(outbox.TxBox[*sql.Tx]{}).Open(ctx, ownFile{sqlitedriver.New(db), db, at.path}, client, opts...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w (%s)", err, at.path), db.Close())
	}
	return &Box{box, db}, nil
}

// ownFile is the driver of a file that the outbox has opened.
type ownFile struct {
	sqlitedriver.Driver
	db   *sql.DB
	path string
}

func (f ownFile) Close() error { return errors.Join(f.Driver.Close(), f.db.Close()) }

func (f ownFile) Prepare(ctx context.Context, settings database.Settings) error {
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		if settings.MustExist {
			return fmt.Errorf("there is no outbox: %w", fs.ErrNotExist)
		}
		// SQLite gives its log the file's permissions.
		created, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err == nil {
			err = created.Close()
		}
		if err != nil {
			return err
		}
	} else if err := checkWritable(f.path); err != nil {
		return fmt.Errorf("this user cannot write to the file, and even a read would leave files beside it that lock out its owner; run this as that user: %w", err)
	}
	return f.UseWAL(ctx, settings)
}

// OpenDB is [sqlitedb.Open], which says what the handle needs.
func OpenDB(ctx context.Context, db *sql.DB, client *bird.Client, opts ...outbox.Option) (*Box, error) {
	box, err := sqlitedb.Open(ctx, db, client, opts...)
	if err != nil {
		return nil, err
	}
	return &Box{box, db}, nil
}
