package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/schedule"
)

// migrationPatience is how long a migration keeps trying for its locks.
const migrationPatience = 2 * time.Minute

// Check refuses a database that holds no ledger, or one that is not up to date.
func (l *Ledger) Check(ctx context.Context) error {
	switch version, err := l.version(ctx); {
	case err != nil || version == schemaVersion:
		return err
	case version == 0:
		return errors.New("it holds no outbox")
	default:
		return fmt.Errorf("the schema is version %d, and has to be migrated to %d; open it once without WithoutMigration", version, schemaVersion)
	}
}

// Migrate creates the ledger or brings it up to date, in one transaction. A schema that is
// current takes no lock.
func (l *Ledger) Migrate(ctx context.Context) error {
	for start := time.Now(); ; schedule.Sleep(ctx, 100*time.Millisecond) {
		version, err := l.version(ctx)
		if err != nil || version == schemaVersion {
			return err
		}
		err = l.db.Transact(ctx, database.Migrating, func(conn database.Conn) error {
			return (&Tx{ctx: ctx, conn: conn, ledger: l}).migrate()
		})
		if err == nil && version > 0 { // the old tables held bodies
			return l.Scrub(ctx)
		}
		if err == nil || !l.dialect.Contended(err) || time.Since(start) > migrationPatience {
			return err
		}
	}
}

// version is zero if there is no ledger.
func (l *Ledger) version(ctx context.Context) (version int64, err error) {
	err = l.db.Transact(ctx, database.Reading, func(conn database.Conn) error {
		version, err = (&Tx{ctx: ctx, conn: conn, ledger: l}).version()
		return err
	})
	return version, err
}

func (tx *Tx) version() (int64, error) {
	found, err := values[int64](tx, tx.ledger.dialect.HasLedger)
	if err != nil || found[0] == 0 {
		return 0, err
	}
	versions, err := values[int64](tx, `SELECT version FROM @version`)
	if err != nil || len(versions) != 1 {
		return 0, cmp.Or(err, checkVersion(0))
	}
	return versions[0], checkVersion(versions[0])
}

func checkVersion(version int64) error {
	switch {
	case version < 1:
		return errors.New("the table bird_outbox_version is damaged")
	case version > schemaVersion:
		return fmt.Errorf("%w: it is version %d, and this release knows up to %d", model.ErrSchemaTooNew, version, schemaVersion)
	}
	return nil
}

func (tx *Tx) migrate() error {
	version, err := tx.version()
	if err != nil || version == schemaVersion {
		return err
	}
	tx.Header.salt = rand.Text()
	if version == 0 {
		err = tx.execAll(slices.Concat(header, tables, indexes))
	} else {
		err = tx.upgrade(version)
	}
	if err != nil {
		return err
	}
	_, err = tx.exec(`UPDATE @version SET version = $1, salt = $2`, schemaVersion, tx.Header.salt)
	return err
}

func (tx *Tx) execAll(statements []string) error {
	for _, statement := range statements {
		if err := tx.execIfAny(statement); err != nil {
			return err
		}
	}
	return nil
}
