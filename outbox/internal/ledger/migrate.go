package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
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
		return fmt.Errorf("the schema is version %d, and has to be migrated to %d; open it once without WithoutMigration", version, schemaVersion)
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
