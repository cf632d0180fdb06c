package ledger

import (
	"context"
	"crypto/rand"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/slice"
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

// Bind ties an outbox that is free to a workspace, and reports whether it did. If someone else is
// binding it, the next transaction will show to which.
func (tx *Tx) Bind(workspace string) bool {
	return tx.exec(`UPDATE @version SET workspace = $1 WHERE workspace = '' AND version IN (SELECT version FROM @version {skip_locked})`, workspace) > 0
}

// Unbind frees the outbox, unless a request is in doubt. It reports whether it did.
func (tx *Tx) Unbind() bool {
	return tx.exec(`UPDATE @version SET workspace = '' WHERE NOT EXISTS (SELECT 1 FROM @requests WHERE doubt_since > 0)`) > 0
}

// RememberAPIKey records that Bird has confirmed a credential as a workspace's.
func (tx *Tx) RememberAPIKey(credential []byte, workspace string) {
	tx.queue(`INSERT INTO @api_keys (hash) VALUES ($1) ON CONFLICT DO NOTHING`, tx.hash(string(credential)+workspace))
}

// KnowsAPIKey reports whether a credential is remembered as that of the outbox's workspace.
func (tx *Tx) KnowsAPIKey(credential []byte) bool {
	return slice.First(values[string](tx, `SELECT hash FROM @api_keys WHERE hash = $1`, tx.hash(string(credential)+tx.Header().Workspace))) != ""
}
