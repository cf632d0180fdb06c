package ledger

import "github.com/oncebird/bird/outbox/internal/slice"

// Bind ties an outbox that is free to a workspace, and reports whether it did. If someone else is
// binding it, the next transaction will show to which.
func (tx *Tx) Bind(workspace string) bool {
	return tx.exec(`UPDATE @version SET workspace = $1 WHERE workspace = '' AND version IN (SELECT version FROM @version {skip_locked})`, workspace) > 0
}

// Unbind frees the outbox, unless a request is in doubt. It reports whether it did.
func (tx *Tx) Unbind() bool {
	return tx.exec(`UPDATE @version SET workspace = '' WHERE NOT EXISTS (SELECT 1 FROM @requests WHERE doubt_since > 0)`) > 0
}

// NoteGuards sets [Header.IsGuarded], unless someone else is changing that row.
func (tx *Tx) NoteGuards() {
	tx.queue(`UPDATE @version SET guarded = 1 WHERE version IN (SELECT version FROM @version {skip_locked})`)
}

// Identity returns an id that is the ledger's wherever it is moved or copied to, and where it is now.
func (tx *Tx) Identity() (id, location string) {
	location = slice.First(values[string](tx, tx.store.dialect.Location))
	return tx.hash("identity")[:12], location
}

// RememberAPIKey records that Bird has confirmed a credential as a workspace's.
func (tx *Tx) RememberAPIKey(credential []byte, workspace string) {
	tx.queue(`INSERT INTO @api_keys (hash) VALUES ($1) ON CONFLICT DO NOTHING`, tx.hash(string(credential)+workspace))
}

// KnowsAPIKey reports whether a credential is remembered as that of the outbox's workspace.
func (tx *Tx) KnowsAPIKey(credential []byte) bool {
	return slice.First(values[string](tx, `SELECT hash FROM @api_keys WHERE hash = $1`, tx.hash(string(credential)+tx.Header().Workspace))) != ""
}
