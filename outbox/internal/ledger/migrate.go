package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// migrationPatience is how long a migration keeps trying for its locks.
const migrationPatience = 2 * time.Minute

// Check refuses a database that holds no ledger, or one that is not up to date.
func (l *Ledger) Check(ctx context.Context) error {
	switch version, err := l.store.version(ctx); {
	case err != nil || version == schemaVersion:
		return err
	case version == 0:
		return errors.New("it holds no outbox")
	default:
		return fmt.Errorf("the schema is version %d, and has to be migrated to %d; run birdoutbox migrate, or open it once without WithoutMigration", version, schemaVersion)
	}
}

// Migrate creates the ledger or brings it up to date, in one transaction. A schema that is
// current takes no lock.
func (l *Ledger) Migrate(ctx context.Context) error {
	for start := time.Now(); ; wait.Sleep(ctx, 100*time.Millisecond) {
		version, err := l.store.version(ctx)
		if err != nil || version == schemaVersion {
			return err
		}
		tx, err := l.store.beginBare(ctx, database.Migrating)
		if err == nil {
			err = complete(tx, migrate)
		}
		if err == nil && version > 0 { // the old tables held bodies
			return l.Scrub(ctx)
		}
		if err == nil || !l.store.dialect.Contended(err) || time.Since(start) > migrationPatience {
			return err
		}
	}
}

func migrate(tx *Tx) {
	switch version := tx.version(); version {
	case schemaVersion:
	case 0:
		tx.execAll(slices.Concat(versionTable, tables, indexes)...)
		tx.stamp()
	default:
		tx.execAll(tx.store.dialect.LockLedger)
		if version < 3 {
			tx.upgradeFrom2(version)
		} else {
			tx.upgradeFrom3()
		}
		tx.execAll(tx.store.dialect.AfterMigration...)
	}
}

// beginBare begins a transaction that reads no header, as the tables may be of another version or missing.
func (s *store) beginBare(ctx context.Context, purpose database.Purpose) (*Tx, error) {
	conn, err := s.db.Begin(ctx, purpose)
	if err != nil {
		return nil, err
	}
	tx := newTx(ctx, s, conn)
	tx.hasHeader = true
	return tx, nil
}

// version is that of the schema, and zero if there is no ledger.
func (s *store) version(ctx context.Context) (int64, error) {
	tx, err := s.beginBare(ctx, database.Reading)
	if err != nil {
		return 0, err
	}
	defer tx.conn.Close()
	version := tx.version()
	return version, tx.err
}

func (tx *Tx) version() (version int64) {
	if slice.First(values[int](tx, tx.store.dialect.HasLedger)) > 0 {
		version = slice.First(values[int64](tx, `SELECT CASE count(*) WHEN 1 THEN min(version) ELSE 0 END FROM @version`))
		tx.Fail(checkVersion(version))
	}
	return version
}

// execAll runs statements one by one, as each may need the tables of the one before.
func (tx *Tx) execAll(statements ...string) {
	for _, statement := range statements {
		tx.queue(statement)
		tx.flush()
	}
}

// stamp makes the schema's version the current one, gives it a salt if it has none, and reads the header.
func (tx *Tx) stamp() {
	tx.exec(`UPDATE @version SET version = $1, salt = coalesce(nullif(salt, ''), $2)`, schemaVersion, rand.Text())
	tx.salt = slice.First(values[string](tx, `SELECT salt FROM @version`))
	tx.queueHeader()
	tx.flush()
}
