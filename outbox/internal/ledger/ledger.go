// Package ledger keeps the outbox's tables, which are the truth about each key. It has all
// of the SQL, and decides nothing: callers lock parcels, and give [Tx.Save] what they become.
//
// A pending entry changes only while its request is locked.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Chunk bounds the rows that one transaction of a long job takes on, so that others get
// their turn at the database.
const Chunk = 500

// Ledger is safe for concurrent use.
type Ledger struct {
	db      database.Database
	dialect database.Dialect
	words   *strings.Replacer
	fateOf  FateOf
	changed func(Changes)
}

// New returns the ledger of a database. It tells changed of each write.
func New(db database.Database, fateOf FateOf, changed func(Changes)) *Ledger {
	d := db.Dialect()
	w := d.Words
	pairs := []string{
		"{text}", w.Text, "{integer}", w.Integer, "{blob}", w.Blob, "{table_options}", w.TableOptions, "$", w.Parameter, "{now}", w.Now,
		"{boot}", w.Boot, "{in}", w.In, "{end}", w.InEnd, "{for_update}", w.ForUpdate, "{skip_locked}", w.SkipLocked, "@", d.Prefix,
	}
	return &Ledger{db: db, dialect: d, words: strings.NewReplacer(pairs...), fateOf: fateOf, changed: changed}
}

// Tx is one transaction. Its methods run under the context that it began with.
type Tx struct {
	Header Header

	ctx     context.Context
	conn    database.Conn
	ledger  *Ledger
	changes Changes
	// erased is set once it has saved an erased entry.
	erased, callerScrubs bool
	// counts is what it has to add to the tallies. usersOwn is set if it is inside a transaction of the user's.
	counts   map[counted]int
	usersOwn bool
}

// Header is what every transaction reads first.
type Header struct {
	Clock Clock
	// Workspace is empty while the outbox is not bound.
	Workspace string
	// Retention is zero until someone names one.
	Retention time.Duration
	// Boot changes when the database server is restarted or replaced.
	Boot string
	// Paused has the groups that are. It is read only for a write.
	Paused map[string]bool

	salt          string
	hasTombstones bool
}

// Read runs statements that change nothing.
func (l *Ledger) Read(ctx context.Context, do func(*Tx) error) error {
	_, err := l.transact(ctx, database.Reading, do)
	return err
}

// Write runs do in one transaction. If the database ends it to let another through, do runs again.
func (l *Ledger) Write(ctx context.Context, do func(*Tx) error) error {
	tx, err := l.transact(ctx, database.Writing, do)
	if err != nil {
		return err
	}
	if l.changed(tx.changes); tx.erased && !tx.callerScrubs {
		return l.Scrub(ctx)
	}
	return nil
}

// Scrub clears the database's files of what was erased. It reads through the tables.
func (l *Ledger) Scrub(ctx context.Context) error {
	if err := l.db.Scrub(ctx); err != nil {
		return fmt.Errorf("clearing the database's log of what was erased: %w", database.WithContextError(ctx, err))
	}
	return nil
}

// Enclosure runs a function whole or not at all, in a transaction of the user's.
type Enclosure func(ctx context.Context, do func(database.Conn) error) error

// WriteInside is [Ledger.Write] in a transaction of the user's.
func (l *Ledger) WriteInside(ctx context.Context, inside Enclosure, do func(*Tx) error) error {
	tx := &Tx{ctx: ctx, ledger: l, usersOwn: true}
	err := inside(ctx, func(conn database.Conn) error { return tx.run(conn, database.Writing, do) })
	if err == nil {
		l.changed(tx.changes)
	}
	return database.WithContextError(ctx, err)
}

// InChunks runs do in one transaction after another, for as long as it says that there is more.
func (l *Ledger) InChunks(ctx context.Context, do func(*Tx) (more bool, err error)) error {
	for more := true; more; {
		if err := l.Write(ctx, func(tx *Tx) (err error) {
			more, err = do(tx)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) transact(ctx context.Context, purpose database.Purpose, do func(*Tx) error) (*Tx, error) {
	const mostTries = 5
	for tries := 1; ; tries++ {
		tx := &Tx{ctx: ctx, ledger: l}
		err := l.db.Transact(ctx, purpose, func(conn database.Conn) error { return tx.run(conn, purpose, do) })
		if errors.Is(err, errNoHeader) { // a later release may have changed its columns
			_, named := l.version(ctx)
			if errors.Is(named, model.ErrSchemaTooNew) {
				return nil, named
			}
		}
		if err == nil || tries == mostTries || !l.dialect.MayRepeat(err) {
			return tx, database.WithContextError(ctx, err)
		}
	}
}

var errNoHeader = errors.New("reading the outbox's header")

func (tx *Tx) run(conn database.Conn, purpose database.Purpose, do func(*Tx) error) error {
	tx.conn = conn
	var (
		h                                         = &tx.Header
		version, retention, now, tombstones, held int64
	)
	h.Clock.asked = time.Now()
	err := tx.query(func(rows database.Rows) error {
		return rows.Scan(&version, &h.Workspace, &h.salt, &retention, &now, &h.Boot, &tombstones, &held)
	}, database.AnyPlan+`SELECT version, workspace, salt, retention, {now}, {boot}, `+anyRow("@tombstones")+`, `+anyRow("@pauses")+` FROM @version`)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoHeader, err)
	}
	if err := checkVersion(version); err != nil {
		return err
	}
	h.Clock.told = time.Now()
	h.Clock.Now = timeOf(cmp.Or(now, h.Clock.told.UnixMilli()))
	h.Retention, h.hasTombstones = time.Duration(retention)*time.Millisecond, tombstones > 0
	if held > 0 && purpose == database.Writing {
		if h.Paused, err = tx.pausedGroups(); err != nil {
			return err
		}
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.saveCounts()
}

func anyRow(from string) string {
	return `CASE WHEN EXISTS (SELECT 1 FROM ` + from + `) THEN 1 ELSE 0 END`
}

// Now is the ledger's clock when the transaction began.
func (tx *Tx) Now() time.Time { return tx.Header.Clock.Now }

// Statements are written once. A word in braces is one of the dialect's, and @ is the
// prefix of our tables.

func (tx *Tx) exec(statement string, args ...any) (int64, error) {
	return tx.conn.Exec(tx.ctx, tx.ledger.words.Replace(statement), args...)
}

// execIfAny runs a statement that a dialect may not have.
func (tx *Tx) execIfAny(statement string) error {
	if statement == "" {
		return nil
	}
	_, err := tx.exec(statement)
	return err
}

// query calls scan for each row.
func (tx *Tx) query(scan func(database.Rows) error, statement string, args ...any) error {
	return tx.conn.Query(tx.ctx, func(rows database.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return nil
	}, tx.ledger.words.Replace(statement), args...)
}

// values returns the one column of each row.
func values[T string | int64](tx *Tx, statement string, args ...any) (all []T, err error) {
	err = tx.query(func(rows database.Rows) error {
		var v T
		err := rows.Scan(&v)
		all = append(all, v)
		return err
	}, statement, args...)
	return all, err
}
