package ledger

import (
	"context"
	"crypto/rand"

	"github.com/oncebird/bird/outbox/internal/database"
)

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
	if first(values[int](tx, tx.store.dialect.HasLedger)) > 0 {
		version = first(values[int64](tx, `SELECT CASE count(*) WHEN 1 THEN min(version) ELSE 0 END FROM @version`))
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
	tx.salt = first(values[string](tx, `SELECT salt FROM @version`))
	tx.queueHeader()
	tx.flush()
}
